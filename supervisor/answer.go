package supervisor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// recordLag is how far a program's records may be behind its screen, or ahead of it.
const recordLag = 2 * time.Second

// Request returns what an agent is asking, or nil.
func (s *Supervisor) Request(ctx context.Context, name string) (*Request, error) {
	a, err := s.lookAtRequest(ctx, name)
	if err != nil {
		return nil, err
	}
	if request, asks := a.Request(); asks {
		return &request.Request, nil
	}
	return nil, nil
}

// lookAtRequest looks, and gives the screen and the records a moment to agree.
func (s *Supervisor) lookAtRequest(ctx context.Context, name string) (*fleet.Agent, error) {
	a, err := s.look(ctx, name)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(recordLag); a.State == api.Waiting && time.Now().Before(deadline); {
		if request, asks := a.Request(); asks && !request.Unlogged {
			break
		}
		if err := sleep(ctx, 2*glance); err != nil {
			return nil, err
		}
		_, _ = a.Live.Refresh(ctx, s.fleet.Tmux)
		a.Judge(time.Now())
	}
	return a, nil
}

// Answer gives an agent's request an answer, once. It presses a key only while it
// sees that very request, and succeeds only when the request has closed.
func (s *Supervisor) Answer(ctx context.Context, name string, answer Answer) (Answered, error) {
	began := time.Now()
	if err := checkAnswer(answer); err != nil {
		return Answered{}, api.WithCode(api.ExitUsage, err)
	}
	a, err := s.lookAtRequest(ctx, name)
	if err != nil {
		return Answered{}, err
	}
	if s.isOwnDoing(a) {
		return Answered{}, api.Errorf(api.ExitUsage, "%s cannot answer its own request; that is for its user", name)
	}
	request, err := requestFor(a, answer.Request)
	if err != nil {
		return Answered{}, err
	}
	r := &answering{name: name, request: request}
	if answer.Request == "" {
		r.unnamedAt = began
	}
	if r.response, err = request.Resolve(answer); err != nil {
		return Answered{}, api.Errorf(api.ExitUsage, "nothing was answered: %w; see `ca answer %s`", err, name)
	}
	if request.Kind != api.DialogQuestion && !request.Refuses(r.response) {
		if err := s.checkMayGrant("grant what " + name + " asks, only refuse it"); err != nil {
			return Answered{}, err
		}
	}
	err = s.withAgent(ctx, name, func(a *fleet.Agent) error { return s.giveAnswer(context.WithoutCancel(ctx), a, r) })
	if err != nil {
		return Answered{}, err
	}
	answered := Answered{Name: name, Request: request.Request, Answer: request.Words(r.response)}
	answered.Next, _ = s.Request(ctx, name)
	return answered, nil
}

func checkAnswer(answer Answer) error {
	if (strings.TrimSpace(answer.Choice) == "") == (strings.TrimSpace(answer.Text) == "") {
		return errors.New("answer with a number, yes or no, or else with text")
	}
	return api.CheckText(answer.Text)
}

// requestFor returns the agent's request, if that can be answered and has the id.
// An empty id stands for any.
func requestFor(a *fleet.Agent, id string) (program.Request, error) {
	request, asks := a.Request()
	switch {
	case id != "" && (!asks || !strings.EqualFold(request.ID, id)):
		return request, errNoLonger(a.Name, id)
	case !asks:
		return request, fmt.Errorf("nothing was answered: %s is %s, and asks nothing", a.Name, a.Describe())
	case !request.Answerable:
		return request, fmt.Errorf("nothing was answered: %s's dialog (%s) is not one that ca can be sure of; attach with `ca %[1]s`", a.Name, request.Kind)
	}
	return request, nil
}

func errNoLonger(name, id string) error {
	return fmt.Errorf("nothing was answered: request %.40s is no longer on %s's screen; see `ca answer %[2]s`", id, name)
}

// answering is one response on its way to one request.
type answering struct {
	*soleTypist
	name     string
	request  program.Request
	response program.Response
	// unnamedAt is when the command began, if it named no request.
	unnamedAt time.Time
}

// giveAnswer needs the agent's lock.
func (s *Supervisor) giveAnswer(ctx context.Context, a *fleet.Agent, r *answering) error {
	if _, err := requestFor(a, r.request.ID); err != nil {
		return err
	}
	seen := s.fleet.State.Seen(a.Name)
	err := s.typeAlone(ctx, a, func(t *soleTypist) error {
		r.soleTypist = t
		now, err := r.current()
		switch {
		case err != nil:
			return err
		case !r.unnamedAt.IsZero() && policy.MayMeanEarlier(r.unnamedAt, now.Follows, seen.Answered):
			return fmt.Errorf("nothing was answered: %s's request has only just replaced another, which someone else answered; see `ca answer %[1]s`", a.Name)
		case now.Cursor.Typed != "" && !now.Cursor.Preset:
			return api.Errorf(api.ExitBusy, "nothing was answered: someone has begun to type an answer to %s; attach with `ca %[1]s`", a.Name)
		}
		return r.enter(ctx, now)
	})
	if err != nil {
		return err
	}
	// A hook's answer is no part of a sequence that a person or a script is giving.
	if !s.inHook() {
		seen = s.fleet.State.Seen(a.Name)
		seen.Answered = time.Now()
		s.warn(s.fleet.State.SaveSeen(a.Name, seen))
	}
	r.look(ctx)
	a.Judge(time.Now())
	s.markCutShort(a)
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
			return fmt.Errorf("nothing was answered: %w; attach with `ca %s`", err, r.name)
		}
		if move.Final {
			return r.submit(ctx, move)
		}
		if err := r.make(ctx, move); err != nil {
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
		if !r.sees(ctx, echoLimit, tookEffect) {
			break
		}
	}
	return fmt.Errorf("the answer was not submitted: %s's dialog did not follow the keys; look with `ca %[1]s`", r.name)
}

// overflows reports whether the pasted text has pushed the dialog's frame off screen,
// as it does in 1.0.63. The records have had the time to tell of any other dialog.
func (r *answering) overflows() bool {
	activity := r.live.Activity
	return r.response.Pasted && !r.live.Screen.Recognised() && activity.DialogID == r.request.Record && time.Since(r.pressed) > recordLag/2
}

func (r *answering) make(ctx context.Context, move program.Move) error {
	if err := r.press(ctx, move.Text, strings.Fields(move.Key)...); err != nil {
		return fmt.Errorf("answering %s failed: %w; look with `ca answer %[1]s`", r.name, err)
	}
	return nil
}

// submit presses the last key, and never a second time.
func (r *answering) submit(ctx context.Context, move program.Move) error {
	entry := journal.Entry{Agent: r.name, Kind: journal.Answer, Session: r.live.Shown.Session, PID: r.live.Inner().PID}
	entry.Evidence = fmt.Sprintf("%s %s: %s", r.request.Kind, r.request.ID, r.summary())
	r.fleet.Journal.Add(entry)
	err := r.make(ctx, move)
	if err == nil {
		err = r.confirm(ctx)
	}
	if err != nil {
		entry.Evidence = err.Error()
		r.fleet.Journal.Add(entry)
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
	closed := r.sees(ctx, echoLimit, func() bool {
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
		return fmt.Errorf("the key was pressed, but %s has not taken the answer; look with `ca answer %[1]s` before you answer again", r.name)
	case decision == program.Granted && refuses, decision == program.Refused && !refuses:
		return fmt.Errorf("%s recorded the opposite answer, which came from elsewhere; see `ca log %[1]s --tools`", r.name)
	}
	return nil
}
