package copilot

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
)

const (
	firstID = "11111111-1111-4111-8111-111111111111"
	copyID  = "22222222-2222-4222-8222-222222222222"
)

// The schedules are as 1.0.102 logged an /every, and an /after that has run.
const dutifulLog = `{"type":"session.start","data":{"sessionId":"` + firstID + `","remoteSteerable":false},"id":"a"}
{"type":"session.schedule_created","data":{"id":1,"intervalMs":3600000,"prompt":"tick","recurring":true,"origin":"user"},"id":"b"}
{"type":"session.schedule_created","data":{"id":2,"intervalMs":10000,"prompt":"once","recurring":false,"origin":"user"},"id":"c"}
{"type":"user.message","data":{"content":"{\"type\":\"session.schedule_cancelled\",\"data\":{\"id\":1}}"},"id":"d"}
{"type":"session.schedule_cancelled","data":{"id":2},"id":"e"}
{"type":"session.remote_steerable_changed","data":{"remoteSteerable":true},"id":"f"}
{"type":"permission.requested","data":{"requestId":"r"},"id":"g"}
`

func TestForkIsWholeAndHasNoDuties(t *testing.T) {
	home := Home(t.TempDir())
	long := `{"type":"assistant.message","data":{"content":"` + strings.Repeat("x", 2*maxEventLine) + `"},"id":"h"}` + "\n"
	for name, text := range map[string]string{
		"events.jsonl": dutifulLog + long + `{"type":"half a li`, "workspace.yaml": "id: " + firstID + "\nname: 'a: b'\nmc_task_id: remote\nsummary_count: 2\n",
		"plan.md": "plan", "files/deep/inuse.txt": "notes", "inuse.7.lock": "7", "rewind-file-snapshots/tracking.json": "{}",
	} {
		if err := files.Write(home.session(firstID)+"/"+name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	duties := func(id string) program.Duties {
		finder := Driver(home).Finder(proc.NewTable(nil), proc.Local)
		found, err := finder.Duties(t.Context(), program.Instance{Members: []program.Member{{}}}, []string{id})
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	want := program.Duties{Schedules: 1, Remote: true}
	dropped, err := home.Fork(t.Context(), firstID, copyID, "/new: dir")
	if err != nil || dropped != want || duties(firstID) != want || duties(copyID) != (program.Duties{}) {
		t.Fatalf("dropped %+v, %v; the first has %+v, and the copy %+v", dropped, err, duties(firstID), duties(copyID))
	}
	log, _ := os.ReadFile(home.events(copyID))
	added, isCopy := strings.CutPrefix(string(log), strings.Replace(dutifulLog, firstID, copyID, 1)+long)
	if !isCopy || strings.Count(added, "\n") != 3 || !strings.Contains(added, `"requestId":"r"`) {
		t.Errorf("the copy's log ends with %.600s", added)
	}
	raw, _ := home.readInfo(copyID)
	if info, err := parseInfo(raw); err != nil || info.Cwd != "/new: dir" || info.Title != "a: b (fork)" || info.Summaries != 2 || strings.Contains(string(raw), "remote") {
		t.Errorf("%v in:\n%s", err, raw)
	}
	copied, _ := fs.Glob(os.DirFS(home.session(copyID)), "*")
	if !slices.Equal(copied, []string{"events.jsonl", "files", "plan.md", "workspace.yaml"}) || !files.Exists(home.session(copyID)+"/files/deep/inuse.txt") {
		t.Errorf("the copy has %v", copied)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = home.Fork(cancelled, firstID, home.NewID(), "/")
	if left, _ := files.Names(home.Dir()); err == nil || len(left) != 2 {
		t.Errorf("an interrupted fork gave %v, and left %v", err, left)
	}
}
