package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"ca/internal/program/kit"
)

// line is one of a transcript's, with the fields that ca uses.
type line struct {
	Type    string    `json:"type"`
	Time    time.Time `json:"timestamp"`
	Payload struct {
		Type string `json:"type"`
		Turn string `json:"turn_id"`
		// A turn's record has its settings among its other fields.
		threadSettings
		Applied threadSettings `json:"thread_settings"`
		Error   *struct {
			Message string `json:"message"`
		} `json:"error"`
		// Message is a prompt or a reply in the older format, which a resumed older file keeps.
		Message string `json:"message"`
		Item    struct {
			Type    string          `json:"type"`
			Text    string          `json:"text"`
			Content json.RawMessage `json:"content"`
		} `json:"item"`

		Call      string          `json:"call_id"`
		Name      string          `json:"name"`
		Arguments string          `json:"arguments"`
		Input     string          `json:"input"`
		Output    json.RawMessage `json:"output"`
	} `json:"payload"`
}

// textOf reads content that is a list of parts, or a string.
func textOf(content json.RawMessage) string {
	if bytes.HasPrefix(content, []byte(`"`)) {
		return kit.Plain(content)
	}
	var parts []struct {
		Text string `json:"text"`
	}
	kit.Decode(content, &parts)
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// Parse implements kit.Format.
func (home) Parse(text []byte) kit.Record {
	var l line
	kit.Decode(text, &l)
	p := &l.Payload
	r := kit.Record{ID: p.Turn + "/" + p.Type + l.Time.Format("150405.000"), Time: l.Time}
	switch l.Type {
	case "session_meta":
		r.Dir = p.Cwd
	case "turn_context":
		r.Dir, r.Settings = p.Cwd, p.settings()
	case "event_msg":
		l.readEvent(&r)
	case "response_item":
		l.readTool(&r)
	}
	if r.Kind == kit.Other {
		r.ID = ""
	}
	return r
}

func (l *line) readEvent(r *kit.Record) {
	p := &l.Payload
	switch cmp.Or(p.Item.Type, p.Type) {
	case "thread_settings_applied":
		r.Dir, r.Settings = p.Applied.Cwd, p.Applied.settings()
	case "task_started":
		r.Kind = kit.Begin
	case "UserMessage", "user_message":
		// Each turn has its own Begin.
		r.Kind, r.Steers, r.Text = kit.Prompt, true, strings.TrimSpace(p.Message+textOf(p.Item.Content))
	case "AgentMessage", "agent_message", "Plan":
		r.Kind, r.Text = kit.Reply, p.Message+p.Item.Text+textOf(p.Item.Content)
	case "turn_aborted":
		r.Kind = kit.Abort
	case "task_complete":
		r.Kind, r.Final = kit.End, true
		if p.Error != nil {
			r.Kind, r.Final, r.Text = kit.Failure, false, p.Error.Message
		}
	}
	if p.Type == "item_started" {
		r.Kind = kit.Other
	}
}

func (l *line) readTool(r *kit.Record) {
	switch p := &l.Payload; p.Type {
	case "function_call", "custom_tool_call":
		r.Kind, r.Call, r.Text = kit.Call, p.Call, p.Name+": "+p.Input
		if p.Arguments != "" {
			r.Text += strings.Join(kit.Values([]byte(p.Arguments)), "\n")
		}
		if question := kit.QuestionsIn([]byte(p.Arguments)); question != "" {
			r.Asks, r.Text = true, question
		}
	case "function_call_output", "custom_tool_call_output":
		r.Kind, r.Call, r.Text = kit.Result, p.Call, textOf(p.Output)
		if strings.HasPrefix(r.Text, `{"answers":`) {
			r.Asks, r.Text = true, answersIn(r.Text)
		}
	}
}

func answersIn(output string) string {
	var result struct {
		Answers json.RawMessage `json:"answers"`
	}
	kit.Decode([]byte(output), &result)
	var all []string
	for _, value := range kit.Members(result.Answers) {
		var answer struct {
			Answers []string `json:"answers"`
		}
		kit.Decode(value, &answer)
		all = append(all, answer.Answers...)
	}
	return strings.ReplaceAll(strings.Join(all, "\n"), "user_note: ", "")
}
