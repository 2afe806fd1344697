package state

import (
	"context"
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"ca/internal/poll"
)

func TestLocksThatNeedNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := Locks{Dir: Dir(t.TempDir()), Clock: poll.System}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		// A link stands for a disk that ignores case.
		if err := errors.Join(os.Mkdir(string(l.Dir)+"/locks", 0o700), os.Symlink("agent.Web.lock", l.path("agent.web"))); err != nil {
			t.Fatal(err)
		}
		for _, names := range [][]string{{"Web", "web"}, {"web", "api", "Web", "api"}} {
			unlock, err := l.Agents(ctx, names...)
			if err != nil {
				t.Fatalf("%q: %v", names, err)
			}
			unlock()
		}
		for _, id := range []string{"", "", "019a0000-0000-7000-8000-000000000001", "019a0000-0000-7000-8000-000000000002"} {
			unlock, err := l.Session(ctx, id)
			if err != nil {
				t.Fatalf("session %q: %v", id, err)
			}
			defer unlock()
		}
		if _, err := l.Session(ctx, "019a0000-0000-7000-8000-000000000001"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a session was locked twice: %v", err)
		}
	})
}
