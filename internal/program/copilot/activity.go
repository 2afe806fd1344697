package copilot

import (
	"slices"
	"time"

	"ca/internal/files"
)

// Activity folds a session's events into what Copilot is doing. The zero
// value is idle.
type Activity struct {
	// Since is when the present state began, and Last is the latest event.
	// Both are zero if there has been none.
	Since, Last time.Time

	main       turn
	subagents  map[string]*turn
	dialogs    []dialog
	compacting bool
}

// turn is one conversation's progress.
type turn struct {
	active bool
	// answered is true if the last message asked for no tool, so that the
	// end of this step is the end of the turn.
	answered bool
	// paused is true between two steps, which is normally for an instant.
	paused bool
}

type dialog struct{ id, kind string }

// Waiting returns "approval" or "question" if Copilot needs the user, or "".
func (a *Activity) Waiting() string {
	if len(a.dialogs) == 0 {
		return ""
	}
	return a.dialogs[0].kind
}

// Working reports whether a turn is under way.
func (a *Activity) Working() bool { return a.main.active || len(a.subagents) > 0 || a.compacting }

// Answered reports whether the main conversation's turn is over.
func (a *Activity) Answered() bool { return !a.main.active }

// Stalled reports whether a step ended some time ago and no other began. The
// turn may then be over with nothing written to say so.
func (a *Activity) Stalled() bool {
	return a.main.paused && len(a.subagents) == 0 && !a.compacting && time.Since(a.Last) > 10*time.Second
}

// Apply takes the next event into account.
func (a *Activity) Apply(e Event) {
	waiting, working := a.Waiting(), a.Working()
	switch e.Type {
	case permissionRequested:
		a.dialogs = append(a.dialogs, dialog{e.Data.Request, "approval"})
	case permissionCompleted:
		a.closeDialog(e.Data.Request)
	case toolStart:
		if e.Data.ToolName == "ask_user" {
			a.dialogs = append(a.dialogs, dialog{e.Data.ToolCall, "question"})
		}
	case toolComplete:
		a.closeDialog(e.Data.ToolCall)
	case compactionStart, compactionComplete:
		a.compacting = e.Type == compactionStart
	}
	switch {
	case e.main():
		a.applyMain(e)
	case e.Subagent != "":
		a.applySubagent(e)
	}
	if a.Last = e.Time; a.Since.IsZero() || waiting != a.Waiting() || working != a.Working() {
		a.Since = e.Time
	}
}

func (a *Activity) closeDialog(id string) {
	a.dialogs = slices.DeleteFunc(a.dialogs, func(d dialog) bool { return d.id == id })
}

func (a *Activity) applyMain(e Event) {
	a.main.apply(e)
	if resets(e) {
		a.subagents, a.dialogs, a.compacting = nil, nil, false
	}
}

func (a *Activity) applySubagent(e Event) {
	t := a.subagents[e.Subagent]
	if t == nil {
		t = &turn{}
	}
	if t.apply(e); !t.active || e.Type == subagentCompleted || e.Type == subagentFailed {
		delete(a.subagents, e.Subagent)
		return
	}
	if a.subagents == nil {
		a.subagents = map[string]*turn{}
	}
	a.subagents[e.Subagent] = t
}

// resets reports whether nothing before e can still be going on.
func resets(e Event) bool {
	return slices.Contains([]string{abort, sessionError, sessionStart, sessionResume, sessionShutdown}, e.Type)
}

func (t *turn) apply(e Event) {
	switch {
	case resets(e):
		*t = turn{}
	case e.Type == userMessage, e.Type == turnStart, e.Type == toolStart:
		*t = turn{active: true}
	case e.Type == assistantMessage:
		*t = turn{active: true, answered: len(e.Data.ToolRequests) == 0}
	case e.Type == taskComplete:
		t.answered = true
	case e.Type == turnEnd && t.answered:
		*t = turn{}
	case e.Type == turnEnd:
		t.paused = t.active
	}
}

// maxTail bounds how far back from the end of an event log a state is sought.
const maxTail = 64 << 20

// Activity reads the tail of a session's event log, back to the start of the
// model's last step. Events from before since belong to an earlier process,
// which may have been killed mid-turn, and count only as last activity.
func (h Home) Activity(session string, since time.Time) (Activity, error) {
	f, err := files.Open(h.Events(session))
	if files.Missing(err) {
		return Activity{}, nil
	}
	if err != nil {
		return Activity{}, err
	}
	defer f.Close()
	var recent []Event
	var last time.Time
	err = scanBack(f, f.Size, maxTail, maxEventLine, func(l line) bool {
		e, ok := parseEvent(l)
		if !ok {
			return true
		}
		if last.IsZero() {
			last = e.Time
		}
		if e.Time.Before(since) {
			return false
		}
		e.Data.Content = ""
		recent = append(recent, e)
		return !e.main() || e.Type != userMessage && e.Type != turnStart && !resets(e)
	})
	var a Activity
	for _, e := range slices.Backward(recent) {
		a.Apply(e)
	}
	a.Last = last
	return a, err
}
