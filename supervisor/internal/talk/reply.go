package talk

import (
	"context"
	"fmt"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/program"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/timing"
)

// turnSoFar is how a turn has gone so far.
type turnSoFar struct {
	reply, failure string
	// over is true once another turn has begun.
	over bool
}

func (a *turnSoFar) follow(events []program.Event) {
	for _, e := range events {
		a.over = a.over || e.Kind == program.Prompted && e.NewTurn
		switch {
		case a.over:
		case e.Kind == program.Replied:
			a.reply, a.failure = e.Text, ""
		case e.Kind == program.Failed:
			a.failure = e.Text
		}
	}
}

// awaitReply follows the turn that the prompt began, to its end.
func (d *delivery) awaitReply(ctx context.Context) (string, error) {
	if err := d.awaitPending(ctx); err != nil {
		return "", err
	}
	var got turnSoFar
	got.follow(d.events[1:])
	if err := d.followTurn(ctx, &got); err != nil {
		return "", core.TimedOut(err, "%s took the prompt, and has not replied yet; follow it with %s",
			d.name, advice.CA("wait", d.name))
	}
	// If another turn has begun, the latest result is not the one that is returned.
	if turn := d.live.Home.Sessions().LastTurn(d.session, false); !got.over && !turn.Time.After(d.live.Activity.Last) {
		d.MarkShown(d.name, turn)
	}
	if got.failure != "" {
		return "", fmt.Errorf("%s took the prompt, but %s", d.name, got.failure)
	}
	return got.reply, nil
}

func (d *delivery) followTurn(ctx context.Context, got *turnSoFar) error {
	// A title can be so far behind that it has yet to tell of a short turn's start.
	var titleIsDue time.Time
	if d.live.Home.TellsInTitle {
		titleIsDue = d.Clock.Now().Add(timing.Lag.Limit / 2)
	}
	var captured time.Time
	told := ""
	return d.Clock.Until(ctx, timing.Reply, func() (bool, error) {
		alive := d.live.Inner().Alive()
		got.follow(d.live.Poll(d.Clock.Now()))
		// The screen has the last word on the end, and shows dialogs that no record does.
		if !d.live.Activity.Turn || d.Clock.Since(captured) > time.Second {
			events, err := d.Refresh(ctx, d.live)
			got.follow(events)
			captured = d.Clock.Now()
			if d.live.Screen.Busy != program.NotBusy {
				titleIsDue = time.Time{}
			}
			if err == nil && captured.After(titleIsDue) && d.turnIsOver(got) {
				return true, nil
			}
		}
		switch v := d.live.Verdict; {
		case got.over:
		case !alive:
			return false, fmt.Errorf("%s took the prompt, but its %s ended before it replied", d.name, d.live.Home.Name)
		case d.live.Shown.Settled() && d.live.Shown.Session != d.session:
			return false, fmt.Errorf("%s took the prompt, but was switched to another session before it replied", d.name)
		case v.State == api.Waiting && v.Reason != told:
			d.User.Say("%s is waiting for you (%s); see %s", d.name, v.Reason, advice.CA("answer", d.name))
		}
		told = d.live.Verdict.Reason
		return got.over, nil
	})
}

// awaitPending waits until the program takes up a prompt that it has been holding.
func (d *delivery) awaitPending(ctx context.Context) error {
	if !d.pending {
		return nil
	}
	lastHeld := d.Clock.Now()
	err := d.Clock.Until(ctx, timing.Lines, func() (bool, error) {
		events := d.look(ctx)
		switch i := d.findPrompt(events, false); {
		case i >= 0:
			d.events, d.pending = events[i:], false
		case d.live.Verdict.InTurn() && d.live.Inner().Alive():
			lastHeld = d.Clock.Now()
		case d.Clock.Since(lastHeld) > timing.Lag.Limit:
			return false, fmt.Errorf("%s's turn ended without taking up the prompt; send it again", d.name)
		}
		return !d.pending, nil
	})
	return core.TimedOut(err, "%s holds the prompt for its next step; follow it with %s",
		d.name, advice.CA("log", "-f", d.name))
}

// turnIsOver checks the verdict against the records once more, since they lag
// behind the screen.
func (d *delivery) turnIsOver(got *turnSoFar) bool {
	if d.live.Shown.Session != d.session || d.live.Verdict.InTurn() {
		return false
	}
	got.follow(d.live.Poll(d.Clock.Now()))
	d.live.Judge(d.Clock.Now())
	return !d.live.Verdict.InTurn()
}
