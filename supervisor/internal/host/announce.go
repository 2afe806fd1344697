package host

import (
	"cmp"
	"fmt"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/supervisor/internal/hooks"
)

// announcer decides which verdicts are news, and which hook each calls for.
type announcer struct {
	state  api.State
	reason string
	// dialog is the id of the latest dialog that had one.
	dialog string
	// worked is true if there has been a turn since the agent was last idle. A
	// menu that was opened and closed again is no reason for on_idle.
	worked bool
}

// next returns whether to journal a verdict, and the hook to fire, or "".
func (a *announcer) next(state api.State, reason, dialog string) (isNews bool, hook hooks.Name) {
	// The screen and the log see one dialog at different moments, and only the
	// log has its id.
	stillWaiting := state == api.Waiting && a.state == api.Waiting
	anotherDialog := stillWaiting && dialog != "" && a.dialog != "" && dialog != a.dialog
	sameDialog := stillWaiting && !anotherDialog && dialog == "" && a.dialog != ""
	if dialog != "" || !stillWaiting {
		a.dialog = dialog
	}
	newReason := reason != a.reason && state != api.Starting && !sameDialog
	if state == a.state && !newReason && !anotherDialog {
		return false, ""
	}
	a.state, a.reason = state, reason
	switch state {
	case api.Waiting:
		hook = hooks.OnWaiting
	case api.Idle:
		if a.worked {
			hook = hooks.OnIdle
		}
		a.worked = false
	case api.Crashed:
		hook, a.worked = hooks.OnCrash, false
	case api.Stopped:
		a.worked = false
	}
	return true, hook
}

// waitsUnlogged reports whether a verdict is of the dialog last announced, which
// only the screen had shown then.
func (a *announcer) waitsUnlogged(state api.State, reason string) bool {
	return state == api.Waiting && a.state == state && a.reason == reason && a.dialog == ""
}

// announce journals a change of state, and fires its hook.
func (h *host) announce(state api.State, reason string) {
	h.announceWith(state, reason, "", func(*hooks.Event) {})
}

// announceWith also takes the open dialog's id, and what adds to the hook's event.
func (h *host) announceWith(state api.State, reason, dialog string, describe func(*hooks.Event)) {
	isNews, hook := h.announcer.next(state, reason, dialog)
	if isNews {
		h.journal.Add(journal.Entry{Agent: h.Agent, Kind: journal.State, Session: h.Session, State: string(state), Evidence: reason})
	}
	if hook != "" {
		event := hooks.Event{Name: hook, Reason: reason}
		describe(&event)
		h.fire(event)
	}
}

func (h *host) fire(event hooks.Event) {
	h.debug.Note(h.Agent, "hook", "%s, for %s", event.Name, h.announcer.state)
	event.Agent, event.Session, event.Workspace = h.Agent, h.Session, h.Dir
	child, err := hooks.Fire(h.Self, configs.Relocated(h.env, h.Locators), event)
	if err != nil {
		h.log(journal.Hook, fmt.Sprintf("%s could not run: %v", event.Name, err))
		return
	}
	h.swallow("releasing a hook", child.Release())
}

// announceVerdict journals the state and fires its hook.
func (r *run) announceVerdict(now time.Time) {
	s := r.stack
	r.announcePrompts()
	r.announcer.worked = r.announcer.worked || s.Activity.Turn && s.Activity.Lapse == 0
	state := s.Verdict.State
	if state != api.Starting && state != api.Unknown {
		r.passingSince = now
	} else if now.Sub(r.passingSince) < passingState {
		return
	}
	if state != api.Waiting {
		r.request, r.unclearSince = program.Request{}, time.Time{}
		r.announceWith(state, s.Verdict.Reason, "", r.describeEnd)
	} else if r.readRequest(now) {
		r.announceWith(state, s.Verdict.Reason, r.dialogID(), func(e *hooks.Event) { e.Request, e.Text = r.request.ID, r.request.Text })
	}
}

// announcePrompts is for a turn that began and ended between two looks.
func (r *run) announcePrompts() {
	s := r.stack
	// The screen is ahead of the records, so a dialog may have been announced before
	// the prompt that led to it is logged.
	alreadyPast := r.announcer.waitsUnlogged(s.Verdict.State, s.Verdict.Reason)
	said := ""
	for _, e := range r.events {
		if e.Kind != program.Prompted {
			said = e.Text
		}
		if e.Kind != program.Prompted || alreadyPast {
			continue
		}
		if e.FromRest && r.announcer.worked && len(s.Shells) == 0 {
			r.announceWith(api.Idle, "", "", func(hook *hooks.Event) { hook.Reason, hook.Text = string(e.Before), said })
		}
		r.announcer.worked, said = true, ""
		r.announce(api.Working, "")
	}
	r.events = nil
}

// describeEnd tells on_idle how the turn ended.
func (r *run) describeEnd(e *hooks.Event) {
	turn := r.home.Sessions().LastTurn(r.Session, false)
	e.DescribeEnd(cmp.Or(r.stack.Activity.Outcome, turn.Outcome), turn)
}

// requestTime is how long a dialog's announcement waits for the screen and the records
// to agree on it, since its id and its words take both.
const requestTime = 1500 * time.Millisecond

// readRequest brings request up to date, and reports whether it is time to announce it.
func (r *run) readRequest(now time.Time) bool {
	seen := [2]time.Time{r.captured, r.stack.Activity.Last}
	if seen == r.requestAt && r.unclearSince.IsZero() {
		return true
	}
	request, asks := r.stack.Request()
	r.requestAt = seen
	if asks && !request.Unlogged {
		r.request, r.unclearSince = request, time.Time{}
		// What a menu shows changes at every key, and is no new request.
		if request.Record == "" && request.Kind != api.DialogTrust {
			r.request.ID = ""
		}
		return true
	}
	if r.unclearSince.IsZero() {
		r.unclearSince = now
	}
	if now.Sub(r.unclearSince) <= requestTime {
		return false
	}
	// Unless the records have moved on, it is the same dialog, drawn another way.
	if open := r.stack.Activity.DialogID; open != r.request.Record || open == "" {
		r.request = program.Request{Request: api.Request{Text: request.Text}, Record: open}
	}
	return true
}

// dialogID tells the open dialog from the one before, even if it cannot be answered.
func (r *run) dialogID() string { return cmp.Or(r.request.ID, r.request.Record) }
