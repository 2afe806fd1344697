package poll

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestUntil(t *testing.T) {
	const s = time.Second
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		wait             Wait
		context, doneAt  time.Duration
		fails, wantError error
		wantTook         time.Duration
	}{
		"done at once":            {wait: Wait{Limit: 9 * s, Every: s}},
		"done later":              {wait: Wait{Limit: 9 * s, Every: s}, doneAt: 3 * s, wantTook: 3 * s},
		"done just at the limit":  {wait: Wait{Limit: 5 * s, Every: 3 * s}, doneAt: 5 * s, wantTook: 5 * s},
		"a pause past the limit":  {wait: Wait{Limit: 5 * s, Every: time.Hour}, doneAt: Forever, wantError: context.DeadlineExceeded, wantTook: 5 * s},
		"one look":                {wait: Wait{Every: s}, doneAt: s, wantError: context.DeadlineExceeded},
		"the context ends sooner": {wait: Wait{Limit: Forever, Every: 3 * s}, context: 4 * s, doneAt: Forever, wantError: context.DeadlineExceeded, wantTook: 4 * s},
		"the look fails":          {wait: Wait{Limit: Forever, Every: s}, doneAt: Forever, fails: broken, wantError: broken},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, began := t.Context(), time.Now()
			if c.context > 0 {
				limited, cancel := context.WithTimeout(ctx, c.context)
				defer cancel()
				ctx = limited
			}
			err := Until(ctx, System, c.wait, func() (bool, error) { return time.Since(began) >= c.doneAt, c.fails })
			if took := time.Since(began); !errors.Is(err, c.wantError) || took != c.wantTook {
				t.Errorf("%s: got %v after %s, want %v after %s", name, err, took, c.wantError, c.wantTook)
			}
		})
	}
}

func TestThePauseGrowsToItsSlowest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pauses []time.Duration
		last := time.Now()
		Soon(System, Wait{Limit: time.Hour, Every: time.Millisecond, Slowest: time.Second}, func() bool {
			pauses, last = append(pauses, time.Since(last)), time.Now()
			return false
		})
		if first, late := pauses[1], pauses[len(pauses)-2]; first != time.Millisecond || late != time.Second {
			t.Errorf("the first pause was %s, and a late one %s", first, late)
		}
	})
}
