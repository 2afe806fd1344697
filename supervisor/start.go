package supervisor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"ca/internal/environ"
	"ca/internal/fault"
	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/host"
	"ca/tmux"
)

// startLimit is how long a start may take. A very large session is slow.
const startLimit = 2 * time.Minute

// start carries out a plan, and returns the agent once it is ready or at a
// dialog. The host pins the session, so a failed start leaves the pin alone.
func (s *Supervisor) start(ctx context.Context, a *fleet.Agent, p plan) (*fleet.Agent, error) {
	unlockSession, err := s.fleet.State.LockSession(ctx, p.session)
	if err != nil {
		return nil, err
	}
	defer unlockSession()
	unlockSlot, err := s.fleet.State.LockStart(ctx)
	if err != nil {
		return nil, err
	}
	defer unlockSlot()
	if err := s.checkFree(ctx, a, p.session); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(a.Workspace, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make %s's workspace: %w", a.Name, err)
	}
	p.record.Real = files.Real(a.Workspace)
	if err := s.saveRecord(a, p.record); err != nil {
		return nil, err
	}
	s.rememberFleet(fingerprint(p.record.Bin))
	s.keychain.Do(s.unlockKeychain)
	pipe, withdraw, err := host.Offer(host.Spec{
		Agent: a.Name, Dir: a.Workspace, Bin: p.record.Bin, Session: p.session, Why: p.why, Prompt: p.prompt,
		Flags: copilot.ParseFlags(p.record.ConfigFlags).Plus(copilot.ParseFlags(p.record.Flags)).Args(),
		Env:   host.NewEnv(p.env), Locators: s.fleet.Config.Locators(),
		CopilotHome: string(s.fleet.Home), StateDir: string(s.fleet.State),
		Self: s.self, Tmux: s.fleet.Tmux.Bin, Socket: s.fleet.Tmux.Socket,
	})
	if err != nil {
		return nil, err
	}
	defer withdraw()
	// Once tmux has been asked, the host must get its spec even after Ctrl+C.
	pane, err := s.place(context.WithoutCancel(ctx), a.Name, p.pane, tmux.Spawn{Name: a.Name, Dir: a.Workspace, Argv: []string{s.self, fleet.HostMode, a.Name, pipe}})
	if err != nil {
		return nil, err
	}
	return s.await(ctx, a.Name, pane)
}

// checkFree fails if a process other than the agent's own Copilots has the
// session open. One whose terminal has just gone is given time to exit.
func (s *Supervisor) checkFree(ctx context.Context, a *fleet.Agent, session string) error {
	own := a.Copilots()
	for deadline := time.Now().Add(5 * time.Second); ; {
		holders, err := fleet.HoldersOf(s.fleet.Home, session, filepath.Base(s.fleet.Config.Agent(a.Name).Bin))
		holders = slices.DeleteFunc(holders, func(h fleet.Holder) bool { return slices.Contains(own, h.ID) })
		if err != nil || len(holders) == 0 {
			return err
		}
		h := holders[0]
		if !h.Detached || time.Now().After(deadline) {
			next := "close it there"
			if h.Detached {
				next = "its terminal is gone, so end it with `ca doctor --fix " + a.Name + "`"
			}
			return fault.New(fault.Held, "session %s is open in %s: %s\n%s, or give %s a fresh session with `ca new %[5]s`", session, h, h.Evidence, next, a.Name)
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

// place runs the host where it disturbs nothing: in the pane given if only an
// idle shell or a spent host is there, else in a new window or tmux session.
func (s *Supervisor) place(ctx context.Context, name string, reuse tmux.Pane, spawn tmux.Spawn) (tmux.Pane, error) {
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: []string{name}})
	if err != nil {
		return tmux.Pane{}, err
	}
	a := &snap.Agents[0]
	switch {
	case a.Blind != nil:
		return tmux.Pane{}, a.Blind
	case a.Live != nil:
		return tmux.Pane{}, fmt.Errorf("a Copilot has just appeared in %s's pane %s, so no other was started", name, a.Live.Pane.ID)
	case a.Host != nil:
		return s.fleet.Tmux.Respawn(ctx, a.HostPane.ID, spawn)
	}
	for _, pane := range snap.Panes {
		if pane.ID == reuse.ID && pane.PID == reuse.PID && vacant(pane, snap.Table) || pane.Dead && pane.PID == a.Run.Host.PID {
			return s.fleet.Tmux.Respawn(ctx, pane.ID, spawn)
		}
	}
	if len(a.Panes) > 0 {
		return s.fleet.Tmux.NewWindow(ctx, a.Panes[0].SessionID, spawn)
	}
	return s.fleet.Tmux.NewSession(ctx, spawn)
}

// vacant reports whether a pane holds nothing but a shell at its prompt.
func vacant(pane tmux.Pane, table *proc.Table) bool {
	shell, alive := table.Get(pane.PID)
	if pane.Dead || !alive {
		return pane.Dead
	}
	return fleet.IsShell(proc.Argv(shell.PID)) && !slices.ContainsFunc(table.All(), func(p proc.Process) bool {
		return p.PID != shell.PID && (p.TTY == shell.TTY || p.Parent == shell.PID && p.Session == shell.Session)
	})
}

// await follows the host's run file. It also looks for itself now and then, in
// case the host cannot write that file, and believes two looks in a row: a
// failure can still follow Copilot's first frame.
func (s *Supervisor) await(ctx context.Context, name string, pane tmux.Pane) (*fleet.Agent, error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	h, _ := proc.Lookup(pane.PID)
	for nextLook, seenUp := time.Now().Add(5*time.Second), false; ; {
		alive, run := h.Alive(), s.fleet.State.Run(name)
		if run.Host.PID != pane.PID {
			run = state.Run{}
		}
		switch {
		case run.Error != "":
			if run.Phase == state.Failed {
				proc.Wait([]proc.ID{h.ID}, time.Second)
			}
			return nil, fmt.Errorf("%s did not start. %s\nits pin is unchanged; `ca doctor %[1]s` checks the session for damage", name, render.Lines(run.Error))
		case !alive || run.Phase == state.Exited || run.Phase == state.Stopped:
			return nil, fmt.Errorf("%s did not start: its pane closed first; `ca events %[1]s` may say why", name)
		case run.Phase == state.Running || time.Now().After(nextLook):
			a, err := s.fleet.Look(ctx, name, false)
			live := err == nil && a.Live != nil
			up := live && a.State != fleet.Starting
			switch {
			case run.Phase == state.Running && (up || live && time.Since(run.At) > 3*time.Second):
				return a, nil
			case up && seenUp && pinIsOff(a, s.fleet.Home):
				return a, s.setPin(a, a.Session(), a.Live.Shown.Evidence)
			case up && seenUp:
				return a, nil
			}
			nextLook, seenUp = time.Now().Add(2*time.Second), up
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return nil, timedOut(err, "%s is not ready after %s, and was left starting; look at its pane with `tmux attach -t =%[1]s`", name, startLimit)
		}
	}
}

// rememberFleet notes the tmux server, and a Copilot found new enough. Losing
// either only costs a repeated check.
func (s *Supervisor) rememberFleet(checked string) {
	const keep = 8
	f := s.fleet.State.Fleet()
	known := checked == "" || slices.Contains(f.Checked, checked)
	if !known {
		f.Checked = append(f.Checked[max(len(f.Checked)-keep, 0):], checked)
	}
	if !known || f.Socket != s.fleet.Tmux.Socket {
		f.Socket = s.fleet.Tmux.Socket
		_ = s.fleet.State.SaveFleet(f)
	}
}

// unlockKeychain lets Copilot read its token over SSH on a Mac.
func (s *Supervisor) unlockKeychain() {
	env := environ.List(s.fleet.Config.Environ())
	keychain := filepath.Join(s.fleet.Config.Home, "Library/Keychains/login.keychain-db")
	security, found := files.Executable("security", env.Get("PATH"))
	if !found || !files.Exists(keychain) {
		return
	}
	limit := 5 * time.Second
	if s.user.Ask != nil {
		limit = 5 * time.Minute
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, security, "unlock-keychain", keychain)
	if cmd.Env = env; s.user.Ask != nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	} else {
		// With no terminal of its own it cannot wait for a password.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
	if err := cmd.Run(); err != nil {
		s.say("could not unlock the login keychain (%v); Copilot may ask you to sign in", err)
	}
}
