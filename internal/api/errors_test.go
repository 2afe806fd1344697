package api

import (
	"errors"
	"fmt"
	"testing"
)

func TestCodeOf(t *testing.T) {
	busy, held, plain := &BusyError{}, Errorf(ExitHeld, "held"), errors.New("plain")
	for name, c := range map[string]struct {
		err  error
		want Code
	}{
		"none":                {nil, 0},
		"plain":               {plain, ExitFailed},
		"wrapped":             {fmt.Errorf("because: %w", held), ExitHeld},
		"all busy":            {errors.Join(busy, busy), ExitBusy},
		"busy, then a plain":  {errors.Join(busy, plain), ExitFailed},
		"busy, then held":     {errors.Join(busy, held), ExitHeld},
		"a code over the lot": {WithCode(ExitBusy, errors.Join(busy, plain)), ExitBusy},
	} {
		if got := CodeOf(c.err); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
