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
	"ca/supervisor/internal/policy"
)

// announcer decides which verdicts are news.
type announcer struct {
	state  api.State
	reason string
	// dialog is the id of the latest dialog that had one.
	dialog string
}

// isNews takes in a verdict, and reports whether it differs from the last.
func (a *announcer) isNews(state api.State, reason, dialog string) bool {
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
		return false
	}
	a.state, a.reason = state, reason
	return true
}

// waitsUnlogged reports whether a verdict is of the dialog last announced, which
// only the screen had shown then.
func (a *announcer) waitsUnlogged(state api.State, reason string) bool {
	return state == api.Waiting && a.state == state && a.reason == reason && a.dialog == ""
}

// announce journals a change of state, and fires on_waiting or on_crash.
func (h *host) announce(state api.State, reason string) {
	h.announceAsking(state, reason, program.Request{})
}

// announceAsking also takes the open dialog. One that cannot be answered is known by its record.
func (h *host) announceAsking(state api.State, reason string, dialog program.Request) {
	if !h.announcer.isNews(state, reason, cmp.Or(dialog.ID, dialog.Record)) {
		return
	}
	h.journal.Add(journal.Entry{
		Agent: h.Agent, Kind: journal.State, Session: h.Session, State: string(state), Evidence: reason,
	})
	switch state {
	case api.Waiting:
		h.fire(hooks.Event{Name: hooks.OnWaiting, Reason: reason, Request: dialog.ID, Text: dialog.Text})
	case api.Crashed:
		h.fire(hooks.Event{Name: hooks.OnCrash, Reason: reason})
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
	r.announceEvents()
	state, reason := r.stack.Verdict.State, r.stack.Verdict.Reason
	if state != api.Starting && state != api.Unknown {
		r.passingSince = now
	} else if now.Sub(r.passingSince) < passingState {
		return
	}
	if state != api.Waiting {
		r.request, r.unclearSince = program.Request{}, time.Time{}
	} else if !r.readRequest(now) {
		return
	}
	r.announceAsking(state, reason, r.request)
	if state == api.Idle {
		r.endTurn()
	}
}

// announceEvents is for what has come and gone between two looks.
func (r *run) announceEvents() {
	s := r.stack
	// The screen is ahead of the records, so a dialog may have been announced before
	// the prompt that led to it is logged.
	isPast := r.announcer.waitsUnlogged(s.Verdict.State, s.Verdict.Reason)
	for _, e := range r.events {
		if before, hasEnded := r.turns.hear(e, r.hasBackground()); hasEnded {
			if !isPast {
				r.announce(api.Idle, "")
			}
			r.fireIdle(before)
		}
		if e.Kind == program.Prompted && !isPast {
			r.announce(api.Working, "")
		}
	}
	r.events = nil
}

func (r *run) hasBackground() bool {
	s := r.stack
	return len(s.Shells) > 0 || s.Activity.Shell || len(s.Activity.Subagents) > 0
}

// endTurn fires on_idle, unless that has been done for the latest turn.
func (r *run) endTurn() {
	turn, wasOpen := r.turns.end(r.stack.Activity.Outcome)
	if !wasOpen {
		return
	}
	// The files have what was too long for an event, but may already have the next turn too.
	logged := r.home.Sessions().LastTurn(r.Session, false)
	turn.Outcome, turn.Error = cmp.Or(turn.Outcome, logged.Outcome), cmp.Or(turn.Error, logged.Error)
	turn.Reply.Text = cmp.Or(turn.Reply.Text, logged.Reply.Text)
	r.fireIdle(turn)
}

// announceLastTurn is for a turn that finished just before the program ended.
func (r *run) announceLastTurn() {
	r.announceEvents()
	a := r.stack.Activity
	// A shutdown takes the subagents out of the records.
	hadBackground := r.hasBackground() || r.stack.Verdict.Reason == policy.ReasonSubagent
	if !a.Turn && a.Outcome != api.TurnInterrupted && !hadBackground {
		r.endTurn()
	}
}

func (r *run) fireIdle(turn program.Turn) {
	event := hooks.Event{Name: hooks.OnIdle}
	event.DescribeEnd(turn.Outcome, turn)
	r.fire(event)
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

// turnTracker finds the end of each turn exactly once. Only a logged prompt, reply or error opens a
// turn: a program also looks busy before it has logged the prompt, and for a command such as /compact.
type turnTracker struct {
	// isOpen is true while there is a turn whose end has not been reported.
	isOpen bool
	// heard is what its events have told of that turn.
	heard program.Turn
}

// hear takes in an event. A prompt may show that the turn before has ended between two looks, and
// that turn is then returned. While there is work in the background, the two count as one.
func (t *turnTracker) hear(e program.Event, hasBackground bool) (before program.Turn, hasEnded bool) {
	switch {
	case e.Kind == program.Prompted:
		if e.FromRest && !hasBackground {
			before, hasEnded = t.end(e.Before)
		}
		*t = turnTracker{isOpen: true}
	case e.Kind == program.Replied:
		t.isOpen, t.heard.Reply.Text = true, e.Text
	case e.Error != "":
		t.isOpen, t.heard.Error = true, e.Error
	}
	return before, hasEnded
}

// end closes the open turn, if there is one.
func (t *turnTracker) end(outcome api.TurnOutcome) (turn program.Turn, wasOpen bool) {
	turn, wasOpen = t.heard, t.isOpen
	turn.Outcome = outcome
	if outcome != api.TurnError {
		turn.Error = ""
	}
	*t = turnTracker{}
	return turn, wasOpen
}
