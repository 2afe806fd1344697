package launch

import (
	"context"
	"fmt"
	"os/exec"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/hooks"
	"ca/tmux"
)

// Attach shows a running agent. From a pane of the fleet's own tmux server it
// switches the client there and returns nil. From anywhere else it returns the
// command to run on the terminal. up is the outcome of the launch before it.
func (l *Launcher) Attach(ctx context.Context, up api.Outcome) (*exec.Cmd, error) {
	a, err := l.Glance(ctx, up.Name)
	if err != nil {
		return nil, err
	}
	pane, running := a.Pane()
	if !running {
		return nil, advice.Errorf("%s is %s, so there is nothing to attach to; see %s",
			a.Name, a.Describe(), advice.CA("status", a.Name))
	}
	env := l.Env()
	socket, _ := fleet.ServerIn(env)
	inside := files.Same(socket, l.Tmux.Socket)
	if !inside {
		if installed, err := l.Tmux.Version(ctx); err == nil && tmux.CannotAttach(installed, pane.Version) {
			f := diagnose.TmuxVersions(installed, pane.Version)[0]
			return nil, fmt.Errorf("%s is running, but %s; %s", a.Name, f.Evidence, f.Action)
		}
	}
	if len(l.Config.Hooks(a.Name, string(hooks.OnAttach))) > 0 {
		event := hooks.Event{Name: hooks.OnAttach, Agent: a.Name, Session: a.Session(), Workspace: a.Workspace, Reason: up.Result}
		hookEnv := configs.Relocated(l.Config.EnvFor(l.Settings(a), fleet.Unmarked(env)), l.Config.Locators())
		if child, err := hooks.Fire(l.Self, hookEnv, event); err != nil {
			l.User.Say("%s could not run: %v", hooks.OnAttach, err)
		} else {
			go func() { _, _ = child.Wait() }()
		}
	}
	l.MarkShown(a.Name, a.LastTurn(false))
	if inside {
		return nil, l.Tmux.Switch(ctx, pane, env.Only("TMUX", "TMUX_PANE"))
	}
	return l.Tmux.Attach(pane), nil
}
