package copilot

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/program"
)

func TestLastTurn(t *testing.T) {
	for words, want := range map[string]string{
		"":      " ",
		"start": " ",
		"prompt begin answer end shutdown resume":  "done ok",
		"prompt begin answer end sub:error":        "done ok",
		"prompt begin answer end prompt":           "interrupted ok",
		"prompt begin call tool request resume":    "interrupted ",
		"prompt begin call tool huge-result end":   "interrupted ",
		"prompt begin abort end":                   "interrupted ",
		"prompt begin answer end prompt end error": "error ok",
		"prompt begin retry begin answer end":      "done ok",
		"pilot begin call tool done result end":    "done done",
		"pilot begin call tool not-done":           "interrupted ",
	} {
		p := newProcess(t)
		p.events(eventLog(words) + `{"type":"user.mes`)
		turn := p.home.LastTurn(idA, false)
		if got := string(turn.Outcome) + " " + turn.Reply.Text; got != want {
			t.Errorf("%q: got %q, want %q", words, got, want)
		}
	}
}

// Hooks go by the watcher's outcome, and listings by LastTurn's.
func TestCapturedOutcomesAgree(t *testing.T) {
	for name, want := range map[string]api.TurnOutcome{
		"plain": api.TurnDone, "question": api.TurnDone, "autopilot": api.TurnDone, "subagent": api.TurnDone, "stop-hook": api.TurnDone,
		"error": api.TurnError, "approval-refused": api.TurnInterrupted, "plan-refused": api.TurnInterrupted,
	} {
		for _, version := range versions {
			log := captured(t, version, "events/"+name+".jsonl")
			_, _, status := replay(t, log)
			p := newProcess(t)
			p.events(log)
			if got := p.home.LastTurn(idA, false).Outcome; got != want || status.Activity.Outcome != want {
				t.Errorf("%s %s: got %q and %q, want %q", version, name, got, status.Activity.Outcome, want)
			}
		}
	}
}

func TestAStopIsNoActivity(t *testing.T) {
	p := newProcess(t)
	p.events(eventLog("prompt begin answer end hook shutdown resume"))
	want := began.Add(3 * time.Second)
	if stopped, live := p.home.LastActivity(idA), p.status().Activity.Active; !stopped.Equal(want) || !live.Equal(want) {
		t.Errorf("got %s and %s, want %s", stopped, live, want)
	}
}

func readAll(t *testing.T, from program.Transcript) (all []string) {
	t.Helper()
	if err := from.Read(func(s api.Said) error { all = append(all, string(s.Role)+": "+s.Text); return nil }); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestCapturedTranscripts(t *testing.T) {
	for _, version := range versions {
		p := newProcess(t)
		p.events(captured(t, version, "events/question.jsonl") + captured(t, version, "events/error.jsonl"))
		all := []string{"user: [ask which one?]", "assistant: which one?", "user: this one", "assistant: tool said: User responded: this one ", "user: [fail]", "error: 400 the model refused"}
		for last := api.Everything; last <= len(all)+1; last++ {
			want := all
			if last != api.Everything {
				want = all[max(len(all)-last, 0):]
			}
			if got := readAll(t, p.home.Transcript(idA, api.Span{Last: last})); !slices.Equal(got, want) {
				t.Errorf("%s, the last %d: got %q", version, last, got)
			}
		}
	}
}

func TestATranscriptOutlastsARewrite(t *testing.T) {
	p := newProcess(t)
	from := p.home.Transcript(idA, api.Span{Last: 1})
	for _, step := range []struct{ log, want string }{
		{"", "[]"},
		{eventLog("prompt answer"), "[user: hi assistant: ok]"},
		{eventLog("prompt answer prompt") + `{"type":"assist`, "[user: hi]"},
		// The prompt is taken back, and an earlier line grows.
		{strings.Replace(eventLog("prompt answer"), "hi", "hello", 1) + strings.ReplaceAll(eventLog("abort"), "e0", "new"), "[error: the turn was aborted]"},
		{strings.ReplaceAll(eventLog("prompt"), "e0", "other"), "[]"},
	} {
		if step.log != "" {
			p.events(step.log)
		}
		if got := fmt.Sprint(readAll(t, from)); got != step.want {
			t.Errorf("got %s, want %s", got, step.want)
		}
	}
}

func replyLine(text string) string {
	content, _ := json.Marshal(text)
	return fmt.Sprintf(`{"type":"assistant.message","data":{"content":%s},"id":"x","timestamp":"2026-01-01T00:00:00Z"}`+"\n", content)
}

func search(t testing.TB, home Home, what api.Search) (found []api.Said) {
	q, err := program.NewQuery(what)
	if err != nil {
		t.Fatal(err)
	}
	if err := home.Search(t.Context(), []string{idA, sessionID(9)}, q, func(s api.Said) error { found = append(found, s); return nil }); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestSearchAgreesWithAPlainOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "B", "é", "É", "\"", "\\", "\n", "<", "/", " ", "🙂", "n", "u00", "@", "`"}
	text := func(length int) (s string) {
		for range length {
			s += parts[random.IntN(len(parts))]
		}
		return s
	}
	p := newProcess(t)
	var replies []string
	var log strings.Builder
	for range 300 {
		replies = append(replies, "x"+text(30))
		log.WriteString(replyLine(replies[len(replies)-1]))
	}
	p.events(log.String())
	for range 200 {
		wanted := text(1 + random.IntN(4))
		if strings.TrimSpace(wanted) == "" {
			continue
		}
		want := slices.DeleteFunc(slices.Clone(replies), func(r string) bool { return !strings.Contains(strings.ToLower(r), strings.ToLower(wanted)) })
		if got := search(t, p.home, api.Search{Text: wanted}); len(got) != len(want) {
			t.Errorf("%q: got %d matches, want %d", wanted, len(got), len(want))
		}
	}
}

func TestSearchFindsTextAnywhereInALongMessage(t *testing.T) {
	p := newProcess(t)
	const wanted = "né\"e🙂dle"
	var log strings.Builder
	for shift := range 24 {
		line := replyLine(strings.Repeat("x", maxEventLine-shift) + wanted + strings.Repeat("y", maxEventLine))
		log.WriteString(strings.ReplaceAll(line, "🙂", `\ud83d\ude42`))
	}
	p.events(log.String())
	if got := search(t, p.home, api.Search{Text: strings.ToUpper(wanted)}); len(got) != 24 || !strings.Contains(got[0].Excerpt, wanted) {
		t.Errorf("got %d matches", len(got))
	}
}

func TestLongEventsKeepTheirMeaning(t *testing.T) {
	p, bulk := newProcess(t), strings.Repeat("x", 2*maxEventLine)
	event := func(kind, data string) string {
		return fmt.Sprintf(`{"type":%q,"data":{%s},"id":"x","timestamp":"2026-01-01T00:00:00Z"}`+"\n", kind, data)
	}
	p.events(event(userMessage, `"content":"skill `+bulk+`","source":"skill-pdf"`) +
		event(toolStart, `"toolName":"bash","arguments":{"command":"ls"}`) +
		event(toolStart, `"toolName":"edit","arguments":{"path":"p","line":3,"old_str":"`+bulk+` old","new_str":"new"}`) +
		event(assistantMessage, `"content":"","toolRequests":[{"arguments":{"file_text":"`+bulk+`"}}]`))
	for text, want := range map[string]int{"skill": 0, "bash: ls": 1, "x old": 1, "new": 1, "_str": 0} {
		if got := search(t, p.home, api.Search{Text: text, Tools: true}); len(got) != want {
			t.Errorf("%q: got %d matches, want %d", text, len(got), want)
		}
	}
	if got := p.home.LastTurn(idA, false).Outcome; got != api.TurnInterrupted {
		t.Errorf("a turn that ends in a call is %q", got)
	}
}

func FuzzSaid(f *testing.F) {
	f.Add(replyLine("some text"), "E t")
	f.Add(`{"type":"tool.execution_start","data":{"toolName":"t","arguments":{"a":[1]}}}`+"\n", "1")
	f.Fuzz(func(t *testing.T, log, wanted string) {
		if _, err := program.NewQuery(api.Search{Text: wanted}); err != nil {
			t.Skip()
		}
		p := newProcess(t)
		p.events(log)
		p.home.LastTurn(idA, true)
		said := readAll(t, p.home.Transcript(idA, api.Span{Last: api.Everything, Tools: true}))
		for _, found := range search(t, p.home, api.Search{Text: wanted, Tools: true}) {
			if !slices.Contains(said, string(found.Role)+": "+found.Text) {
				t.Fatalf("a search found %+v, which the log does not show", found)
			}
		}
	})
}

func TestTitleIsInfos(t *testing.T) {
	for _, file := range []string{"id: x\nname: Plain\ncwd: /a\n", "name: |-\n  one\n\n  summary: two\nsummary: old", "summary_count: 2\r\nsummary: 'it''s'\r\n", "client_name: sdk\n", ""} {
		p := newProcess(t)
		write(t, p.home.workspaceFile(idA), file)
		if info, _ := p.home.Info(idA); p.home.Title(idA) != info.Title {
			t.Errorf("%q: got %q, want %q", file, p.home.Title(idA), info.Title)
		}
	}
}

func FuzzPlainNameIsWhatYAMLReads(f *testing.F) {
	for _, value := range []string{"Fix the tests", `"Add rate limits"`, "'a, b'", "Null", "true", "a: b", "a #b", "a ", `"a\tb"`, "e1", `"`} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		entry := []byte("name: " + value + "\n")
		if words, isPlain := plainName(entry); isPlain {
			if info, err := parseInfo(entry); info.Title != words {
				t.Fatalf("%q: got %q, and YAML has %q, %v", entry, words, info.Title, err)
			}
		}
	})
}
