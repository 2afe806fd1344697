package supervisor

import (
	"context"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
)

// justMigrated is how long after a migration its folders may be trusted by a resume.
const justMigrated = 24 * time.Hour

// trustIfMigrated answers a request for folder trust, if the folder is one that a
// migration has just moved the agent to. The caller has the lock, and gets the agent
// as it is afterwards.
func (s *Supervisor) trustIfMigrated(ctx context.Context, name string) (*fleet.Agent, error) {
	a, err := s.lookAtRequest(ctx, name)
	if err != nil {
		return nil, err
	}
	request, asks := a.Request()
	if !asks || request.Kind != api.DialogTrust {
		return a, nil
	}
	if !request.Answerable || request.Yes == 0 || !asksOfArrival(a, request.Folder, time.Now()) || s.isOwnDoing(a) {
		s.say("%s asks about a folder that it was not just migrated to, so that is left to you: see `ca answer %[1]s`", name)
		return a, nil
	}
	if err := s.checkMayGrant("trust a folder"); err != nil {
		return nil, err
	}
	r := &answering{name: name, request: request, response: program.Response{Choices: []int{request.Yes}}}
	if err := s.giveAnswer(context.WithoutCancel(ctx), a, r); err != nil {
		return nil, err
	}
	s.say("%s: trusted %s, by answering %q", name, a.Cwd(), request.Words(r.response))
	if a, err = s.look(ctx, name); err != nil {
		return nil, err
	}
	return s.waitWhileStarting(ctx, a)
}

// asksOfArrival reports whether a folder, as a Request has it, is the one that the
// agent works in, and lies in one that it has just been migrated to.
func asksOfArrival(a *fleet.Agent, folder string, now time.Time) bool {
	cwd := files.Real(a.Cwd())
	if !justArrived(a, now) || strings.Join(strings.Fields(cwd), "") != folder {
		return false
	}
	return slices.ContainsFunc(a.Record.Arrival.Dirs, func(dir string) bool {
		_, inside := files.Under(dir, cwd)
		return inside
	})
}

func justArrived(a *fleet.Agent, now time.Time) bool {
	return a.Record.Arrival != nil && now.Sub(a.Record.Arrival.At).Abs() <= justMigrated
}
