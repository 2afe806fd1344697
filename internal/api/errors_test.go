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

func TestQuestionNamesAllThatItWouldAccept(t *testing.T) {
	busy := BusyError{Agent: "alpha", Verb: "Stop", Blockers: Blockers{
		{Kind: Subagent, ID: "1"}, {Kind: Subagent, ID: "2"}, {Kind: Subagent, Session: "b"},
		{Kind: Draft, Detail: InBox}, {Kind: Draft, Detail: Stashed},
	}}
	const want = "alpha is busy: a subagent is working, and its other open session b is working, " +
		"and a draft is in the input box, and a draft is stashed. Stop it anyway?"
	if got := busy.Question(); got != want {
		t.Errorf("got %q", got)
	}
}
