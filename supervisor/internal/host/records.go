package host

import (
	"cmp"
	"reflect"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
	"ca/supervisor/internal/terminate"
)

// records are the host's files: the run file, the pin and the view. None of them
// may end the agent, so a write that fails is only tried again at the next look.
type records struct {
	// file is the run file, and saved is what is on disk of it.
	file, saved state.Run
	// pinned is the session that this host last wrote to the pin.
	pinned string
	view   state.View
	// differedVersion is that of the last program to be ended for differing from its recipe.
	differedVersion string
	// settingsOf is the session that the run file's settings are of.
	settingsOf string
	// rank is that of the evidence for the host's Session.
	rank program.Rank
	// stopCause is who asked the host to stop, and lastEnd is how the program
	// last ended by itself.
	stopCause, lastEnd string
}

func (h *host) beginRecords(self proc.ID) {
	previous, err := h.store.Run(h.Agent)
	h.swallow("reading the run file", err)
	h.file = previous.Lasting()
	h.file.Host, h.file.Pane, h.file.Checks = self, h.pane, true
	h.file.Flags, h.settingsOf = previous.Flags, previous.Session
	h.file.Slept = previous.Slept && h.SleepsOnFailure
	h.file.Build, err = state.BuildOf(h.Self)
	h.swallow("identifying its own build", err)
	if h.file.Session == h.Session {
		h.file.Dir = h.Cwd
	}
}

func (h *host) log(kind journal.Kind, evidence string) {
	h.journal.Add(journal.Entry{Agent: h.Agent, Kind: kind, Session: h.Session, PID: h.file.Live.PID, Evidence: evidence})
}

func (h *host) ender(evidence string) terminate.Ender {
	return terminate.Ender{Journal: h.journal, Agent: h.Agent, Session: h.Session, Evidence: evidence}
}

// record writes down one step of the state machine.
func (h *host) record(from machine, e event, to machine) {
	if goals[e.kind] != "" {
		h.stopCause = e.why
	}
	if e.kind == ended && from.phase != ending {
		h.lastEnd = h.home.Name + " " + e.ending.How
		if e.ending.Words != "" {
			h.lastEnd += ":\n" + e.ending.Words
		}
	}
	switch e.kind {
	case differed:
		h.lastEnd = h.home.Name + " was ended as it came up, since " + e.why + "; check its own config and policies"
	case refused:
		h.lastEnd = e.why
	}
	isCrash := e.kind == ended && to.everUp && !to.slept && (to.phase == backingOff || to.phase == gaveUp)
	if isCrash {
		h.log(journal.Crash, h.lastEnd)
		h.announce(api.Crashed, e.ending.How)
	}
	switch to.phase {
	case asleep:
		h.recordSleep(from, e)
	case launching:
		if e.kind == woken {
			h.setPhase(state.Starting, "")
			h.answerCalls()
		}
		if from.hasFallback && !to.hasFallback {
			h.log(journal.Exit, "the start failed, so it goes back to its earlier flags: "+h.lastEnd)
			h.file.FlagError, h.Recipe, h.Fallback = h.lastEnd, *h.Fallback, nil
		}
	case backingOff:
		h.setPhase(state.Starting, "")
	case holding, stopped:
		h.recordStop()
	case failed:
		h.log(journal.Exit, "the start failed: "+h.lastEnd)
		h.setPhase(state.Failed, h.lastEnd)
	case exited:
		h.log(journal.Exit, e.ending.How)
		h.announce(api.Stopped, "")
		h.setPhase(state.Exited, "")
	case gaveUp:
		words := h.lastEnd
		h.log(journal.Exit, "its host gave up: "+words)
		if h.announcer.state != api.Crashed {
			h.announce(api.Crashed, words)
		}
		h.setPhase(state.Crashed, words)
	}
}

// recordStop writes only once, since the run file may be a successor's by the
// time that a host has finished holding its pane.
func (h *host) recordStop() {
	if h.file.Phase != state.Stopped {
		h.log(journal.Exit, "its host was told to stop by "+h.stopCause)
		h.announce(api.Stopped, "")
		h.setPhase(state.Stopped, "")
	} else {
		// Being replaced by that successor is no script's doing.
		h.hungUp = false
	}
	h.answerCalls()
}

// recordSleep leaves the run file to doze, which writes it once a key would be heard.
func (h *host) recordSleep(from machine, e event) {
	h.file.Error = ""
	switch {
	case e.kind == refused || e.kind == differed || e.kind == ended && from.phase != ending:
		h.file.Error = h.lastEnd
		h.log(journal.Exit, "it stays asleep: "+h.file.Error)
	case !from.slept:
		h.log(journal.Exit, "it was put to sleep by "+h.stopCause)
	}
}

// recordUp pins before it says running, since a launch returns on that.
func (h *host) recordUp(s *fleet.Stack) {
	h.file.Phase, h.file.Error, h.file.Slept, h.Fallback = state.Running, "", false, nil
	h.followSession(s)
}

func (h *host) setPhase(phase state.Phase, words string) {
	h.file.Live, h.file.Phase, h.file.Error = proc.ID{}, phase, words
	h.saveFile()
}

func (h *host) saveFile() {
	if h.file.Equal(h.saved) {
		return
	}
	err := h.store.SaveRun(h.Agent, h.file)
	if h.swallow("writing the run file", err); err == nil {
		h.saved = h.file
	}
}

func (h *host) pinFacts() policy.Pin {
	return policy.Pin{Session: h.Session, Rank: h.rank, Hosted: true}
}

// followSession makes the pin and the run file say what is on screen.
func (h *host) followSession(s *fleet.Stack) {
	shown := s.Shown
	if h.pinFacts().Decide(shown) == policy.Move {
		// The settings are the process's, and go with it to another session.
		h.Session, h.settingsOf, h.rank = shown.Session, shown.Session, shown.Rank
	}
	onScreen := shown.Session == h.Session
	if onScreen {
		h.rank = max(h.rank, shown.Rank)
	}
	// Until it has passed, the folder that it works in may be the wrong one.
	if onScreen && h.file.Checked == s.Inner().ID {
		h.Cwd = cmp.Or(s.Dir, h.Cwd)
	}
	h.pin(shown.Evidence)
	if onScreen && h.file.Session == h.Session {
		h.file.Dir, h.file.Evidence = h.Cwd, fleet.RankName(h.rank)
		h.file.HasHistory = h.file.HasHistory || s.HasHistory
	}
	h.file.Live, h.file.Log = s.Inner().ID, s.Inner().Log
	h.saveFile()
}

// pin writes the pin once for each change of session, so that the host does not
// fight someone who edits the file.
func (h *host) pin(evidence string) {
	if h.pinned == h.Session || h.Session == "" {
		return
	}
	if previous, _ := h.home.Pins.Pin(h.Agent); previous != h.Session {
		err := h.home.Pins.SetPin(h.Agent, h.Session)
		if h.swallow("writing the pin", err); err != nil {
			return
		}
		h.swallow("writing the history", fleet.PinMoved(h.store, h.journal, journal.Entry{Agent: h.Agent, Session: h.Session, Previous: previous, Evidence: evidence}))
	}
	h.file.HasHistory = h.file.HasHistory && h.file.Session == h.Session
	h.pinned, h.file.Session = h.Session, h.Session
}

func (h *host) saveView(s *fleet.Stack) {
	view := s.View()
	if reflect.DeepEqual(view, h.view) {
		return
	}
	err := h.store.SaveView(h.Agent, view)
	if h.swallow("writing the view", err); err == nil {
		h.view = view
	}
}
