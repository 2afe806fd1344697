package host

import (
	"ca/internal/fleet"
	"ca/internal/hooks"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/state"
)

// The host's bookkeeping. None of it may end the agent, so a write that fails
// is only tried again later.

func (h *host) log(kind journal.Kind, evidence string) {
	h.journal.Add(journal.Entry{Agent: h.Agent, Kind: kind, Session: h.Session, PID: h.run.Live.PID, Evidence: evidence})
}

func (h *host) signaller(evidence string) journal.Signaller {
	return journal.Signaller{Journal: h.journal, Agent: h.Agent, Session: h.Session, Evidence: evidence}
}

func (h *host) setPhase(phase state.Phase, words string) {
	if phase != state.Running {
		h.run.Live = proc.ID{}
	}
	h.run.Phase, h.run.Error = phase, words
	h.save()
}

func (h *host) save() { h.unsaved = h.store.SaveRun(h.Agent, h.run) != nil }

// pin writes the session on screen to the pin, once for each change, so that
// the host does not fight someone who edits the file.
func (h *host) pin(evidence string) {
	if h.pinned == h.Session {
		return
	}
	if previous, _ := h.pins.Pin(h.Agent); previous != h.Session {
		if h.pins.SetPin(h.Agent, h.Session) != nil {
			return
		}
		h.journal.Add(journal.Entry{Agent: h.Agent, Kind: journal.Pin, Session: h.Session, Previous: previous, Evidence: evidence})
	}
	h.pinned, h.run.Session, h.unsaved = h.Session, h.Session, true
}

// report journals a change of state, and fires its hook.
func (h *host) report(next fleet.State, reason string) {
	previous := h.state
	if h.state = next; next == previous {
		return
	}
	h.journal.Add(journal.Entry{Agent: h.Agent, Kind: journal.State, Session: h.Session, State: string(next), Evidence: reason})
	switch {
	case next == fleet.Waiting:
		h.fire(hooks.OnWaiting, reason)
	case next == fleet.Crashed:
		h.fire(hooks.OnCrash, reason)
	case next == fleet.Idle && previous == fleet.Working:
		h.fire(hooks.OnIdle, reason)
	}
}
