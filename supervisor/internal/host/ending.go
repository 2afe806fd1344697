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
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/poll"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/terminate"
	"ca/tmux"
)

// end ends the program, as the host was asked to.
func (r *run) end() event {
	r.lookAtSettings()
	r.endFor("its host was told to stop by " + r.stopCause)
	return event{kind: ended}
}

// lookAtSettings catches a change that was made on screen since the last look.
func (r *run) lookAtSettings() {
	if r.isChecked() {
		r.swallow("capturing the pane", fleet.Capture(context.Background(), r.tmux, r.stack))
		r.followSettings()
	}
}

func (r *run) endFor(evidence string) {
	table, err := proc.Read()
	if r.swallow("reading the process table", err); err == nil {
		if s := r.find(table); s != nil {
			if s.Poll(time.Now()); s.Shown.Rank > program.ByArgv {
				r.stack = s
			}
			r.swallow("ending the program", r.ender(evidence).Instance(s.Instance, nil, table))
		}
	}
	r.cleanUp()
}

// explainEnd is for a program that has ended by itself.
func (r *run) explainEnd() event {
	noticed := time.Now()
	r.lookAtSettings()
	r.cleanUp()
	exit := program.Exit{
		Status: r.status, Session: r.Session, Started: r.began, Env: r.liveEnv,
		WasUp: r.up, AtDialog: r.startDialog, Output: r.paneText,
	}
	var outcome api.TurnOutcome
	if r.stack != nil {
		exit.Last, exit.Closed, outcome = *r.stack.Inner(), r.stack.Closed, r.stack.Activity.Outcome
	}
	exit.Keys = r.keys.atExit(outcome, !r.term.timesWork, noticed)
	return event{kind: ended, ending: r.home.Ended(exit), lasted: noticed.Sub(r.began)}
}

// cleanUp ends what the program left in the group, takes a last look at its
// records, and resets the terminal.
func (r *run) cleanUp() {
	r.readTerminal(time.Now())
	if r.stack != nil {
		// A dying process loses its argv before it leaves the table.
		proc.Wait([]proc.ID{r.stack.Inner().ID}, terminate.ServerGrace)
	}
	r.sweep()
	r.reapChildren()
	if s := r.stack; s != nil {
		if r.poll(time.Now()); r.up {
			r.followSession(s)
			r.saveView(s)
			r.announceLastTurn()
		}
		r.swallow("removing its lock", r.ender("").UnlockAfter(s.Instance, r.home.Sessions(), []string{r.Session}))
	}
	r.term.reset()
}

// sweep ends what is left in the group, such as an MCP server that ignores the
// end of its input. A tool's daemon has a group of its own.
func (r *run) sweep() {
	for range 3 {
		table, err := proc.Read()
		if r.swallow("reading the process table", err); err != nil || len(group(table)) == 0 {
			return
		}
		ender := r.ender("left in the process group of a " + r.home.Name + " that has ended")
		r.swallow("ending leftovers", ender.End(terminate.ServerGrace, proc.IDs(group(table)), nil))
	}
}

func (r *run) paneText() string {
	// tmux reads the pane's output a moment after it is written.
	time.Sleep(50 * time.Millisecond)
	text, err := r.tmux.Text(context.Background(), r.pane)
	r.swallow("reading its last words", err)
	return text
}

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
		h.term.say("ca: %s has exited; %s brings it back", h.home.Name, advice.Attach(h.Agent))
	case gaveUp:
		h.term.say("ca: not starting %s again: %s\nca: see %s, then %s",
			h.home.Name, h.file.Error, advice.CA("doctor", h.Agent), advice.Attach(h.Agent))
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
