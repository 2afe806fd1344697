package copilot

import (
	"bytes"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/logtail"
	"ca/internal/program/kit"
)

// event is one line of events.jsonl, with the fields that ca uses.
type event struct {
	Type string    `json:"type"`
	ID   string    `json:"id"`
	Time time.Time `json:"timestamp"`
	// Subagent is empty for the main conversation.
	Subagent string `json:"agentId"`
	Data     struct {
		Content      string     `json:"content"`
		ToolRequests []struct{} `json:"toolRequests"`
		ToolName     string     `json:"toolName"`
		ToolCall     string     `json:"toolCallId"`
		Request      string     `json:"requestId"`
		ParentCall   string     `json:"parentToolCallId"`

		// Of a prompt.
		Source       string `json:"source"`
		AgentMode    string `json:"agentMode"`
		Continuation bool   `json:"isAutopilotContinuation"`
		// Of an error.
		Message  string `json:"message"`
		MayRetry bool   `json:"eligibleForAutoSwitch"`
		// Of a completed task.
		Summary string `json:"summary"`
		Outcome string `json:"outcome"`
		Success *bool  `json:"success"`
		// Of a hook.
		HookType string `json:"hookType"`
		Output   struct {
			Decision string `json:"decision"`
		} `json:"output"`

		// Of a schedule, and of remote control.
		Schedule int  `json:"id"`
		Remote   bool `json:"remoteSteerable"`

		// Of a change of settings. Versions name the permission mode in three ways.
		AllowAll     bool   `json:"allowAllPermissions"`
		AllowAllMode string `json:"allowAllPermissionMode"`
		Mode         string `json:"mode"`
		NewModel     string `json:"newModel"`
		Effort       string `json:"reasoningEffort"`

		NewMode       string `json:"newMode"`
		ExecutionMode string `json:"executionMode"`
		InfoType      string `json:"infoType"`
		Cwd           string `json:"cwd"`
		Context       struct {
			Cwd string `json:"cwd"`
		} `json:"context"`
	} `json:"data"`
}

const (
	sessionStart        = "session.start"
	sessionResume       = "session.resume"
	sessionShutdown     = "session.shutdown"
	sessionError        = "session.error"
	sessionInfo         = "session.info"
	contextChanged      = "session.context_changed"
	modeChanged         = "session.mode_changed"
	compactionStart     = "session.compaction_start"
	compactionComplete  = "session.compaction_complete"
	taskComplete        = "session.task_complete"
	userMessage         = "user.message"
	notification        = "system.notification"
	turnStart           = "assistant.turn_start"
	assistantMessage    = "assistant.message"
	turnEnd             = "assistant.turn_end"
	toolStart           = "tool.execution_start"
	toolComplete        = "tool.execution_complete"
	permissionRequested = "permission.requested"
	permissionCompleted = "permission.completed"
	subagentStarted     = "subagent.started"
	subagentCompleted   = "subagent.completed"
	subagentFailed      = "subagent.failed"
	hookStart           = "hook.start"
	hookEnd             = "hook.end"
	abort               = "abort"
)

var knownTypes = []string{
	turnStart, assistantMessage, turnEnd, toolStart, toolComplete, hookStart, hookEnd, userMessage, notification,
	permissionRequested, permissionCompleted, subagentStarted, subagentCompleted, subagentFailed, abort,
	sessionStart, sessionResume, sessionShutdown, sessionError, sessionInfo, contextChanged, modeChanged,
	compactionStart, compactionComplete, taskComplete, permissionsChanged, modelChanged,
}

// maxEventLine is the longest line that is parsed whole to learn a state.
const maxEventLine = 256 << 10

// typeOf returns a line's type without parsing it, or nil if that does not come first.
func typeOf(l logtail.Line) []byte {
	rest, ok := bytes.CutPrefix(l.Head, []byte(`{"type":"`))
	if !ok {
		return nil
	}
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	return name
}

// parseEvent reads a line that has one of the types. It returns false for any
// other, mostly without parsing it, and for a damaged one.
func parseEvent(l logtail.Line, types []string) (event, bool) {
	if name := typeOf(l); name != nil && !slices.Contains(types, string(name)) {
		return event{}, false
	}
	if l.Tail != nil {
		e := parseEnds(l)
		return e, slices.Contains(types, e.Type) && !e.Time.IsZero()
	}
	var e event
	kit.Decode(l.Head, &e)
	return e, slices.Contains(types, e.Type)
}

// A quote inside a JSON string is escaped, so this cannot match in content.
var stringField = kit.LazyRegexp(`[{,] ?"(\w+)": ?"([^"\\]*)"`)

// parseEnds reads an over-long line from its two ends: Copilot writes the
// type and ids before the bulk, and the time after it.
func parseEnds(l logtail.Line) event {
	var e event
	var stamp string
	fields := map[string]*string{
		"type": &e.Type, "toolName": &e.Data.ToolName, "toolCallId": &e.Data.ToolCall, "hookType": &e.Data.HookType,
		"requestId": &e.Data.Request, "parentToolCallId": &e.Data.ParentCall, "agentId": &e.Subagent,
	}
	for _, m := range slices.Backward(stringField().FindAllSubmatch(l.Head, -1)) {
		if field := fields[string(m[1])]; field != nil {
			*field = string(m[2])
		}
	}
	fields = map[string]*string{
		"id": &e.ID, "timestamp": &stamp, "agentId": &e.Subagent, "agentMode": &e.Data.AgentMode, "source": &e.Data.Source,
	}
	for _, m := range stringField().FindAllSubmatch(l.Tail, -1) {
		if field := fields[string(m[1])]; field != nil {
			*field = string(m[2])
		}
	}
	// The calls come after the text, and may be the bulk themselves.
	if ends := string(l.Head) + string(l.Tail); kit.ContainsAny(ends, `"toolRequests":[{`, `"type":"function"`) {
		e.Data.ToolRequests = []struct{}{{}}
	}
	e.Time, _ = time.Parse(time.RFC3339, stamp)
	return e
}

func (e event) inMain() bool { return e.Subagent == "" && e.Data.ParentCall == "" }

// opens reports whether e is the first that a process writes to a session.
// Nothing before it can still be going on.
func (e event) opens() bool { return e.inMain() && (e.Type == sessionStart || e.Type == sessionResume) }

// isActivity is false for what Copilot writes as it stops or resumes.
func (e event) isActivity() bool {
	stopOrResume := []string{sessionShutdown, sessionResume, hookStart, hookEnd}
	return !slices.Contains(stopOrResume, e.Type) && !slices.Contains(settingTypes, e.Type)
}

// completesTask is false for a claim to have finished that Copilot did not accept.
func (e event) completesTask() bool {
	refused := e.Data.Outcome == "continue" || e.Data.Outcome == "" && e.Data.Success != nil && !*e.Data.Success
	return e.Type == taskComplete && !refused
}

// outcomeTypes are the events that have an outcome.
var outcomeTypes = []string{userMessage, turnStart, assistantMessage, taskComplete, abort, sessionError}

// outcome is the turn's if e is the last of those to be written, and "" for other
// events. So a turn that a kill cuts off needs no record to be interrupted.
func (e event) outcome() api.TurnOutcome {
	switch {
	case !e.inMain() || !slices.Contains(outcomeTypes, e.Type):
		return ""
	case e.Type == sessionError:
		return api.TurnError
	case e.completesTask(), e.Type == assistantMessage && len(e.Data.ToolRequests) == 0:
		return api.TurnDone
	}
	return api.TurnInterrupted
}
