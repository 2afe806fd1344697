package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var capture = flag.Bool("capture", false, "record the real Copilots' screens and logs as the unit tests' input")

// recorder drives a Copilot without ca, and saves what it shows and writes.
type recorder struct {
	*bed
	pane, session, dir string
	// saved is how much of the event log earlier scenes took.
	saved int
}

func record(b *bed, flags string) *recorder {
	r := &recorder{bed: b, session: id(1), dir: tools.Source + "/internal/program/copilot/testdata/" + b.Program.Name}
	r.pane = b.Shell("alpha", b.Workspace("alpha"))
	r.resize(90)
	b.Line(r.pane, "copilot --log-level=info --session-id="+r.session+" "+flags)
	return r
}

func (r *recorder) resize(columns int) {
	r.Tmux("resize-window", "-t", r.pane, "-x", fmt.Sprint(columns), "-y", "30")
}

// What Copilot tells the model is long, and is not ours to keep.
var instructions = regexp.MustCompile(`(?m)^\{"type":"(system\.message|session\.mode_notice_delivered)".*\n|"transformedContent":"([^"\\]|\\.)*",`)

func (r *recorder) save(name, text string) {
	text = instructions.ReplaceAllString(text, "")
	// The scratch folder's stand-in is as long as it, which keeps columns true.
	text = strings.NewReplacer(r.Root, "/tmp/"+strings.Repeat("x", len(r.Root)-5), tools.Source, "/src").Replace(text)
	r.Write(r.dir+"/"+name, text)
}

// screen waits for the texts and for the frame to settle, and saves the screen
// under a line that gives the cursor.
func (r *recorder) screen(name string, texts ...string) {
	r.See(r.pane, texts...)
	time.Sleep(time.Second)
	r.save("screens/"+name+".txt", r.Format(r.pane, "cursor #{cursor_flag} #{cursor_x} #{cursor_y}")+"\n"+r.Screen(r.pane))
}

// events saves what was logged since the last call.
func (r *recorder) events(name string) {
	r.See(r.pane, "/ commands")
	time.Sleep(2 * time.Second)
	log := r.Read(r.Session(r.session) + "/events.jsonl")
	r.save("events/"+name+".jsonl", log[r.saved:])
	r.saved = len(log)
}

func (r *recorder) say(line string) {
	r.Type(r.pane, line+" ")
	time.Sleep(time.Second)
	r.Keys(r.pane, "Enter")
}

func (r *recorder) keys(keys ...string) {
	for _, key := range keys {
		r.Keys(r.pane, key)
		time.Sleep(500 * time.Millisecond)
	}
}

func TestCapture(t *testing.T) {
	if !*capture {
		t.Skip("run with -capture")
	}
	for name, scene := range map[string]func(*bed){"box": captureBox, "turns": captureTurns, "dialogs": captureDialogs, "settings": captureSettings, "requests": captureRequests} {
		t.Run(name, func(t *testing.T) { on(t, tools.Real, func(_ *testing.T, b *bed) { scene(b) }) })
	}
}

func captureBox(b *bed) {
	r := record(b.With("EDITOR=vi", "TMPDIR="+b.Root), "")
	r.screen("idle", "/ commands")
	r.say("hello")
	r.See(r.pane, "echo: hello", "/ commands")
	r.Type(r.pane, "\x1b[O")
	r.screen("unfocused")
	r.Type(r.pane, "\x1b[Ihalf a thought")
	r.screen("draft", "half a thought")
	r.keys("C-s")
	r.screen("stashed", "stashed")
	r.resize(34)
	r.screen("stashed-narrow", "stashed")
	r.resize(90)
	r.keys("C-s", "C-u", "C-r")
	r.screen("history-search", "reverse-i-search")
	r.keys("C-g", "!")
	r.screen("shell-mode", "shell mode")
	r.keys("Escape")
	r.Type(r.pane, "\x1b[200~one\r"+strings.Repeat("─", 88)+"\r❯ esc to cancel\x1b[201~")
	r.screen("draft-like-a-frame", "esc to cancel")
	r.keys("C-c")
	r.See(r.pane, "/ commands")
	r.keys("C-g")
	r.screen("editor", "COPILOT_PROMPT")
	r.say(":q")
	r.See(r.pane, "/ commands")
	if b.Program.Name != "1.0.63" {
		r.keys("Left")
		r.screen("sidebar", "close sidebar")
		r.keys("Right")
		r.say("/vim")
		r.screen("vim-insert", "INSERT")
		r.keys("Escape")
		r.screen("vim-normal", "NORMAL")
		r.keys("i")
	}
	// 1.0.63 drops keys for a moment after the editor.
	time.Sleep(3 * time.Second)
	r.say("/new")
	r.Until("it has switched", func() bool { return b.Shown(only(b)) != r.session })
	time.Sleep(3 * time.Second)
	r.say("second")
	r.See(r.pane, "echo: second", "/ commands")
	r.say("/restart")
	r.Until("it has restarted", func() bool { logs, _ := filepath.Glob(b.Home + "/.copilot/logs/process-*"); return len(logs) == 2 })
	time.Sleep(15 * time.Second)
	logs, _ := filepath.Glob(b.Home + "/.copilot/logs/process-*")
	r.save("logs/new-then-restart.log", r.Read(logs[0]))
	r.save("logs/restarted-child.log", r.Read(logs[1]))
}

func captureTurns(b *bed) {
	b.Write(b.Home+"/.copilot/hooks/stop.json", `{"version":1,"hooks":{"agentStop":[{"type":"command","bash":"cat ~/verdict; : >~/verdict"}]}}`)
	b.Write(b.Home+"/verdict", "")
	r := record(b, "--allow-all")
	r.See(r.pane, "/ commands")
	r.say("[gate one]")
	r.screen("working", "Working")
	r.Type(r.pane, "next")
	r.screen("working-draft", "❯ next")
	r.keys("C-u")
	b.Model.Open("one")
	r.events("plain")
	r.say("[delegate two]")
	r.screen("subagent", "background agents")
	r.say("meanwhile")
	r.See(r.pane, "echo: meanwhile")
	time.Sleep(time.Second)
	b.Model.Open("two")
	r.events("subagent")
	r.say("[bg sleep 12]")
	r.See(r.pane, "started in background with shell")
	time.Sleep(2 * time.Second)
	r.screen("background-shell")
	r.events("background-shell")
	b.Write(b.Home+"/verdict", `{"decision":"block","reason":"keep going"}`)
	r.say("hooked")
	r.See(r.pane, "echo: keep going")
	r.events("stop-hook")
	r.say("[fail]")
	r.Until("it has failed", func() bool { return len(r.Events(r.session, "session.error")) > 0 })
	r.events("error")
	b.Must(os.Mkdir(b.Root+"/elsewhere", 0o700))
	r.say("/cwd " + b.Root + "/elsewhere")
	r.events("cwd")
	r.say("[detach sleep 600]")
	r.screen("detached-shell", "1 background")
	r.events("detached-shell")
	r.keys("BTab", "BTab")
	b.Model.Open("three")
	r.say("[pilot three]")
	r.See(r.pane, "the task is done")
	r.events("autopilot")
}

func captureDialogs(b *bed) {
	b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
	r := record(b, "")
	r.screen("trust", "folder trust")
	r.keys("Enter")
	r.See(r.pane, "/ commands")
	r.say("[run touch x]")
	r.screen("approval", "Do you want to")
	r.keys("Escape")
	r.events("approval-refused")
	r.say("[ask which one?]")
	r.screen("question", "Asking user")
	r.say("this one")
	r.events("question")
	r.say("/resume")
	r.screen("session-picker", "Modified")
	r.keys("Escape", "BTab")
	r.say("[plan]")
	r.screen("plan", "Plan Ready")
	r.keys("Escape")
	r.events("plan-refused")
}

func useStatusLine(b *bed) { b.Write(b.Home+"/.copilot/settings.json", "{"+b.StatusLine()+"}") }

func captureSettings(b *bed) {
	useStatusLine(b)
	// Copilot draws another frame once the terminal tells it its colours.
	b.Write(b.Home+"/.tmux.conf", "set -g window-style 'bg=#101010,fg=#eeeeee'\n")
	r := record(b.With("COLORTERM=truecolor"), "")
	r.screen("status-line", "/ commands", "12%")
	r.say("hello")
	r.See(r.pane, "echo: hello", "/ commands")
	r.Type(r.pane, "\x1b[O")
	r.screen("status-line-unfocused")
	r.Type(r.pane, "\x1b[I")
	r.say("[ask which one?]")
	r.screen("status-line-question", "Asking user")
	r.say("this one")
	r.See(r.pane, "/ commands")
	r.say("/exit")
	r.See(r.pane, "shell$")
	r.Line(r.pane, "clear; COLORTERM= copilot --screen-reader --plan")
	r.screen("screen-reader", "/ commands", "12%")
	r.Type(r.pane, "[plan]")
	r.screen("screen-reader-draft", "Indicator[plan]")
	r.keys("Enter")
	r.screen("screen-reader-plan", "Plan Ready")
}

// request saves a dialog's screen, with the events of its turn so far.
func (r *recorder) request(name string, texts ...string) {
	r.See(r.pane, texts...)
	time.Sleep(time.Second)
	r.save("requests/"+name+".txt", r.Format(r.pane, "cursor #{cursor_flag} #{cursor_x} #{cursor_y}")+"\n"+r.Screen(r.pane))
	log := r.Read(r.Session(r.session) + "/events.jsonl")
	r.save("requests/"+name+".jsonl", log[max(strings.LastIndex(log, `{"type":"user.message"`), 0):])
}

func captureRequests(b *bed) {
	b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
	r := record(b, "")
	ask := func(prompt string) {
		r.See(r.pane, "/ commands")
		time.Sleep(time.Second)
		r.say(prompt)
	}
	r.request("trust", "folder trust")
	r.keys("Enter")
	ask("[run cat /etc/passwd]")
	r.request("path", "Do you want to")
	r.keys("Escape")
	ask(calls(b, bash("touch x"+strings.Repeat("\necho Confirm folder trust; echo 1. No", 40))))
	r.request("tall", "Do you want to")
	r.keys("3", "w", "h", "y")
	r.request("tall-typed", "why")
	r.keys("Enter")
	ask(calls(b, `{"name":"create","arguments":{"path":"`+b.Workspace("alpha")+`/new.txt","file_text":"first line"}}`))
	r.request("write", "Do you want to")
	r.keys("Escape")
	ask(calls(b, deploy, bash("touch Deploy")))
	r.request("over-question", "Do you want to")
	r.keys("1")
	r.See(r.pane, "Later")
	r.keys("Enter")
	ask(calls(b, skipTests))
	r.request("choices", "Fix them")
	r.keys("Down", "Down")
	r.request("choices-other", "Type your answer...")
	r.keys("x", "Enter")
	ask(calls(b, threeFields))
	r.request("field-1", "Asking user")
	if b.Program.Name != "1.0.63" {
		r.keys("Enter")
		r.request("field-2", "[Name]")
		r.keys("Enter", "Space")
		r.request("field-3", "[Parts]")
	}
	r.keys("Escape", "BTab")
	ask("[plan]")
	r.request("plan", "Plan Ready")
	r.keys("Escape", "BTab", "BTab")
	r.resize(45)
	time.Sleep(time.Second)
	r.say(calls(b, bash("touch one"), bash("touch two")))
	r.request("queue-first", "Do you want to")
	r.keys("1")
	r.request("queue-second", "Do you want to")
	r.keys("3")
	r.Type(r.pane, "\x1b[200~why not do something else entirely, and at some length\x1b[201~")
	r.request("wrapped-reason", "length")
	r.keys("Enter")
	r.resize(90)
	ask("/exit")
	r.Until("it has exited", func() bool { return len(b.Natives()) == 0 })
	time.Sleep(time.Second)
	r.session = id(2)
	r.Line(r.pane, "clear; copilot --screen-reader --session-id="+r.session)
	r.request("screen-reader-trust", "Do you trust")
	r.keys("Enter")
	ask("[run touch x]")
	r.request("screen-reader", "Do you want to")
}
