package host

import (
	"fmt"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/journal"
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
func (h *host) announce(state api.State, reason, dialog string) {
	isNews, hook := h.announcer.next(state, reason, dialog)
	if isNews {
		h.journal.Add(journal.Entry{Agent: h.Agent, Kind: journal.State, Session: h.Session, State: string(state), Evidence: reason})
	}
	if hook != "" {
		h.fire(hook, reason)
	}
}

func (h *host) fire(name hooks.Name, reason string) {
	h.debug.Note(h.Agent, "hook", "%s, for %s", name, h.announcer.state)
	event := hooks.Event{Name: name, Agent: h.Agent, Session: h.Session, Workspace: h.Dir, Reason: reason}
	child, err := hooks.Fire(h.Self, configs.Relocated(h.env, h.Locators), event)
	if err != nil {
		h.log(journal.Hook, fmt.Sprintf("%s could not run: %v", name, err))
		return
	}
	h.swallow("releasing a hook", child.Release())
}
