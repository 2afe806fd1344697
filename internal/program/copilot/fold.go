package copilot

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/program/kit"
	"ca/internal/recipe"
)

// fold is what one process's events in one session add up to. The zero value
// is idle. It is stored in the cursor, so it holds no text of the conversation.
type fold struct {
	Step   step   `json:"step,omitempty"`
	TurnID string `json:"turn,omitempty"`
	// Autopilot is true while Copilot urges the model on, until the task is Done.
	Autopilot bool `json:"autopilot,omitempty"`
	Done      bool `json:"done,omitempty"`
	// InStopHook is true while the user's hook decides whether the turn is over.
	InStopHook bool `json:"in_stop_hook,omitempty"`
	Compacting bool `json:"compacting,omitempty"`
	// Aborted is true from an abort until something is said or done. 1.0.102 may still
	// begin and end an empty step.
	Aborted bool `json:"aborted,omitempty"`
	// Forking is true while the latest event is the notice of a /fork.
	Forking bool `json:"forking,omitempty"`
	// Created is true if this process began the session, and Prompted once it has
	// had a turn there.
	Created  bool `json:"created,omitempty"`
	Prompted bool `json:"prompted,omitempty"`

	Subagents map[string]subagent `json:"subagents,omitempty"`
	Dialogs   []dialog            `json:"dialogs,omitempty"`
	Dir       string              `json:"dir,omitempty"`
	Since     time.Time           `json:"since,omitzero"`
	Last      time.Time           `json:"last,omitzero"`
	Active    time.Time           `json:"active,omitzero"`
	Outcome   api.TurnOutcome     `json:"outcome,omitempty"`
	Settings  recipe.Settings     `json:"settings,omitempty"`
}

// step is where the main conversation stands. Copilot calls each call of the
// model a turn; to ca, a turn is all that follows from one prompt.
type step string

const (
	atRest step = ""
	inStep step = "in step"
	// answering is a step whose message asked for no tool, so it is the last.
	answering step = "answering"
	// between two steps, or before a retry, normally lasts for an instant.
	between step = "between"
	// sentBack is after a stop hook has refused the end. Its reason comes next,
	// as a prompt.
	sentBack step = "sent back"
	// piloting is after an answer in autopilot. A prompt to go on comes next,
	// unless Copilot has reached its limit of those.
	piloting step = "piloting"
	// waking is after background work has ended. Copilot mostly tells the model.
	waking step = "waking"
)

// lapses are how long each step that may be the last is waited out.
var lapses = map[step]time.Duration{between: 10 * time.Second, sentBack: 10 * time.Second, piloting: 10 * time.Second, waking: 3 * time.Second}

type subagent struct {
	// Call is the tool call that started it. One that outlives that call is in
	// the Background, and also outlives the turn.
	Call       string `json:"call,omitempty"`
	Background bool   `json:"background,omitempty"`
	// Reused is true if it was given more work after it had completed. Then only
	// its own answer says that it has finished again.
	Reused   bool `json:"reused,omitempty"`
	Answered bool `json:"answered,omitempty"`
}

type dialog struct {
	ID   string         `json:"id"`
	Kind api.DialogKind `json:"kind"`
}

// dialogTools are the tools whose whole run is a dialog.
var dialogTools = map[string]api.DialogKind{"ask_user": api.DialogQuestion, "exit_plan_mode": api.DialogPlan}

// lasting returns the fold at rest, less all that was under way.
func (f *fold) lasting() fold {
	return fold{Dir: f.Dir, Created: f.Created, Prompted: f.Prompted, Active: f.Active, Outcome: f.Outcome, Settings: f.Settings}
}

func (f *fold) inTurn() bool { return f.Step != atRest || f.InStopHook || f.Compacting }

// isAtWork is also true while only subagents work.
func (f *fold) isAtWork() bool { return f.inTurn() || len(f.Subagents) > 0 }

// lapse is how long a silence ends the turn, or 0 if none does.
func (f *fold) lapse() time.Duration {
	if f.InStopHook || f.Compacting {
		return 0
	}
	return lapses[f.Step]
}

func (f *fold) activity() program.Activity {
	a := program.Activity{Turn: f.inTurn(), TurnID: f.TurnID, Lapse: f.lapse(), Outcome: f.Outcome}
	a.Since, a.Last, a.Active = f.Since, f.Last, f.Active
	if len(f.Subagents) > 0 {
		a.Subagents = slices.Sorted(maps.Keys(f.Subagents))
	}
	if len(f.Dialogs) > 0 {
		// Copilot draws an approval over a question, and otherwise asks in order.
		top := f.Dialogs[max(slices.IndexFunc(f.Dialogs, func(d dialog) bool { return d.Kind == api.DialogApproval }), 0)]
		a.Dialog, a.DialogID = top.Kind, top.ID
	}
	return a
}

// apply takes the next event into account, and returns it in the seam's terms
// if it is one that a caller follows.
func (f *fold) apply(e event) (program.Event, bool) {
	if changed := e.settings(); changed != nil {
		f.Settings = f.Settings.With(changed)
	}
	if e.Type == permissionsChanged || e.Type == modelChanged {
		return program.Event{}, false
	}
	if f.lapse() > 0 && e.Time.Sub(f.Last) > f.lapse() {
		f.Step = atRest
	}
	summary := func() [2]bool { return [2]bool{len(f.Dialogs) > 0, f.isAtWork()} }
	before := summary()
	f.applyDialog(e)
	var told program.Event
	var tell bool
	if e.inMain() {
		told, tell = f.applyMain(e)
	} else if e.Subagent != "" {
		f.applySubagent(e)
	}
	f.Forking = e.Type == sessionInfo && e.Data.InfoType == "fork"
	f.Last, f.Outcome = e.Time, cmp.Or(e.outcome(), f.Outcome)
	if e.isActivity() {
		f.Active = e.Time
	}
	if f.Since.IsZero() || summary() != before {
		f.Since = e.Time
	}
	return told, tell
}

func (f *fold) applyDialog(e event) {
	closeDialog := func(id string) { f.Dialogs = slices.DeleteFunc(f.Dialogs, func(d dialog) bool { return d.ID == id }) }
	switch e.Type {
	case permissionRequested:
		f.Dialogs = append(f.Dialogs, dialog{e.Data.Request, api.DialogApproval})
	case permissionCompleted:
		closeDialog(e.Data.Request)
	case toolStart:
		if kind := dialogTools[e.Data.ToolName]; kind != "" {
			f.Dialogs = append(f.Dialogs, dialog{e.Data.ToolCall, kind})
		}
	case toolComplete:
		closeDialog(e.Data.ToolCall)
	}
}

func (f *fold) applyMain(e event) (program.Event, bool) {
	f.Aborted = e.Type == abort || f.Aborted && (e.Type == turnStart || e.Type == turnEnd)
	switch e.Type {
	case sessionStart, sessionResume:
		*f = fold{Dir: e.Data.Context.Cwd, Created: e.Type == sessionStart, Active: f.Active}
	case sessionShutdown:
		wasInTurn := f.Step == inStep || f.Step == answering
		*f = f.lasting()
		return program.Event{Kind: program.Failed, Text: "Copilot shut down"}, wasInTurn
	case contextChanged:
		f.Dir = cmp.Or(e.Data.Cwd, f.Dir)
	case modeChanged:
		f.Autopilot = e.Data.NewMode == "autopilot"
	case compactionStart, compactionComplete:
		f.Compacting = e.Type == compactionStart
	case userMessage:
		return f.applyPrompt(e), true
	case notification:
		f.wake()
	case turnStart, toolStart:
		f.beginStep(e)
	case toolComplete:
		f.markBackground(e.Data.ToolCall)
	case assistantMessage:
		f.beginStep(e)
		if len(e.Data.ToolRequests) == 0 {
			f.Step = answering
		}
		return program.Event{Kind: program.Replied, Text: e.Data.Content}, e.Data.Content != ""
	case taskComplete:
		if e.completesTask() {
			f.Step, f.Done = answering, true
		}
		return program.Event{Kind: program.Replied, Text: e.Data.Summary}, e.completesTask() && e.Data.Summary != ""
	case turnEnd:
		f.endStep()
	case hookStart, hookEnd:
		f.applyHook(e)
	case abort:
		f.cutShort()
		return program.Event{Kind: program.Failed, Text: kit.Aborted}, true
	case sessionError:
		f.cutShort()
		if e.Data.MayRetry {
			f.Step = between
		}
		return kit.ModelFailed(e.Data.Message), true
	}
	return program.Event{}, false
}

func (f *fold) applyPrompt(e event) program.Event {
	continues := e.Data.Continuation || f.Step == sentBack
	steers := f.Step == inStep || f.Step == answering || f.Step == between
	told := program.Event{Kind: program.Prompted, Text: e.Data.Content, NewTurn: !continues && !steers, Before: f.Outcome}
	told.FromRest, told.Automatic = told.NewTurn && len(f.Subagents) == 0, continues || e.Data.Source != ""
	if told.NewTurn {
		f.TurnID = e.ID
	}
	if !continues || e.Data.AgentMode != "" {
		f.Autopilot = e.Data.AgentMode == "autopilot"
	}
	f.Step, f.Done, f.InStopHook, f.Prompted = inStep, false, false, true
	return told
}

func (f *fold) beginStep(e event) {
	if f.Step == atRest || f.Step == waking {
		f.TurnID = e.ID
	}
	f.Step, f.Prompted = inStep, true
}

func (f *fold) endStep() {
	switch {
	case f.Step == answering && f.Autopilot && !f.Done:
		f.Step = piloting
	case f.Step == answering || f.Aborted:
		f.Step = atRest
	case f.Step == inStep:
		f.Step = between
	}
}

func (f *fold) applyHook(e event) {
	if e.Data.HookType != "agentStop" {
		return
	}
	f.InStopHook = e.Type == hookStart
	if e.Data.Output.Decision == "block" {
		f.Step = sentBack
	}
}

func (f *fold) wake() {
	if f.Step == atRest {
		f.Step = waking
	}
}

// cutShort ends the turn and all that was part of it.
func (f *fold) cutShort() {
	f.Step, f.InStopHook, f.Compacting, f.Dialogs = atRest, false, false, nil
	maps.DeleteFunc(f.Subagents, func(_ string, s subagent) bool { return !s.Background })
}

func (f *fold) markBackground(call string) {
	for id, s := range f.Subagents {
		if s.Call == call {
			s.Background = true
			f.Subagents[id] = s
		}
	}
}

func (f *fold) applySubagent(e event) {
	s, working := f.Subagents[e.Subagent]
	wasWorking := working
	switch e.Type {
	case subagentStarted:
		s, working = subagent{Call: e.Data.ToolCall, Background: e.Data.ExecutionMode == "background"}, true
	case userMessage, turnStart, toolStart:
		if !working {
			s, working = subagent{Background: true, Reused: true}, true
		}
		s.Answered = false
	case assistantMessage:
		s.Answered = len(e.Data.ToolRequests) == 0
	case turnEnd:
		working = working && (!s.Reused || !s.Answered)
	case abort, sessionError:
		working = working && !s.Reused
	case subagentCompleted, subagentFailed:
		working = false
	}
	if working {
		if f.Subagents == nil {
			f.Subagents = map[string]subagent{}
		}
		f.Subagents[e.Subagent] = s
		return
	}
	if wasWorking {
		f.wake()
	}
	delete(f.Subagents, e.Subagent)
}
