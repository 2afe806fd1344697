package copilot

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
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

// eventLog writes one event a second for each word.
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
		"quote":        {assistantMessage, `"content":"{\"type\":\"permission.requested\"}"`},
	}
	var b strings.Builder
	for i, word := range strings.Fields(words) {
		fmt.Fprintf(&b, `{"type":%q,"data":{%s},"id":"e%d","timestamp":%q}`+"\n", kinds[word][0], kinds[word][1], i, began.Add(time.Duration(i)*time.Second).Format(timeLayout))
	}
	return b.String()
}

func stateOf(a Activity) string {
	switch {
	case a.Waiting() != "":
		return a.Waiting()
	case a.Working():
		return "working"
	}
	return "idle"
}

func TestActivity(t *testing.T) {
	for words, want := range map[string]string{
		"":                                            "idle",
		"start prompt":                                "working",
		"prompt begin answer":                         "working",
		"prompt begin answer end hook":                "idle",
		"prompt begin quote end":                      "idle",
		"prompt begin call tool result end":           "working",
		"prompt begin call tool request":              "approval",
		"prompt begin call tool huge-request":         "approval",
		"prompt begin call tool request grant":        "working",
		"prompt begin call tool request abort":        "idle",
		"prompt begin call ask":                       "question",
		"prompt begin call ask huge-result":           "working",
		"prompt begin error":                          "idle",
		"prompt begin call tool request resume":       "idle",
		"prompt begin answer end prompt begin":        "working",
		"begin call tool result end begin answer end": "idle",
	} {
		home := Home(t.TempDir())
		write(t, home.Events(idA), eventLog(words)+`{"type":"user.mes`)
		if a, err := home.Activity(idA, began); err != nil || stateOf(a) != want {
			t.Errorf("%q: got %s (%v), want %s", words, stateOf(a), err, want)
		}
		if a, _ := home.Activity(idA, began.Add(time.Hour)); stateOf(a) != "idle" {
			t.Errorf("%q: an earlier process's events made it %s", words, stateOf(a))
		}
	}
}

type countingReader struct {
	*strings.Reader
	read int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.read += len(p)
	return c.Reader.ReadAt(p, offset)
}

func TestActivityReadsOnlyTheTail(t *testing.T) {
	home := Home(t.TempDir())
	write(t, home.Events(idA), "")
	f, err := os.OpenFile(home.Events(idA), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	// A hole of a terabyte cannot be read through.
	if _, err := f.WriteAt([]byte("\n"+eventLog("prompt begin call tool request")), 1<<40); err != nil {
		t.Skip("this file system has no sparse files:", err)
	}
	if a, err := home.Activity(idA, began); err != nil || stateOf(a) != "approval" {
		t.Errorf("got %s, %v", stateOf(a), err)
	}
}

func TestScansAgreeWithSplit(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var want []string
		for i := range random.IntN(30) {
			want = append(want, fmt.Sprint(i, strings.Repeat("x", []int{0, 4090, blockSize - 3, 2 * blockSize}[random.IntN(4)]+random.IntN(8))))
		}
		text := strings.Join(want, "\n") + strings.Repeat("\n", random.IntN(2)*min(len(want), 1))
		var back, forward []string
		r := &countingReader{Reader: strings.NewReader(text)}
		_ = scanBack(r, r.Size(), r.Size(), 1<<20, func(l line) bool { back = append(back, string(l.head)); return true })
		_ = scanForward(r, 0, r.Size(), 1<<20, func(l line) error { forward = append(forward, string(l.head)); return nil })
		if slices.Reverse(back); !slices.Equal(back, want) || !slices.Equal(forward, want) || r.read > 4*len(text) {
			t.Fatalf("seed %d: %d lines back and %d forward, want %d; read %d of %d bytes", seed, len(back), len(forward), len(want), r.read, len(text))
		}
	}
}

func TestFollowerSurvivesARewrite(t *testing.T) {
	home := Home(t.TempDir())
	follower := home.Follow(idA, began, true)
	expect := func(text, want string, wantRewritten bool) {
		t.Helper()
		write(t, home.Events(idA), text)
		events, rewritten := follower.Next()
		got := ""
		for _, e := range events {
			got += e.ID
		}
		if got != want || rewritten != wantRewritten {
			t.Fatalf("got %q and %t, want %q and %t", got, rewritten, want, wantRewritten)
		}
	}
	expect(eventLog("start prompt")+`{"type":"assis`, "e0e1", false)
	expect(eventLog("start prompt begin"), "e2", false)
	expect(strings.ReplaceAll(eventLog("start prompt begin answer"), `"data"`, `"new":1,"data"`), "e3", true)
}

func TestFollowerSkipsABacklog(t *testing.T) {
	home := Home(t.TempDir())
	follower, backlog := home.Follow(idA, began, false), eventLog(strings.Repeat("prompt huge-result ", 10))
	write(t, home.Events(idA), backlog)
	if events, rewritten := follower.Next(); len(events) > 0 || !rewritten {
		t.Fatalf("got %d events, and %t", len(events), rewritten)
	}
	write(t, home.Events(idA), backlog+eventLog("abort"))
	if events, _ := follower.Next(); len(events) != 1 {
		t.Fatalf("got %d events after the backlog", len(events))
	}
}

func FuzzEventTail(f *testing.F) {
	f.Add([]byte(eventLog("prompt begin call tool request") + "{\x00"))
	f.Add([]byte(`{"type":"abort","data":7,"agentId":"s"}`))
	home := Home(f.TempDir())
	f.Fuzz(func(t *testing.T, junk []byte) {
		write(t, home.Events(idA), string(junk))
		if _, err := home.Activity(idA, time.Time{}); err != nil {
			t.Fatal(err)
		}
		write(t, home.Events(idA), string(junk)+"\n"+eventLog("prompt begin answer end"))
		if a, err := home.Activity(idA, began); err != nil || stateOf(a) != "idle" {
			t.Fatalf("junk before a finished turn made it %s (%v)", stateOf(a), err)
		}
	})
}

func TestCheckAndRepair(t *testing.T) {
	sound := eventLog("start prompt begin huge-result answer end")
	for name, c := range map[string]struct{ text, want string }{
		"sound":        {sound, ""},
		"empty":        {"", ""},
		"unknown type": {sound + `{"type":"new.kind","data":1,"id":2}` + "\n", ""},
		"cut":          {sound + `{"type":"user.me`, "line 7: the last line is cut short"},
		"no newline":   {strings.TrimSuffix(sound, "\n"), "line 6: no newline at the end"},
		"garbage":      {strings.Replace(sound, "\n", "\noops\n", 1), "line 2: not a JSON event"},
		"NULs":         {strings.Replace(sound, "\n", "\n\x00\x00", 1), "line 2: NUL bytes"},
		"wrong type":   {sound + `{"type":"user.message","data":{"content":1},"id":"x"}` + "\n", "line 7: data.content has the wrong type in a user.message event"},
	} {
		home := Home(t.TempDir())
		write(t, home.Events(idA), c.text)
		checkup, err := home.Check(idA, CheckOptions{})
		got := ""
		for _, d := range checkup.Damage {
			got += strings.TrimPrefix(d.String(), home.Events(idA)+" ")
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
		if c.want == "" {
			continue
		}
		if err := home.Repair(idA, checkup, t.TempDir(), func() error { return nil }); err != nil {
			t.Fatal(err)
		}
		if after, _ := os.ReadFile(home.Events(idA)); !bytes.Equal(after, []byte(sound)) {
			t.Errorf("%s: the repair gave %.300q", name, after)
		}
	}
}

func TestLiveWritersHalfLineIsNoDamage(t *testing.T) {
	home := Home(t.TempDir())
	write(t, home.Events(idA), eventLog("start prompt")+`{"type":"assis`)
	if c, err := home.Check(idA, CheckOptions{Held: true}); err != nil || c.Total != 0 {
		t.Errorf("got %v, %v", c.Damage, err)
	}
}

func TestRepairBacksOffWhenTheSessionIsOpened(t *testing.T) {
	home, text := Home(t.TempDir()), eventLog("start")+"oops\n"
	write(t, home.Events(idA), text)
	c, _ := home.Check(idA, CheckOptions{})
	err := home.Repair(idA, c, t.TempDir(), func() error { return os.ErrExist })
	if after, _ := os.ReadFile(home.Events(idA)); err == nil || string(after) != text {
		t.Errorf("got %v, and the log is %q", err, after)
	}
}
