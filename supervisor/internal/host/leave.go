package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"ca/configs"
	"ca/internal/environ"
	"ca/internal/poll"
	"ca/internal/proc"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/tmux"
)

// The ways in which a host gives up its pane.

const holdLimit = 3 * time.Minute

// onceUnlocked returns an event of the kind when no command has the agent's lock,
// unless a request comes first. Whoever asks for a hold has that lock until there is a
// successor, so a free lock means that they have died or failed.
func (h *host) onceUnlocked(kind eventKind) event {
	for deadline := time.Now().Add(holdLimit); time.Now().Before(deadline); {
		ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
		unlock, err := state.Locks{Dir: h.store, Clock: poll.System}.Agent(ctx, h.Agent)
		cancel()
		if err != nil {
			if e, isAsked := h.wait(200 * time.Millisecond); isAsked {
				return e
			}
			continue
		}
		defer unlock()
		// A stop may have come with the lock that was just let go of.
		if e, isAsked := h.wait(10 * time.Millisecond); isAsked {
			return e
		}
		h.setPhase(state.Starting, "")
		return event{kind: kind}
	}
	return event{kind: timeUp}
}

// leave ends the host, in one of the final phases.
func (h *host) leave(last phase) error {
	switch last {
	case exited:
		h.term.say("ca: %s has exited; `ca %s` brings it back", h.home.Name, h.Agent)
	case gaveUp:
		h.term.say("ca: not starting %s again: %s\nca: see `ca doctor %s`, then `ca %[3]s`", h.home.Name, h.file.Error, h.Agent)
	default:
		if h.hungUp {
			h.swallow("leaving a follower", h.leaveFollower())
		}
		return nil
	}
	proc.AdoptOrphans(false)
	h.swallow("going to the workspace", os.Chdir(h.Dir))
	// tmux sets SHELL to the one that the user's other panes get.
	for _, shell := range []string{os.Getenv("SHELL"), "/bin/sh"} {
		h.swallow("running a shell", syscall.Exec(shell, []string{"-" + filepath.Base(shell)}, h.env))
	}
	return errors.New("cannot run a shell; check tmux's default-shell")
}

// leaveFollower is for a pane that a script has taken with `tmux respawn-pane`.
// Unless something notes what runs there now, a reboot would undo the swap.
func (h *host) leaveFollower() error {
	panes, err := h.tmux.Panes(context.Background())
	if !slices.ContainsFunc(panes, func(p tmux.Pane) bool { return p.ID == h.pane && !p.Dead && p.PID != os.Getpid() }) {
		return err
	}
	_, err = fleet.StartHelper(h.Self, h.helperEnv(), fleet.FollowMode, h.Agent, h.pane)
	return err
}

// helperEnv leads another run of ca to the settings that the launch had.
func (h *host) helperEnv() environ.List { return configs.Relocated(fleet.Unmarked(h.env), h.Locators) }

// oldShellTime is how long after a start the host tries to close OldShell's pane.
const oldShellTime = 20 * time.Second

// closeOldShell is for a launch that was typed into the shell that /exit left.
// That pane was in use then, and the user has since been switched to this one.
func (r *run) closeOldShell(now time.Time) {
	if r.OldShell.PID == 0 || now.Sub(r.oldShellTried) < time.Second {
		return
	}
	if r.oldShellTried.IsZero() {
		r.oldShellUntil = now.Add(oldShellTime)
	}
	r.oldShellTried = now
	panes, tmuxErr := r.tmux.Panes(context.Background())
	table, err := proc.Read()
	r.swallow("looking for the old shell", errors.Join(tmuxErr, err))
	panes = slices.DeleteFunc(panes, func(p tmux.Pane) bool { return p.PID != r.OldShell.PID })
	if err != nil || len(panes) == 0 || !table.Has(r.OldShell) || now.After(r.oldShellUntil) {
		r.OldShell = proc.ID{}
		return
	}
	if !slices.ContainsFunc(panes, func(p tmux.Pane) bool { return p.Visible }) && fleet.Vacant(panes[0], table) {
		r.swallow("closing the old shell's pane", r.tmux.KillPane(context.Background(), panes[0].ID))
	}
}
