package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"ca/internal/fleet"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
)

// The ways in which a host gives up its pane.

func (h *host) markStopped() {
	if h.run.Phase != state.Stopped {
		h.log(journal.Exit, fmt.Sprintf("its host was told to stop (%s)", h.stop))
		h.report(fleet.Stopped, "")
		h.setPhase(state.Stopped, "")
	}
}

// hold keeps the pane open for a successor. Whoever asked for that has the
// agent's lock until there is one, so a free lock means that they have died or
// failed. hold then reports that this host must carry on.
func (h *host) hold() (abandoned bool) {
	h.markStopped()
	for deadline := time.Now().Add(holdLimit); h.stop == Hold && time.Now().Before(deadline); {
		ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
		unlock, err := h.store.LockAgent(ctx, h.Agent)
		if cancel(); err == nil {
			defer unlock()
			// A stop may have come with the lock that was just let go of.
			if h.pause(10 * time.Millisecond); h.stop != Hold {
				return false
			}
			h.stop = nil
			h.setPhase(state.Starting, "")
			return true
		}
		h.pause(200 * time.Millisecond)
	}
	return false
}

// leave hands the pane to the user's shell, under Copilot's last words.
func (h *host) leave(phase state.Phase, words string) error {
	// At a shutdown Copilot may act on its SIGTERM before the host sees its own.
	for deadline := time.Now().Add(100 * time.Millisecond); time.Now().Before(deadline); {
		h.pause(time.Until(deadline))
	}
	if h.stop != nil {
		h.markStopped()
		return nil
	}
	if phase == state.Crashed {
		h.log(journal.Exit, "its host gave up: "+words)
		h.report(fleet.Crashed, words)
		h.term.say("ca: not starting Copilot again: %s\nca: see `ca doctor %s`, then `ca %[2]s`", words, h.Agent)
	} else {
		h.report(fleet.Stopped, "")
		h.term.say("ca: Copilot has exited; `ca %s` brings it back", h.Agent)
	}
	h.setPhase(phase, words)
	proc.AdoptOrphans(false)
	_ = os.Chdir(h.Dir)
	// tmux sets SHELL to the one that the user's other panes get.
	for _, shell := range []string{os.Getenv("SHELL"), "/bin/sh"} {
		_ = syscall.Exec(shell, []string{"-" + filepath.Base(shell)}, h.env)
	}
	return fmt.Errorf("cannot run a shell; check tmux's default-shell")
}
