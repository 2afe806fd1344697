package doctor

import (
	"context"
	"errors"
	"testing"

	"ca/internal/api"
	"ca/supervisor/internal/diagnose"
)

func TestAFixThatCannotGetTheLock(t *testing.T) {
	for err, want := range map[error]api.Resolution{context.DeadlineExceeded: api.Deferred, errors.New("read-only"): api.Failed} {
		reported := api.Finding{Outcome: api.Reported}
		found := giveUp([]diagnose.Finding{{Finding: reported, Fix: diagnose.Fix{Op: diagnose.SetPin}}, {Finding: reported}}, err)
		if found[0].Outcome != want || found[1].Outcome != api.Reported {
			t.Errorf("%v: got %+v", err, found)
		}
	}
}
