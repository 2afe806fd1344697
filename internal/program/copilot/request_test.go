package copilot

import (
	"fmt"
	"strings"
	"testing"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
)

// requestOf reads one captured dialog's screen, with another's events or its own.
func requestOf(t *testing.T, version, screen, events string) program.Request {
	t.Helper()
	p := newProcess(t)
	p.events(captured(t, version, "requests/"+events+".jsonl"))
	w := p.watch(nil)
	w.Poll(program.Look{Now: now})
	r, asks := w.Request(parseCapture(t, captured(t, version, "requests/"+screen+".txt")))
	if !asks {
		t.Fatalf("%s %s asks nothing", version, screen)
	}
	return r
}

// canSayYes is false for a request that can at most be refused.
func canSayYes(r program.Request) bool { return r.Answerable && fmt.Sprint(r.Choices) != "[No]" }

func TestCapturedRequests(t *testing.T) {
	for _, c := range []struct {
		name        string
		kind        api.DialogKind
		text        string
		choices     int
		yes, no     int
		words, only string
	}{
		{name: "trust", kind: api.DialogTrust, text: "/agent-alpha?", choices: 3, yes: 1, no: 3},
		{name: "path", kind: api.DialogApproval, text: "To run: cat /etc/passwd", choices: 3, yes: 1, no: 3},
		{name: "tall", kind: api.DialogApproval, text: "Run: touch x\necho", choices: 3, yes: 1, no: 3},
		{name: "tall-typed", kind: api.DialogApproval, text: "Run: touch x\necho", choices: 3, yes: 1, no: 3, words: "why"},
		{name: "wrapped-reason", kind: api.DialogApproval, text: "Run: touch ", choices: 3, yes: 1, no: 3, words: "why"},
		{name: "over-question", kind: api.DialogApproval, text: "Run: touch Deploy", choices: 3, yes: 1, no: 3},
		{name: "screen-reader", kind: api.DialogApproval, text: "Run: touch x", choices: 3, yes: 1, no: 3},
		{name: "screen-reader-trust", kind: api.DialogTrust, text: "/agent-alpha?", choices: 3, yes: 1, no: 3},
		{name: "write", kind: api.DialogApproval, text: "+first line", choices: 3, yes: 1, no: 3},
		{name: "choices", kind: api.DialogQuestion, text: "Skip the failing tests?", choices: 2},
		{name: "choices-other", kind: api.DialogQuestion, text: "Skip the failing tests?", choices: 2},
		{name: "field-1", kind: api.DialogQuestion, text: "Which?", only: "1.0.63"},
		{name: "field-1", kind: api.DialogQuestion, text: "Database (1 of 3)", choices: 2, only: "1.0.102"},
		{name: "field-2", kind: api.DialogQuestion, text: "It suggests: foo", words: "foo", only: "1.0.102"},
		{name: "field-3", kind: api.DialogQuestion, text: "Parts (3 of 3)", choices: 3, only: "1.0.102"},
		{name: "plan", kind: api.DialogPlan, text: "Plan: the plan", choices: 4, yes: 2},
		{name: "queue-first", kind: api.DialogApproval, text: "Run: touch ", choices: 3, yes: 1, no: 3},
	} {
		for _, version := range versions {
			if c.only != "" && c.only != version {
				continue
			}
			r := requestOf(t, version, c.name, c.name)
			got, want := fmt.Sprintln(r.Kind, len(r.Choices), r.Yes, r.No, r.Cursor.Typed[:min(len(r.Cursor.Typed), 3)]), fmt.Sprintln(c.kind, c.choices, c.yes, c.no, c.words)
			if got != want || !r.Answerable || !strings.Contains(r.Text, c.text) {
				t.Errorf("%s %s: got %+v", version, c.name, r)
			}
		}
	}
}

func TestARequestIsWhatBothTheScreenAndTheLogShow(t *testing.T) {
	names := []string{"path", "tall", "write", "choices", "field-1", "plan", "queue-first"}
	for _, version := range versions {
		for _, screen := range names {
			for _, events := range names {
				if r := requestOf(t, version, screen, events); canSayYes(r) != (screen == events) {
					t.Errorf("%s: the screen of %s with the log of %s gave %+v", version, screen, events, r)
				}
			}
		}
		id := func(screen, events string) string { return requestOf(t, version, screen, events).ID }
		if id("tall", "tall") != id("tall-typed", "tall") || id("choices", "choices") != id("choices-other", "choices") {
			t.Errorf("%s: a key in a dialog changed its id", version)
		}
		// The log may be behind the screen, or ahead of it.
		first, second := id("queue-first", "queue-first"), id("queue-second", "queue-second")
		if first == second || id("queue-second", "queue-first") != second || canSayYes(requestOf(t, version, "queue-first", "queue-second")) {
			t.Errorf("%s: two approvals in a row are mixed up", version)
		}
		if requestOf(t, version, "queue-second", "queue-second").Follows.IsZero() || !requestOf(t, version, "queue-first", "queue-first").Follows.IsZero() {
			t.Errorf("%s: only the second follows another", version)
		}
		// With no turn, an approval is a leftover.
		if r := requestOf(t, version, "path", "trust"); r.Yes != 0 || fmt.Sprint(r.Choices) != "[No]" {
			t.Errorf("%s: a leftover gave %+v", version, r)
		}
	}
}

func TestFirstMoves(t *testing.T) {
	for _, c := range []struct{ name, choice, text, newest, oldest string }{
		{"trust", "yes", "", "1!", "1!"},
		{"trust", "no", "", "Escape!", "Escape!"},
		{"trust", "", "why", "error", "error"},
		// Its cursor starts on the wider consent.
		{"path", " Y ", "", "1!", "1!"},
		{"tall", "2", "", "2!", "2!"},
		{"tall", "3", "", "Escape!", "Escape!"},
		{"tall", "0", "", "error", "error"},
		{"tall", "1,2", "", "error", "error"},
		{"tall", "", "why", "3", "3"},
		{"tall-typed", "", "other", "error", "error"},
		{"plan", "yes", "", "2!", "2!"},
		{"plan", "no", "", "Escape!", "Escape!"},
		{"plan", "4", "", "error", "error"},
		{"choices", "1", "", "Enter!", "1!"},
		{"choices", "2", "", "Down", "2!"},
		{"choices", "3", "", "error", "error"},
		{"choices-other", "1", "", "Up", "Up"},
		{"choices-other", "no", "", "no", "no"},
		{"choices-other", "", "a\x1b\nb", "a␛\nb", "a␛\nb"},
		{"field-1", "1", "", "Up", "error"},
		{"field-2", "", "bar", "C-u", ""},
		{"field-3", "1", "", "Enter!", ""},
		{"field-3", "2", "", "Space", ""},
		{"field-3", "1,3", "", "Down", ""},
	} {
		for i, want := range []string{c.newest, c.oldest} {
			if !files.Exists("testdata/" + versions[i] + "/requests/" + c.name + ".txt") {
				continue
			}
			r, move := requestOf(t, versions[i], c.name, c.name), program.Move{}
			response, err := r.Resolve(api.Answer{Choice: c.choice, Text: c.text})
			if err == nil {
				move, err = Driver("").Toward(r, response)
			}
			got := move.Key + move.Text + map[bool]string{true: "!"}[move.Final]
			if err != nil {
				got = "error"
			}
			if got != want {
				t.Errorf("%s %s, answered %q%q: got %q, want %q", versions[i], c.name, c.choice, c.text, got, want)
			}
		}
	}
}

func TestAFormsCursorAmongLabelsThatBeginAlike(t *testing.T) {
	labels := []string{"Skip", "Skip all", "Skip all of the slow ones", "Skip"}
	for want := 1; want <= len(labels); want++ {
		var form drawn
		for i, label := range append(labels[:len(labels):len(labels)], otherChoice) {
			lead := map[bool]string{true: " ❯ ", false: "   "}[i+1 == want]
			form.body = append(form.body, strings.Split(lead+strings.ReplaceAll(label, " the ", "\n   the "), "\n")...)
		}
		if got := form.pointsAt(append(labels[:len(labels):len(labels)], otherChoice)); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestFieldsWithOneTitle(t *testing.T) {
	fields := []formField{{Title: "Confirm"}, {Title: "Confirm"}, {Title: "Last"}}
	for tabs, want := range map[string]int{"[Confirm] Confirm Last": 0, "Confirm [Confirm] Last": 1, "← Confirm [Last]": 2, "← [Confirm] →": -1} {
		if got := (drawn{body: []string{"Is it [Last]?", tabs, "Confirm:"}}).presentField(fields); got != want {
			t.Errorf("%q: got %d, want %d", tabs, got, want)
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("╭\n│ Do you want to\n│\n│ ❯ 1. Yes\n│ 2. No\n│\n│ ↑/↓ esc cancel\n╰", `{"question":"q","choices":["a"]}`)
	f.Add("────\n m\n ❯ Other (type your answer\n enter ctrl+d decline esc cancel\n────\n────\n❯ x\n────", `{"requestedSchema":{"properties":{"a":{"enum":["b"]}}}}`)
	f.Fuzz(func(t *testing.T, screen, arguments string) {
		lines, _ := linesOf(program.Capture{Text: screen})
		shown := readDialog(lines)
		question := program.Request{Request: api.Request{Text: shown.text()}}
		readQuestion(&question, parseAsk([]byte(arguments)), shown, true)
		approval := program.Request{Request: api.Request{Choices: shown.choices}}
		readOffer(&approval)
		for _, r := range []program.Request{question, approval} {
			if r.Yes > len(r.Choices) || r.No > len(r.Choices) || r.Yes > 0 && r.Yes == r.No {
				t.Fatalf("got %+v", r)
			}
		}
	})
}

func TestARecordThatTheScreenOnlyQuotesIsNotTheRequest(t *testing.T) {
	screen := capturedScreen(t, "1.0.63", "approval")
	screen.Text = strings.ReplaceAll(screen.Text, "touch x", "rm Deploy; ls")
	for _, record := range []string{
		`permission.requested","data":{"requestId":"r","promptRequest":{"kind":"commands","fullCommandText":"ls"}}`,
		`permission.requested","data":{"requestId":"r","promptRequest":{"kind":"mcp","toolName":"ls"}}`,
		`permission.requested","data":{"requestId":"r","promptRequest":{"kind":"write","fileName":"Deploy"}}`,
		`tool.execution_start","data":{"toolCallId":"c","toolName":"ask_user","arguments":{"question":"Deploy?","choices":["Yes","No"]}}`,
	} {
		p := newProcess(t)
		p.events(eventLog("prompt begin call") + `{"type":"` + record + `,"timestamp":"2026-01-01T00:00:09Z"}` + "\n")
		w := p.watch(nil)
		w.Poll(program.Look{Now: now})
		if r, _ := w.Request(screen); canSayYes(r) {
			t.Errorf("%s gave %+v", record, r)
		}
	}
}

func TestAnApprovalFollowsAQuestionToo(t *testing.T) {
	for words, want := range map[string]bool{"prompt ask result end begin request": true, "prompt tool result end begin request": false, "ask result prompt request": false} {
		p := newProcess(t)
		p.events(eventLog(words))
		w := p.watch(nil).(*watcher)
		w.Poll(program.Look{Now: now})
		if _, follows := w.openRecords([]dialog{{"r", api.DialogApproval}}); follows.IsZero() == want {
			t.Errorf("%q: got %s", words, follows)
		}
	}
}
