package talk

import (
	"context"
	"fmt"
	"strings"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/timing"
)

// answering is one response on its way to one request.
type answering struct {
	*typist
	request  program.Request
	response program.Response
	// unnamedAt is when the command began, if it named no request.
	unnamedAt time.Time
}

// giveAnswer needs the agent's lock.
func (t *Talk) giveAnswer(ctx context.Context, a *fleet.Agent, r *answering) error {
	if _, err := requestFor(a, r.request.ID); err != nil {
		return err
	}
	seen := t.State.Seen(a.Name)
	err := t.typeAlone(ctx, a, func(ty *typist) error {
		r.typist = ty
		now, err := r.current()
		switch {
		case err != nil:
			return err
		case !r.unnamedAt.IsZero() && policy.MayMeanEarlier(r.unnamedAt, now.Follows, seen.Answered):
			return advice.Errorf("nothing was answered: %s's request has only just replaced another, which someone else answered; see %s",
				a.Name, advice.CA("answer", a.Name))
		case now.Cursor.Typed != "" && !now.Cursor.Preset:
			return api.Errorf(api.ExitBusy, "nothing was answered: someone has begun to type an answer to %s; attach with %s",
				a.Name, advice.Attach(a.Name))
		}
		return r.enter(ctx, now)
	})
	if err != nil {
		return err
	}
	// A hook's answer is no part of a sequence that a person or a script is giving.
	if !t.Caller.InHook() {
		seen = t.State.Seen(a.Name)
		seen.Answered = t.Clock.Now()
		t.User.Warn(t.State.SaveSeen(a.Name, seen))
	}
	r.look(ctx)
	a.Judge(t.Clock.Now())
	t.MarkCutShort(a)
	return nil
}

// current returns the request as it stands, if it is still the one on screen.
func (r *answering) current() (program.Request, error) {
	now, asks := r.live.Request()
	if !asks || now.ID != r.request.ID {
		return now, errNoLonger(r.name, r.request.ID)
	}
	return now, nil
}

// enter makes one move at a time, and sees the effect of each before the next.
func (r *answering) enter(ctx context.Context, now program.Request) error {
	const maxMoves = 200
	for range maxMoves {
		move, err := r.live.Home.Toward(now, r.response)
		if err != nil {
			return advice.Errorf("nothing was answered: %w; attach with %s", err, advice.Attach(r.name))
		}
		if move.Final {
			return r.submit(ctx, move)
		}
		if err := r.take(ctx, move); err != nil {
			return err
		}
		before := now.Cursor
		r.response.Pasted = r.response.Pasted || move.Text != ""
		tookEffect := func() bool {
			after, err := r.current()
			if err == nil {
				now = after
			}
			return now.Cursor != before || r.overflows()
		}
		if !r.sees(ctx, timing.Echo, tookEffect) {
			break
		}
	}
	return advice.Errorf("the answer was not submitted: %s's dialog did not follow the keys; look with %s",
		r.name, advice.Attach(r.name))
}

// overflows reports whether the pasted text has pushed the dialog's frame off screen,
// as it does in 1.0.63. The records have had the time to tell of any other dialog.
func (r *answering) overflows() bool {
	isStillOpen := r.live.Activity.DialogID == r.request.Record && r.Clock.Since(r.pressed) > timing.Lag.Limit/2
	return r.response.Pasted && !r.live.Screen.Recognised() && isStillOpen
}

func (r *answering) take(ctx context.Context, move program.Move) error {
	if err := r.press(ctx, move.Text, strings.Fields(move.Key)...); err != nil {
		return advice.Errorf("answering %s failed: %w; look with %s", r.name, err, advice.CA("answer", r.name))
	}
	return nil
}

// submit presses the last key, and never a second time.
func (r *answering) submit(ctx context.Context, move program.Move) error {
	entry := journal.Entry{Agent: r.name, Kind: journal.Answer, Session: r.live.Shown.Session, PID: r.live.Inner().PID}
	entry.Evidence = fmt.Sprintf("%s %s: %s", r.request.Kind, r.request.ID, r.summary())
	r.Journal.Add(entry)
	err := r.take(ctx, move)
	if err == nil {
		err = r.confirm(ctx)
	}
	if err != nil {
		entry.Evidence = err.Error()
		r.Journal.Add(entry)
	}
	return err
}

// summary leaves out the words of the conversation, which the journal does not hold.
func (r *answering) summary() string {
	what := "text"
	if choices := r.response.Choices; len(choices) > 0 {
		what = "choice " + strings.Trim(fmt.Sprint(choices), "[]")
	}
	switch {
	case r.request.Refuses(r.response):
		return "refused"
	case r.request.Kind == api.DialogQuestion:
		return what
	}
	return "granted with " + what
}

// confirm waits for the records to close the request. Where they cannot, as for
// folder trust or one field of a form, the screen has to move on.
func (r *answering) confirm(ctx context.Context) error {
	decision := program.Undecided
	closed := r.sees(ctx, timing.Echo, func() bool {
		next, asks := r.live.Request()
		if asks && next.ID == r.request.ID {
			return false
		}
		if r.request.Record == "" {
			return r.live.Screen.Recognised() || !r.live.Inner().Alive()
		}
		decision = r.live.Decision(r.request)
		return decision != program.Undecided || asks && next.Record == r.request.Record
	})
	refuses := r.request.Refuses(r.response)
	switch {
	case !closed:
		return advice.Errorf("the key was pressed, but %s has not taken the answer; look with %s before you answer again",
			r.name, advice.CA("answer", r.name))
	case decision == program.Granted && refuses, decision == program.Refused && !refuses:
		return advice.Errorf("%s recorded the opposite answer, which came from elsewhere; see %s",
			r.name, advice.CA("log", r.name, "--tools"))
	}
	return nil
}
