package copilot

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"sync"
	"time"
)

// Event is one line of events.jsonl, with the fields that ca uses.
type Event struct {
	Type string    `json:"type"`
	ID   string    `json:"id"`
	Time time.Time `json:"timestamp"`
	// Subagent is empty for the main conversation.
	Subagent string `json:"agentId"`
	Data     struct {
		Content      string     `json:"content"`
		Message      string     `json:"message"`
		ToolRequests []struct{} `json:"toolRequests"`
		ToolName     string     `json:"toolName"`
		ToolCall     string     `json:"toolCallId"`
		Request      string     `json:"requestId"`
		ParentCall   string     `json:"parentToolCallId"`
	} `json:"data"`
}

const (
	sessionStart        = "session.start"
	sessionResume       = "session.resume"
	sessionShutdown     = "session.shutdown"
	sessionError        = "session.error"
	userMessage         = "user.message"
	turnStart           = "assistant.turn_start"
	assistantMessage    = "assistant.message"
	turnEnd             = "assistant.turn_end"
	toolStart           = "tool.execution_start"
	toolComplete        = "tool.execution_complete"
	permissionRequested = "permission.requested"
	permissionCompleted = "permission.completed"
	subagentCompleted   = "subagent.completed"
	subagentFailed      = "subagent.failed"
	compactionStart     = "session.compaction_start"
	compactionComplete  = "session.compaction_complete"
	taskComplete        = "session.task_complete"
	abort               = "abort"
)

var knownTypes = []string{
	sessionStart, sessionResume, sessionShutdown, sessionError, userMessage, turnStart, assistantMessage, turnEnd,
	toolStart, toolComplete, permissionRequested, permissionCompleted, subagentCompleted, subagentFailed,
	compactionStart, compactionComplete, taskComplete, abort,
}

// maxEventLine is the longest line that is parsed whole to learn a state.
const maxEventLine = 256 << 10

// parseEvent reads a line. It returns false for a damaged one, and for a type
// that says nothing about what Copilot is doing.
func parseEvent(l line) (Event, bool) {
	if rest, ok := bytes.CutPrefix(l.head, []byte(`{"type":"`)); ok {
		if name, _, _ := bytes.Cut(rest, []byte(`"`)); !slices.Contains(knownTypes, string(name)) {
			return Event{}, false
		}
	}
	if l.tail != nil {
		e := parseEnds(l)
		return e, slices.Contains(knownTypes, e.Type) && !e.Time.IsZero()
	}
	var e Event
	// A field of an unexpected type is skipped, and the others still count.
	_ = json.Unmarshal(l.head, &e)
	return e, slices.Contains(knownTypes, e.Type)
}

// A quote inside a JSON string is escaped, so this cannot match in content.
var stringField = lazyRegexp(`[{,] ?"(\w+)": ?"([^"\\]*)"`)

// parseEnds reads an over-long line from its two ends: Copilot writes the
// type and ids before the bulk, and the time after it.
func parseEnds(l line) Event {
	var e Event
	var stamp string
	fields := map[string]*string{
		"type": &e.Type, "toolName": &e.Data.ToolName, "toolCallId": &e.Data.ToolCall,
		"requestId": &e.Data.Request, "parentToolCallId": &e.Data.ParentCall, "agentId": &e.Subagent,
	}
	for _, m := range slices.Backward(stringField().FindAllSubmatch(l.head, -1)) {
		if field := fields[string(m[1])]; field != nil {
			*field = string(m[2])
		}
	}
	fields = map[string]*string{"id": &e.ID, "timestamp": &stamp, "agentId": &e.Subagent}
	for _, m := range stringField().FindAllSubmatch(l.tail, -1) {
		if field := fields[string(m[1])]; field != nil {
			*field = string(m[2])
		}
	}
	e.Time, _ = time.Parse(time.RFC3339, stamp)
	return e
}

// lazyRegexp puts off compiling, which every run of ca would otherwise pay for.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func (e Event) main() bool { return e.Subagent == "" && e.Data.ParentCall == "" }

// Prompt returns the text of a prompt submitted to the main conversation.
func (e Event) Prompt() (string, bool) { return e.Data.Content, e.Type == userMessage && e.main() }

// Reply returns the text of an answer in the main conversation.
func (e Event) Reply() (string, bool) {
	return e.Data.Content, e.Type == assistantMessage && e.main() && e.Data.Content != ""
}

// Failure says why a turn ended badly, if this event ended one.
func (e Event) Failure() (string, bool) {
	switch {
	case !e.main():
	case e.Type == sessionError:
		return "the model failed: " + e.Data.Message, true
	case e.Type == abort:
		return "the turn was aborted", true
	case e.Type == sessionShutdown:
		return "Copilot shut down", true
	}
	return "", false
}
