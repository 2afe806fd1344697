package talk

import (
	"context"
	"slices"
	"strings"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
)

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
