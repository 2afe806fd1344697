package host

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// launch starts the program.
func (h *host) launch(m machine) event {
	if m.everUp {
		if err := h.chooseAgain(m.cause); err != nil {
			return event{kind: refused, why: err.Error()}
		}
		use, err := fleet.UseOf(h.home, h.Session, filepath.Base(h.Bin))
		switch {
		case err != nil:
			// This counts as a crash, so it is tried again after a pause.
			return event{kind: ended, ending: program.Ending{How: "was not started, since its session may be in use", Words: err.Error()}}
		case len(use.Holders) > 0:
			return event{kind: refused, why: fmt.Sprintf("session %s is now open in %s", h.Session, use.Holders[0])}
		}
		h.swallow("removing dead locks", h.ender("").Unlock(h.home.Sessions(), use.Stale...))
		if !m.repeats {
			h.renew(h.nextRecipe())
		}
	}
	// The marks make all that the program starts recognisable as this agent's.
	env := h.env.With(fleet.AgentVariable+"="+h.Agent, fleet.HostVariable+"="+strconv.Itoa(os.Getpid()))
	launch := program.Launch{Session: h.Session, Dir: h.Cwd, Prompt: h.Prompt, Recipe: h.Recipe, Extra: m.extra, Env: env}
	if m.differed {
		launch.Differed = h.differedVersion
	}
	start, err := h.home.Command(launch)
	if err != nil {
		return event{kind: refused, why: err.Error()}
	}
	// Any other start is asked for its settings outright, and so may take keys that are typed ahead.
	if start.Corrected != nil {
		h.muteKeys()
	}
	h.term.clear()
	if h.home.TellsInTitle {
		// The last run's would pass for this one's.
		h.term.setTitle(h.Agent)
	}
	began := time.Now()
	child, err := os.StartProcess(h.Bin, append([]string{h.Bin}, start.Args...), &os.ProcAttr{
		Dir: start.Dir, Env: start.Env.With("PWD=" + start.Dir), Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
	})
	if err != nil {
		return event{kind: ended, ending: program.Ending{How: "could not be run", Words: err.Error()}}
	}
	h.run = &run{host: h, cause: m.cause, began: began, unsettled: began, root: child.Pid, askedForRestart: m.again}
	h.run.corrected, h.run.interim = start.Corrected, start.Interim && !m.differed
	h.swallow("releasing the child", child.Release())
	h.file.Tried = h.Session
	h.setPhase(state.Starting, "")
	h.journal.Add(journal.Entry{Agent: h.Agent, Kind: journal.Start, Session: h.Session, PID: h.run.root, Evidence: h.Why})
	h.announce(api.Starting, string(m.cause))
	return event{kind: launched, hasFallback: h.Fallback != nil}
}

// chooseAgain picks the session and folder for a start after the first, and makes
// sure that both are still there.
func (h *host) chooseAgain(cause Cause) error {
	if h.Session == "" {
		// A fresh session that had no id yet: the pin is still that of the one before.
		return nil
	}
	h.Prompt, h.Why = "", "its pin, after a "+string(cause)
	pin, err := h.home.Pins.Pin(h.Agent)
	h.swallow("reading the pin", err)
	// A pin that could not be written is out of date. Any other has the last word.
	if pin != "" && pin != h.Session && h.pinned == h.Session {
		h.Session, h.Cwd, h.rank = pin, h.Dir, program.NoEvidence
	}
	if err := fleet.CheckHistory(h.home, h.Agent, h.Session, h.file); err != nil {
		return err
	}
	if err := files.CheckDir(h.Dir); err != nil && cause == wake {
		return fmt.Errorf("cannot use its workspace %w", err)
	}
	if h.Cwd != h.Dir && files.Missing(files.CheckDir(h.Cwd)) {
		h.Why += "; " + fleet.FolderGone(h.Cwd)
		h.Cwd = h.Dir
	}
	dir, err := fleet.Anchored(h.home, h.Agent, h.Session, h.Dir, h.Cwd)
	h.Cwd = cmp.Or(dir, h.Cwd)
	return err
}
