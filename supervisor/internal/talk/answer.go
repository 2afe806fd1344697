package talk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
)

// Request returns what an agent is asking, or nil.
func (t *Talk) Request(ctx context.Context, name string) (*api.Request, error) {
	a, err := t.lookAtRequest(ctx, name)
	if err != nil {
		return nil, err
	}
	if request, asks := a.Request(); asks {
		return &request.Request, nil
	}
	return nil, nil
}

// lookAtRequest looks, and gives the screen and the records a moment to agree.
func (t *Talk) lookAtRequest(ctx context.Context, name string) (*fleet.Agent, error) {
	a, err := t.Look(ctx, name)
	if err != nil {
		return nil, err
	}
	isClear := func() bool {
		request, asks := a.Request()
		return a.State != api.Waiting || asks && !request.Unlogged
	}
	_ = t.Clock.Until(ctx, timing.Lag, func() (bool, error) {
		if !isClear() {
			_, _ = t.Refresh(ctx, a.Live)
			a.Judge(t.Clock.Now())
		}
		return isClear(), nil
	})
	return a, ctx.Err()
}

// Answer gives an agent's request an answer, once. It presses a key only while it
// sees that very request, and succeeds only when the request has closed.
func (t *Talk) Answer(ctx context.Context, name string, answer api.Answer) (api.Answered, error) {
	began := t.Clock.Now()
	if err := checkAnswer(answer); err != nil {
		return api.Answered{}, api.WithCode(api.ExitUsage, err)
	}
	a, err := t.lookAtRequest(ctx, name)
	if err != nil {
		return api.Answered{}, err
	}
	if t.Caller.IsOwnDoing(a) {
		return api.Answered{}, api.Errorf(api.ExitUsage, "%s cannot answer its own request; that is for its user", name)
	}
	request, err := requestFor(a, answer.Request)
	if err != nil {
		return api.Answered{}, err
	}
	r := &answering{request: request}
	if answer.Request == "" {
		r.unnamedAt = began
	}
	r.response, err = request.Resolve(answer)
	if err != nil {
		return api.Answered{}, api.Errorf(api.ExitUsage, "nothing was answered: %w; see %s",
			err, advice.CA("answer", name))
	}
	if request.Kind != api.DialogQuestion && !request.Refuses(r.response) {
		if err := t.Caller.CheckMayGrant("grant what " + name + " asks, only refuse it"); err != nil {
			return api.Answered{}, err
		}
	}
	err = t.WithAgent(ctx, name, func(a *fleet.Agent) error { return t.giveAnswer(context.WithoutCancel(ctx), a, r) })
	if err != nil {
		return api.Answered{}, err
	}
	answered := api.Answered{Name: name, Request: request.Request, Answer: request.Words(r.response)}
	answered.Next, _ = t.Request(ctx, name)
	return answered, nil
}

func checkAnswer(answer api.Answer) error {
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
		return request, advice.Errorf("nothing was answered: %s's dialog (%s) is not one that ca can be sure of; attach with %s",
			a.Name, request.Kind, advice.Attach(a.Name))
	}
	return request, nil
}

func errNoLonger(name, id string) error {
	return advice.Errorf("nothing was answered: request %.40s is no longer on %s's screen; see %s",
		id, name, advice.CA("answer", name))
}

// TrustIfMigrated answers a request for folder trust, if the folder is one that a
// migration has just moved the agent to. The caller has the lock, and gets the agent
// as it is afterwards.
func (t *Talk) TrustIfMigrated(ctx context.Context, name string) (*fleet.Agent, error) {
	a, err := t.lookAtRequest(ctx, name)
	if err != nil {
		return nil, err
	}
	request, asks := a.Request()
	if !asks || request.Kind != api.DialogTrust {
		return a, nil
	}
	mayAnswer := request.Answerable && request.Yes != 0 && !t.Caller.IsOwnDoing(a)
	if !mayAnswer || !asksOfArrival(a, request.Folder, t.Clock.Now()) {
		t.User.Say("%s asks about a folder that it was not just migrated to, so that is left to you: see %s",
			name, advice.CA("answer", name))
		return a, nil
	}
	if err := t.Caller.CheckMayGrant("trust a folder"); err != nil {
		return nil, err
	}
	r := &answering{request: request, response: program.Response{Choices: []int{request.Yes}}}
	if err := t.giveAnswer(context.WithoutCancel(ctx), a, r); err != nil {
		return nil, err
	}
	t.User.Say("%s: trusted %s, by answering %q", name, a.Cwd(), request.Words(r.response))
	a, err = t.Look(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.launcher.WaitWhileStarting(ctx, a)
}

// asksOfArrival reports whether a folder, as a Request has it, is the one that the
// agent works in, and lies in one that it has just been migrated to.
func asksOfArrival(a *fleet.Agent, folder string, now time.Time) bool {
	cwd := files.Real(a.Cwd())
	if !a.JustArrived(now) || strings.Join(strings.Fields(cwd), "") != folder {
		return false
	}
	return slices.ContainsFunc(a.Record.Arrival.Dirs, func(dir string) bool {
		_, inside := files.Under(dir, cwd)
		return inside
	})
}
