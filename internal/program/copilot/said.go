package copilot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// spoken is an event that may be part of the conversation.
type spoken struct {
	Type     string    `json:"type"`
	Time     time.Time `json:"timestamp"`
	Subagent string    `json:"agentId"`
	Data     struct {
		Content      string `json:"content"`
		Message      string `json:"message"`
		Summary      string `json:"summary"`
		ParentCall   string `json:"parentToolCallId"`
		Source       string `json:"source"`
		Continuation bool   `json:"isAutopilotContinuation"`

		ToolName  string          `json:"toolName"`
		Arguments json.RawMessage `json:"arguments"`
		Result    struct {
			Content string `json:"content"`
		} `json:"result"`
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
		// Telemetry alone tells a person's answer from a tool's output.
		Telemetry struct {
			Properties struct {
				Outcome string `json:"outcome"`
				Action  string `json:"elicitation_action"`
			} `json:"properties"`
		} `json:"toolTelemetry"`
	} `json:"data"`
}

var spokenTypes = []string{userMessage, assistantMessage, toolStart, toolComplete, taskComplete, sessionError, abort}

// maySpeak rules out most lines by their first bytes. Without tools, only a tool
// that talks to the user counts.
func maySpeak(l logtail.Line, tools bool) bool {
	name, start := typeOf(l), l.Head[:min(len(l.Head), 512)]
	switch {
	case name == nil:
		return true
	case !tools && string(name) == toolStart:
		return bytes.Contains(start, []byte(`"ask_user"`)) || bytes.Contains(start, []byte(`"exit_plan_mode"`))
	case !tools && string(name) == toolComplete:
		return bytes.Contains(start, []byte(`"User `))
	}
	return slices.Contains(spokenTypes, string(name))
}

// parseSaid returns what a line says, without its session. Of an over-long line
// it returns only the start of the text.
func parseSaid(l logtail.Line, tools bool) (api.Said, bool) {
	if !maySpeak(l, tools) {
		return api.Said{}, false
	}
	var s spoken
	if l.Tail == nil {
		kit.Decode(l.Head, &s)
	} else {
		e := parseEnds(l)
		s.Type, s.Time, s.Subagent, s.Data.ParentCall = e.Type, e.Time, e.Subagent, e.Data.ParentCall
		s.Data.Source = e.Data.Source
	}
	role, text := s.words()
	if l.Tail != nil && role != "" {
		text = strings.Join(slices.Collect(pieces(bytes.NewReader(l.Head), logtail.Line{Head: l.Head, End: int64(len(l.Head))})), "")
	}
	if role != "" && (s.Subagent != "" || s.Data.ParentCall != "") {
		role = api.FromTool
	}
	wanted := role != "" && (tools || role != api.FromTool) && strings.TrimSpace(text) != ""
	return api.Said{Time: s.Time, Role: role, Text: text}, wanted
}

func (s spoken) words() (api.Speaker, string) {
	d := &s.Data
	switch s.Type {
	case userMessage:
		// Copilot writes these prompts itself, and does not show them.
		if d.Continuation || kit.StartsWith(d.Source, "skill", "system", "autopilot") {
			return "", ""
		}
		return api.FromUser, strings.TrimSpace(strings.TrimPrefix(d.Content, program.ZeroWidthSpace))
	case assistantMessage, taskComplete:
		return api.FromAssistant, cmp.Or(d.Content, d.Summary)
	case sessionError:
		return api.FromError, d.Message
	case abort:
		return api.FromError, kit.Aborted
	case toolStart:
		if dialogTools[d.ToolName] != "" {
			args := parseAsk(d.Arguments)
			return api.FromAssistant, cmp.Or(args.Message, args.Question, args.Summary)
		}
		return api.FromTool, d.ToolName + ": " + strings.Join(kit.Values(d.Arguments), "\n")
	case toolComplete:
		if told := d.Telemetry.Properties; told.Outcome == "answered" || told.Action == "accept" {
			_, answer, _ := strings.Cut(d.Result.Content, ": ")
			return api.FromUser, strings.TrimSpace(answer)
		}
		return api.FromTool, cmp.Or(d.Result.Content, d.Error.Message)
	}
	return "", ""
}
