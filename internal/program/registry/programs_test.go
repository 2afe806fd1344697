package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
)

// These tests are written once for the programs that are built on the kit. Their input is
// what the conformance suite has captured of the real ones.

var kitPrograms = []program.Kind{"claude", "codex"}

const sessionID = "01a2b260-c74f-7361-b06a-a887b14757b0"

func testdata(t testing.TB, kind program.Kind, name string) []byte {
	data, err := os.ReadFile("../" + string(kind) + "/testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func capture(t testing.TB, kind program.Kind, name string) (c program.Capture) {
	if err := json.Unmarshal(testdata(t, kind, name+".json"), &c); err != nil {
		t.Fatal(err)
	}
	return c
}

// withTranscript returns a program whose one session has the text.
func withTranscript(t testing.TB, kind program.Kind, text []byte) program.Program {
	home := t.TempDir()
	path := map[program.Kind]string{"claude": "/projects/-w/", "codex": "/sessions/2026/12/26/rollout-2026-12-26T12-00-00-"}[kind]
	if err := files.Write(home+path+sessionID+".jsonl", text); err != nil {
		t.Fatal(err)
	}
	return Open(kind, home)
}

func requestIn(p program.Program, c program.Capture) (program.Request, bool) {
	in := program.Instance{Members: []program.Member{{}}}
	return p.Finder(proc.NewTable(nil), proc.Local).Watch(in, program.Trace{}).Request(c)
}

var screens = map[string]program.Screen{
	"idle": {Box: true}, "draft": {Box: true, Draft: true}, "pending": {Box: true, Pending: true},
	"approval": {Dialog: api.DialogApproval}, "question": {Dialog: api.DialogQuestion},
	"plan-approval": {Dialog: api.DialogPlan}, "folder-trust": {Dialog: api.DialogTrust},
}

func TestScreens(t *testing.T) {
	for _, kind := range kitPrograms {
		p := Open(kind, t.TempDir())
		for name, want := range screens {
			c := capture(t, kind, name)
			got := p.ParseScreen(c)
			// Only Codex's screen tells of work.
			if got.Busy = program.NotBusy; got != want {
				t.Errorf("%s, %s: got %+v, want %+v", kind, name, got, want)
			}
			r, asks := requestIn(p, c)
			if asks != (want.Dialog != "") || r.Kind != want.Dialog || r.Answerable != asks {
				t.Errorf("%s, %s: the request is %+v", kind, name, r)
			}
			if name == "approval" && (r.Yes != 1 || !strings.Contains(r.Text, "touch ")) || name == "question" && (len(r.Choices) != 2 || !r.TakesText) {
				t.Errorf("%s, %s: the request is %+v", kind, name, r)
			}
		}
	}
}

// A reply may quote a dialog, and an answer would then be typed into the box.
func TestADialogInTheConversationIsNone(t *testing.T) {
	for _, kind := range kitPrograms {
		idle, quoted := capture(t, kind, "idle"), capture(t, kind, "approval").Text
		quoted = "  " + strings.ReplaceAll(strings.TrimSpace(quoted), "\n", "\n  ") + "\n"
		idle.Text, idle.Solid, idle.CursorY = quoted+idle.Text, quoted+idle.Solid, idle.CursorY+strings.Count(quoted, "\n")
		if got := Open(kind, "").ParseScreen(idle); got != screens["idle"] {
			t.Errorf("%s: got %+v", kind, got)
		}
	}
}

func TestTranscripts(t *testing.T) {
	for _, kind := range kitPrograms {
		sessions := withTranscript(t, kind, testdata(t, kind, "transcript.jsonl")).Sessions()
		var got []string
		err := sessions.Transcript(sessionID, api.Span{Last: api.Everything}).Read(func(s api.Said) error {
			got = append(got, string(s.Role)+": "+s.Text)
			return nil
		})
		for _, want := range []string{"user: [gate one]", "assistant: echo: [gate one]", "user: steer", "user: [fail]", "the model refused", "assistant: echo: meanwhile"} {
			at := slices.IndexFunc(got, func(said string) bool {
				return strings.HasSuffix(said, want) || want == "the model refused" && strings.HasPrefix(said, "error: ") && strings.Contains(said, want)
			})
			if err != nil || at < 0 {
				t.Fatalf("%s: want %q next, in %q (%v)", kind, want, got, err)
			}
			got = got[at+1:]
		}
		if sessions.Unprompted(sessionID) || sessions.LastTurn(sessionID, false).Outcome != api.TurnDone {
			t.Errorf("%s: the last turn is %+v", kind, sessions.LastTurn(sessionID, false))
		}
	}
}

// commandLines is a system whose processes have only an argv.
type commandLines struct {
	proc.System
	argv []string
}

func (c commandLines) Argv(int) []string { return c.argv }

func TestCommandLines(t *testing.T) {
	const none, batch = "not the program", "no screen"
	for line, want := range map[string]string{
		"claude": "", "claude --model x --resume " + sessionID + " fix it": "--model x", "/x/claude.exe --add-dir a b -c": "--add-dir a b",
		"claude -p hello": batch, "claude daemon run": batch, "claude mcp serve": batch, "vim claude": none, "sh -c claude": none,
		"codex": "", "node /x/bin/codex --no-daemon -m x resume --last": "-m x", "codex -C /w --search a prompt": "--search",
		"codex exec hello": batch, "codex app-server --listen unix://": batch, "codex -c a=b app-server daemon": batch,
	} {
		got := none
		for _, kind := range kitPrograms {
			p, all := Open(kind, ""), []proc.Process{{ID: proc.ID{PID: 2}}}
			for _, in := range p.Finder(proc.NewTable(all), commandLines{argv: strings.Fields(line)}).Instances(all) {
				if got = batch; in.Interactive {
					got = strings.Join(p.GivenFlags(in), " ")
				}
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestFlagsThatDefeatSupervision(t *testing.T) {
	for line, isRefused := range map[string]bool{
		"claude --model opus --add-dir a b": false, "claude -c": true, "claude --resume=x": true, "claude --bg": true, "claude --verbose fix it": true,
		"codex -c a=b -p work --search": false, "codex resume": true, "codex -C/tmp": true, "codex --remote x": true, "codex --search fix": true,
	} {
		words := strings.Fields(line)
		if err := Open(program.Kind(words[0]), "").CheckFlags(words[1:]); (err != nil) != isRefused {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func FuzzScreens(f *testing.F) {
	for _, kind := range kitPrograms {
		for name := range screens {
			c := capture(f, kind, name)
			f.Add(c.Text, c.Solid, c.Title, uint8(c.CursorY))
		}
	}
	f.Fuzz(func(t *testing.T, text, solid, title string, row uint8) {
		for _, kind := range kitPrograms {
			p, c := Open(kind, "/nonexistent"), program.Capture{Text: text, Solid: solid, Title: title, Cursor: row%2 == 1, CursorX: 2, CursorY: int(row)}
			if s := p.ParseScreen(c); s.Box && s.Dialog != "" {
				t.Errorf("%s: both a box and a dialog", kind)
			}
			if r, _ := requestIn(p, c); max(r.Yes, r.No) > len(r.Choices) && r.Answerable {
				t.Errorf("%s: yes or no is none of the choices of %+v", kind, r)
			}
		}
	})
}

func FuzzTranscripts(f *testing.F) {
	for _, kind := range kitPrograms {
		for lines := range slices.Chunk(slices.Collect(bytes.Lines(testdata(f, kind, "transcript.jsonl"))), 8) {
			f.Add(bytes.Join(lines, nil))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, kind := range kitPrograms {
			p := withTranscript(t, kind, text)
			sessions := p.Sessions()
			// A start reads it too, for the permissions that it was last used with.
			if start, _ := p.Command(program.Launch{Session: sessionID}); slices.Contains(start.Args, p.Panel.AllowAll) {
				t.Errorf("%s: it starts with %q", kind, start.Args)
			}
			_, infoErr := sessions.Info(sessionID)
			replied := false
			err := sessions.Transcript(sessionID, api.Span{Last: api.Everything}).Read(func(s api.Said) error {
				replied = replied || s.Role == api.FromAssistant
				return nil
			})
			if turn := sessions.LastTurn(sessionID, true); errors.Join(infoErr, err) != nil || turn.Reply.Text != "" && !replied {
				t.Errorf("%s: the last turn %+v is not in the transcript (%v, %v)", kind, turn, infoErr, err)
			}
		}
	})
}

// Claude keeps an entry for each process, and both programs tell of their state in their transcripts.
func FuzzWatchers(f *testing.F) {
	for _, kind := range kitPrograms {
		entry := `{"pid":7,"sessionId":"` + sessionID + `","cwd":"/w","kind":"interactive","status":"waiting","waitingFor":"permission prompt"}`
		for lines := range slices.Chunk(slices.Collect(bytes.Lines(testdata(f, kind, "transcript.jsonl"))), 8) {
			f.Add(bytes.Join(lines, nil), entry, capture(f, kind, "idle").Title)
		}
	}
	f.Fuzz(func(t *testing.T, text []byte, entry, title string) {
		for _, kind := range kitPrograms {
			p := withTranscript(t, kind, text)
			member := program.Member{Process: proc.Process{ID: proc.ID{PID: 7}}, Log: p.DataDir + "/entry.json", StartedOn: sessionID}
			if err := os.WriteFile(member.Log, []byte(entry), 0o600); err != nil {
				t.Fatal(err)
			}
			finder, in, now := p.Finder(proc.NewTable(nil), proc.Local), program.Instance{Members: []program.Member{member}}, time.Now()
			if _, err := finder.Duties(t.Context(), in, []string{sessionID}); err != nil {
				t.Errorf("%s: %v", kind, err)
			}
			first := finder.Watch(in, program.Trace{})
			want, _ := first.Poll(program.Look{Now: now, Title: title})
			second := finder.Watch(in, program.Trace{Cursor: first.Cursor()})
			if got, _ := second.Poll(program.Look{Now: now, Title: title}); got.Shown.Session != want.Shown.Session || got.Activity.Turn != want.Activity.Turn {
				t.Errorf("%s: a reader that goes on from the cursor has %+v, not %+v", kind, got, want)
			}
		}
	})
}

func TestADamagedTranscriptIsNotBlank(t *testing.T) {
	for _, kind := range kitPrograms {
		p := withTranscript(t, kind, make([]byte, 4096))
		start, _ := p.Command(program.Launch{Session: sessionID})
		if p.Sessions().Unprompted(sessionID) || !slices.Contains(start.Args, sessionID) {
			t.Errorf("%s: it passes for blank, and starts with %q", kind, start.Args)
		}
	}
}

func TestEndings(t *testing.T) {
	const exit0, exit1, sigkill = syscall.WaitStatus(0), syscall.WaitStatus(1 << 8), syscall.WaitStatus(syscall.SIGKILL)
	for _, kind := range kitPrograms {
		for _, c := range []struct {
			status                   syscall.WaitStatus
			wasUp, atDialog, wasLeft bool
		}{{exit0, true, false, true}, {exit1, true, true, true}, {exit1, true, false, false}, {exit0, false, false, false}, {sigkill, true, true, false}} {
			exit := program.Exit{Status: &c.status, WasUp: c.wasUp, AtDialog: c.atDialog, Keys: program.SpentKey}
			exit.Output = func() string { return "boom" }
			end := Open(kind, "/nonexistent").Ended(exit)
			if (end.Kind == program.Left) != c.wasLeft || (end.Words == "") != c.wasLeft {
				t.Errorf("%s, %+v: got %+v", kind, c, end)
			}
			exit.Keys = program.NoKey
			if end := Open(kind, "/nonexistent").Ended(exit); end.Kind != program.Died {
				t.Errorf("%s, %+v: with no key pressed, got %+v", kind, c, end)
			}
		}
	}
}

func TestASecondCtrlCIsPartOfTheExit(t *testing.T) {
	status := syscall.WaitStatus(syscall.SIGINT)
	for _, kind := range Kinds() {
		for keys, want := range map[program.Keys]program.EndKind{program.FreshKey: program.Left, program.SpentKey: program.Died} {
			exit := program.Exit{Status: &status, WasUp: true, Keys: keys, Output: func() string { return "" }}
			if got := Open(kind, "/nonexistent").Ended(exit).Kind; got != want {
				t.Errorf("%s, with keys %d: got %d", kind, keys, got)
			}
		}
	}
}
