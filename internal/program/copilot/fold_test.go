package copilot

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"ca/internal/program"
	"ca/internal/program/kit"
)

// summary gives an activity in a word or two. A turn that may lapse has a "?".
func summary(a program.Activity) string {
	var words []string
	switch {
	case a.Dialog != "":
		words = append(words, string(a.Dialog))
	case a.Turn && a.Lapse > 0:
		words = append(words, "turn?")
	case a.Turn:
		words = append(words, "turn")
	}
	if len(a.Subagents) > 0 {
		words = append(words, "subagent")
	}
	if len(words) == 0 {
		return "idle"
	}
	return strings.Join(words, "+")
}

// replay adds a log's lines one at a time. After each, a watcher that has run all
// along, one that goes on from its last cursor and one that scans must agree.
func replay(t *testing.T, log string) (states []string, events []program.Event, last program.Status) {
	t.Helper()
	p := newProcess(t)
	running := p.watch(nil)
	running.Poll(program.Look{Now: now})
	written := ""
	for line := range strings.Lines(log) {
		cursor := running.Cursor()
		written += line
		p.events(written + `{"type":"user.mes`)
		status, told := running.Poll(program.Look{Now: now})
		resumed, _ := p.watch(cursor).Poll(program.Look{Now: now})
		want := summary(status.Activity)
		if got, scanned := summary(resumed.Activity), summary(p.status().Activity); got != want || scanned != want {
			t.Errorf("after %.70s: followed %s, resumed %s, scanned %s", line, want, got, scanned)
		}
		states, events, last = append(states, want), append(events, told...), status
	}
	return states, events, last
}

func TestFold(t *testing.T) {
	const delegates = "prompt begin call tool sub:started result end begin answer end "
	for words, want := range map[string]string{
		"start":                                       "idle",
		"prompt begin call abort end begin end":       "idle",
		"start prompt":                                "turn",
		"prompt begin answer":                         "turn",
		"prompt begin answer end hook":                "idle",
		"prompt begin quote end":                      "idle",
		"prompt begin call tool result end":           "turn?",
		"prompt begin call tool request":              "approval",
		"prompt begin call tool huge-request":         "approval",
		"prompt begin call tool request grant":        "turn",
		"prompt begin call tool request abort":        "idle",
		"prompt begin call ask":                       "question",
		"prompt begin call ask huge-result":           "turn",
		"prompt begin call plan":                      "plan approval",
		"prompt begin error":                          "idle",
		"prompt begin end retry":                      "turn?",
		"prompt begin end retry begin answer end":     "idle",
		"prompt begin call tool request resume":       "idle",
		"prompt begin answer end prompt begin":        "turn",
		"begin call tool result end begin answer end": "idle",
		"prompt begin answer end compact":             "turn",
		"prompt begin answer end compact compacted":   "idle",

		"prompt begin answer end stop-hook":       "turn",
		"prompt begin answer end stop-hook pass":  "idle",
		"prompt begin answer end stop-hook block": "turn?",

		"pilot begin answer end":                                      "turn?",
		"pilot begin answer end stop-hook pass":                       "turn?",
		"pilot begin answer end urge begin call tool done end":        "idle",
		"pilot begin call tool not-done end":                          "turn?",
		"prompt begin call plan result to-pilot end begin answer end": "turn?",
		"pilot begin answer end prompt begin answer end":              "idle",

		delegates: "subagent",
		delegates + "prompt begin call tool result end begin answer end": "subagent",
		delegates + "prompt begin abort":                                 "subagent",
		delegates + "prompt begin error":                                 "subagent",
		delegates + "sub:begin sub:answer sub:end":                       "subagent",
		delegates + "sub:begin sub:call sub:request":                     "approval+subagent",
		delegates + "sub:completed":                                      "turn?",
		delegates + "sub:completed begin answer end":                     "idle",
		delegates + "sub:completed begin answer end sub:prompt":          "subagent",
		delegates + "shutdown":                                           "idle",
		"prompt begin call tool sub:started sub:begin abort":             "idle",
	} {
		// The real Copilot says in the event which subagents are in the background.
		log := eventLog(words)
		if strings.HasPrefix(words, delegates) {
			log = strings.Replace(log, `"subagent.started","data":{`, `"subagent.started","data":{"executionMode":"background",`, 1)
		}
		if states, _, _ := replay(t, log); states[len(states)-1] != want {
			t.Errorf("%q: got %s, want %s", words, states[len(states)-1], want)
		}
	}
}

func TestLapsedTurnStaysOver(t *testing.T) {
	failed := "prompt begin end retry "
	// The lines that are left out make a silence of as many seconds.
	lines := strings.SplitAfter(eventLog(failed+strings.Repeat("hook ", 20)+"hook prompt"), "\n")
	states, events, _ := replay(t, strings.Join(lines[:4], "")+strings.Join(lines[24:], ""))
	if got, want := states[4]+": "+describe(events), "idle: prompt failed prompt"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func describe(events []program.Event) string {
	var words []string
	for _, e := range events {
		switch {
		case e.Kind == program.Failed:
			words = append(words, "failed")
		case e.Kind == program.Replied:
			words = append(words, fmt.Sprintf("%.9q", e.Text))
		case e.NewTurn:
			words = append(words, "prompt")
		default:
			words = append(words, "goes-on")
		}
	}
	return strings.Join(words, " ")
}

func TestCapturedEvents(t *testing.T) {
	for name, want := range map[string]struct{ passes, events string }{
		"plain":            {"turn", `prompt "echo: [ga"`},
		"error":            {"turn", "prompt failed"},
		"approval-refused": {"approval", "prompt failed"},
		"plan-refused":     {"plan approval", "prompt failed"},
		"question":         {"question", `prompt "tool said"`},
		"stop-hook":        {"turn?", `prompt "echo: hoo" goes-on "echo: kee"`},
		"autopilot":        {"turn?", `prompt "echo: [pi" goes-on "the task "`},
		"detached-shell":   {"turn?", `prompt "tool said"`},
		"subagent":         {"subagent", `prompt "tool said" prompt "echo: mea"`},
	} {
		for _, version := range versions {
			states, events, _ := replay(t, captured(t, version, "events/"+name+".jsonl"))
			if !slices.Contains(states, want.passes) || states[len(states)-1] != "idle" || !strings.HasPrefix(describe(events), want.events) {
				t.Errorf("%s %s: went through %q, and told %s", version, name, slices.Compact(states), describe(events))
			}
			// It is not idle for an instant while the subagent works.
			if first := slices.Index(states, "subagent"); first >= 0 && slices.Contains(states[first:len(states)-4], "idle") {
				t.Errorf("%s: went through %q", version, slices.Compact(states))
			}
		}
	}
}

func TestCapturedChangeOfFolder(t *testing.T) {
	for _, version := range versions {
		_, _, status := replay(t, captured(t, version, "events/plain.jsonl")+captured(t, version, "events/cwd.jsonl"))
		if !strings.HasSuffix(status.Dir, "/elsewhere") {
			t.Errorf("%s: it works in %q", version, status.Dir)
		}
	}
}

func TestEarlierProcessesEventsAreIgnored(t *testing.T) {
	p := newProcess(t)
	p.remove(p.home.lockOf(idA, pid).path)
	killed := eventLog("start prompt begin call tool request")
	p.events(killed)
	w := p.watch(nil)
	if status, told := w.Poll(program.Look{Now: now}); summary(status.Activity) != "idle" || !status.Shown.Untouched || !status.HasHistory || len(told) > 0 || status.Dir != "/ws" {
		t.Fatalf("got %+v and %v", status, told)
	}
	// These events are stamped before the others, as after a step of the clock.
	p.events(killed + eventLog("resume prompt"))
	if status, told := w.Poll(program.Look{Now: now}); summary(status.Activity) != "turn" || status.Shown.Untouched || describe(told) != "prompt" {
		t.Fatalf("got %+v and %v", status, told)
	}
}

func TestScanReadsOnlyTheTail(t *testing.T) {
	p := newProcess(t)
	p.events("")
	f, err := os.OpenFile(p.home.events(idA), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	// A hole of a terabyte cannot be read through.
	if _, err := f.WriteAt([]byte("\n"+eventLog("prompt begin call tool request")), 1<<40); err != nil {
		t.Skip("this file system has no sparse files:", err)
	}
	if status := p.status(); status.Err != nil || summary(status.Activity) != "approval" {
		t.Errorf("got %+v", status)
	}
}

func TestWatcherSurvivesRewritesAndBacklogs(t *testing.T) {
	p := newProcess(t)
	w := p.watch(nil)
	w.Poll(program.Look{Now: now})
	backlog := eventLog("start prompt begin answer end " + strings.Repeat("prompt huge-result ", 10))
	for _, step := range []struct{ name, log, state, told string }{
		{"begun", eventLog("start prompt"), "turn", "prompt"},
		{"rewritten", strings.ReplaceAll(eventLog("start prompt begin answer end"), `"data"`, `"new":1,"data"`), "idle", `"ok"`},
		{"prompted again", eventLog("start prompt begin answer end prompt begin"), "turn", "prompt"},
		{"taken back", eventLog("start prompt begin answer end"), "idle", "failed"},
		{"far behind", backlog, "turn", ""},
		{"after that", backlog + eventLog("abort"), "idle", "failed"},
	} {
		p.events(step.log)
		if status, told := w.Poll(program.Look{Now: now}); summary(status.Activity) != step.state || describe(told) != step.told {
			t.Fatalf("%s: got %s, and told %s", step.name, summary(status.Activity), describe(told))
		}
	}
}

func TestCursorHoldsNoConversation(t *testing.T) {
	p := newProcess(t)
	p.events(captured(t, "1.0.102", "events/stop-hook.jsonl"))
	w := p.watch(nil)
	if _, told := w.Poll(program.Look{Now: now}); len(told) == 0 || kit.ContainsAny(string(w.Cursor()), "keep going", "hooked") {
		t.Errorf("told %v, and the cursor is %s", told, w.Cursor())
	}
}

func FuzzEventTail(f *testing.F) {
	f.Add([]byte(eventLog("prompt begin call tool request") + "{\x00"))
	f.Add([]byte(`{"type":"abort","data":7,"agentId":"s"}`))
	p := newProcess(f)
	f.Fuzz(func(t *testing.T, junk []byte) {
		p.t = t
		p.events(string(junk))
		if err := p.status().Err; err != nil {
			t.Fatal(err)
		}
		p.events(string(junk) + "\n" + eventLog("resume prompt begin answer end"))
		if status := p.status(); status.Err != nil || summary(status.Activity) != "idle" {
			t.Fatalf("junk before a finished turn made it %+v", status)
		}
	})
}
