package claude

import (
	"fmt"
	"testing"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
)

func TestOnlyAKnownStatusEndsATurn(t *testing.T) {
	const id = "01a2b260-c74f-7361-b06a-a887b14757b0"
	started := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for status, want := range map[string]struct{ turn, shell, unreadable bool }{
		"idle": {}, "busy": {turn: true}, "shell": {shell: true},
		"pondering": {turn: true, unreadable: true}, "no entry": {turn: true, unreadable: true},
	} {
		h := home(t.TempDir())
		write := func(path, format string, args ...any) {
			if err := files.Write(path, fmt.Appendf(nil, format+"\n", args...)); err != nil {
				t.Fatal(err)
			}
		}
		write(h.Dir()+"/-w/"+id+".jsonl", `{"type":"user","uuid":"1","cwd":"/w","timestamp":"2026-01-01T00:01:00Z","message":{"content":"go"}}`)
		if status != "no entry" {
			write(h.entryPath(7), `{"sessionId":%q,"status":%q,"startedAt":%d,"statusUpdatedAt":%[3]d}`, id, status, started.UnixMilli())
		}
		inner := program.Member{Process: proc.Process{Started: started}, Log: h.entryPath(7), StartedOn: id}
		w := &watcher{sessions: h.sessions(), inner: inner, hosted: true}
		got, _ := w.Poll(program.Look{Now: started.Add(time.Hour)})
		if got.Activity.Turn != want.turn || got.Activity.Shell != want.shell || (got.Err != nil) != want.unreadable {
			t.Errorf("%s: got %+v and %v, want %+v", status, got.Activity, got.Err, want)
		}
	}
}

func TestASwitchIsAsOldAsItsEntry(t *testing.T) {
	h, started := home(t.TempDir()), time.Now().Add(-time.Hour)
	text := fmt.Sprintf(`{"sessionId":"01a2b260-c74f-7361-b06a-a887b14757b0","status":"idle","startedAt":%d}`, started.UnixMilli())
	if err := files.Write(h.entryPath(7), []byte(text)); err != nil {
		t.Fatal(err)
	}
	for age, want := range map[time.Duration]bool{0: true, time.Minute: false} {
		w := &watcher{sessions: h.sessions(), inner: program.Member{Process: proc.Process{Started: started}, Log: h.entryPath(7)}}
		w.Entry.Session = "an earlier one"
		stamp, _ := files.StampOf(h.entryPath(7))
		if got, _ := w.Poll(program.Look{Now: time.Unix(0, stamp.Modified).Add(age)}); got.WarmingUp != want {
			t.Errorf("after %s: warming up is %t", age, got.WarmingUp)
		}
	}
}
