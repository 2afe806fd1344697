package copilot

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ca/internal/environ"
	"ca/internal/program"
)

var began = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// eventLog writes one event a second for each word. "sub:" makes it a subagent's.
func eventLog(words string) string {
	huge := strings.Repeat("x", 2*maxEventLine)
	kinds := map[string][2]string{
		"start": {sessionStart, ""}, "resume": {sessionResume, ""}, "prompt": {userMessage, `"content":"hi"`},
		"begin": {turnStart, ""}, "end": {turnEnd, ""}, "abort": {abort, ""}, "error": {sessionError, ""}, "hook": {"hook.end", ""},
		"answer": {assistantMessage, `"content":"ok","toolRequests":[]`}, "call": {assistantMessage, `"toolRequests":[{}]`},
		"tool": {toolStart, `"toolCallId":"c","toolName":"bash"`}, "ask": {toolStart, `"toolCallId":"c","toolName":"ask_user"`},
		"result": {toolComplete, `"toolCallId":"c"`}, "huge-result": {toolComplete, `"toolCallId":"c","result":{"content":"` + huge + `"}`},
		"request": {permissionRequested, `"requestId":"r"`}, "grant": {permissionCompleted, `"requestId":"r"`},
		"huge-request": {permissionRequested, `"requestId":"r","diff":"` + huge + `"`},
		"plan":         {toolStart, `"toolCallId":"c","toolName":"exit_plan_mode"`}, "shutdown": {sessionShutdown, ""},
		"retry": {sessionError, `"message":"slow down","eligibleForAutoSwitch":true`}, "fork": {sessionInfo, `"infoType":"fork"`},
		"pilot": {userMessage, `"content":"hi","agentMode":"autopilot"`}, "to-pilot": {modeChanged, `"newMode":"autopilot"`},
		"urge": {userMessage, `"agentMode":"autopilot","isAutopilotContinuation":true`},
		"done": {taskComplete, `"summary":"done","success":true`}, "not-done": {taskComplete, `"success":false,"outcome":"continue"`},
		"stop-hook": {hookStart, `"hookType":"agentStop"`}, "pass": {hookEnd, `"hookType":"agentStop"`},
		"block":   {hookEnd, `"hookType":"agentStop","output":{"decision":"block"}`},
		"started": {subagentStarted, `"toolCallId":"c"`}, "completed": {subagentCompleted, ""},
		"compact": {compactionStart, ""}, "compacted": {compactionComplete, ""},
		"quote": {assistantMessage, `"content":"{\"type\":\"permission.requested\"}"`},
	}
	var b strings.Builder
	for i, word := range strings.Fields(words) {
		agent := ""
		if rest, ofSubagent := strings.CutPrefix(word, "sub:"); ofSubagent {
			word, agent = rest, `"agentId":"s",`
		}
		stamp := began.Add(time.Duration(i) * time.Second).Format(timeLayout)
		fmt.Fprintf(&b, `{"type":%q,"data":{%s},%s"id":"e%d","timestamp":%q}`+"\n", kinds[word][0], kinds[word][1], agent, i, stamp)
	}
	return b.String()
}

func sessionID(n int) string { return fmt.Sprintf("%08x-0000-4000-8000-%012x", n, n) }

func logLine(verb, id string) string {
	return fmt.Sprintf("2026-01-01T00:00:00.000Z [INFO] %s foreground session: %s\n", verb, id)
}

// versions are the real Copilots whose output is in testdata. TestCapture in e2e
// records it.
var versions = []string{"1.0.102", "1.0.63"}

func captured(t *testing.T, version, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + version + "/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// process is a made-up Copilot whose files are real.
type process struct {
	t        testing.TB
	home     Home
	instance program.Instance
	env      environ.List
	trace    program.Trace
}

const pid = 4242

// newProcess has been running for a day, on the session idA.
func newProcess(t testing.TB) *process {
	p := &process{t: t, home: Home(t.TempDir()), env: environ.List{"HOME=/"}}
	inner := program.Member{Args: []string{"-C", "/ws"}, StartedOn: idA, Log: p.home.logs() + "/process-1-4242.log"}
	inner.PID, inner.Started = pid, began.Add(-time.Minute)
	p.instance.Members = []program.Member{inner}
	p.open(idA)
	p.log(logLine("Registering", idA))
	return p
}

var now = began.Add(24 * time.Hour)

func (p *process) Argv(int) []string        { return nil }
func (p *process) Environ(int) environ.List { return p.env }
func (p *process) Mine(int) bool            { return true }
func (p *process) Cwd(int) string           { return "/ws" }
func (p *process) OpenFiles(int) []string   { return nil }

func (p *process) log(text string)    { write(p.t, p.instance.Inner().Log, text) }
func (p *process) events(text string) { write(p.t, p.home.events(idA), text) }
func (p *process) open(id string)     { write(p.t, p.home.lockOf(id, pid).path, "") }

func (p *process) remove(path string) {
	if err := os.RemoveAll(path); err != nil {
		p.t.Fatal(err)
	}
}

// watch goes on from the cursor, which may be nil.
func (p *process) watch(cursor program.Cursor) program.Watcher {
	trace := p.trace
	trace.Cursor = cursor
	return newWatcher(p.home, p, p.instance, trace)
}

func (p *process) status() program.Status {
	status, _ := p.watch(nil).Poll(program.Look{Now: now})
	return status
}
