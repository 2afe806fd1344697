package supervisor

import (
	"context"
	"fmt"
	"time"

	"ca/internal/api"
	"ca/internal/program"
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
	// A title can be so far behind that it has yet to tell of a short turn's start.
	var titleIsDue time.Time
	if d.live.Home.Traits().TellsInTitle {
		titleIsDue = time.Now().Add(recordLag / 2)
	}
	for told, nextCapture := "", time.Now(); !got.over; {
		alive := d.live.Inner().Alive()
		got.follow(d.live.Poll(time.Now()))
		// The screen has the last word on the end, and shows dialogs that no record does.
		if a := d.live.Activity; !a.Turn || time.Now().After(nextCapture) {
			events, err := d.live.Refresh(ctx, d.fleet.Tmux)
			got.follow(events)
			nextCapture = time.Now().Add(time.Second)
			if d.live.Screen.Busy != program.NotBusy {
				titleIsDue = time.Time{}
			}
			if err == nil && time.Now().After(titleIsDue) && d.turnIsOver(&got) {
				break
			}
		}
		if !alive {
			return "", fmt.Errorf("%s took the prompt, but its %s ended before it replied", d.name, d.live.Home.Name())
		}
		if d.live.Shown.Settled() && d.live.Shown.Session != d.session {
			return "", fmt.Errorf("%s took the prompt, but was switched to another session before it replied", d.name)
		}
		if v := d.live.Verdict; v.State == api.Waiting && v.Reason != told {
			d.say("%s is waiting for you (%s); see `ca answer %[1]s`", d.name, v.Reason)
		}
		told = d.live.Verdict.Reason
		if err := sleep(ctx, pace(d.live.Activity.Last, 2*glance)); err != nil {
			return "", timedOut(err, "%s took the prompt, and has not replied yet; follow it with `ca wait %[1]s`", d.name)
		}
	}
	// If another turn has begun, the latest result is not the one that is returned.
	if turn := d.live.Home.Sessions().LastTurn(d.session, false); !got.over && !turn.Time.After(d.live.Activity.Last) {
		d.markRead(d.name, turn)
	}
	if got.failure != "" {
		return "", fmt.Errorf("%s took the prompt, but %s", d.name, got.failure)
	}
	return got.reply, nil
}

// awaitPending waits until the program takes up a prompt that it has been holding.
func (d *delivery) awaitPending(ctx context.Context) error {
	for lastHeld := time.Now(); d.pending; {
		events := d.refresh(ctx)
		if i := d.findPrompt(events, false); i >= 0 {
			d.events, d.pending = events[i:], false
			break
		}
		if d.live.Verdict.InTurn() && d.live.Inner().Alive() {
			lastHeld = time.Now()
		}
		if time.Since(lastHeld) > recordLag {
			return fmt.Errorf("%s's turn ended without taking up the prompt; send it again", d.name)
		}
		if err := sleep(ctx, 4*glance); err != nil {
			return timedOut(err, "%s holds the prompt for its next step; follow it with `ca log -f %[1]s`", d.name)
		}
	}
	return nil
}

// turnIsOver checks the verdict against the records once more, since they lag
// behind the screen.
func (d *delivery) turnIsOver(got *turnSoFar) bool {
	if d.live.Shown.Session != d.session || d.live.Verdict.InTurn() {
		return false
	}
	got.follow(d.live.Poll(time.Now()))
	d.live.Judge(time.Now())
	return !d.live.Verdict.InTurn()
}
