package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

type request struct {
	Stream   bool              `json:"stream"`
	Messages []message         `json:"messages"`
	Tools    []json.RawMessage `json:"tools"`
}

type message struct {
	Role    string          `json:"role"`
	Content json.RawMessage `json:"content"`
}

func (m message) text() string { return strings.Join(texts(m.Content), "") }

type reply struct {
	Role      string     `json:"role"`
	Content   string     `json:"content"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
}

type toolCall struct {
	Index    int    `json:"index"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type toolArgs struct {
	Command     string          `json:"command,omitempty"`
	Description string          `json:"description,omitempty"`
	Mode        string          `json:"mode,omitempty"`
	Detach      bool            `json:"detach,omitempty"`
	Name        string          `json:"name,omitempty"`
	Prompt      string          `json:"prompt,omitempty"`
	AgentType   string          `json:"agent_type,omitempty"`
	Summary     string          `json:"summary,omitempty"`
	Question    string          `json:"question,omitempty"`
	Message     string          `json:"message,omitempty"`
	Schema      json.RawMessage `json:"requestedSchema,omitempty"`
}

// question fills in both forms of ask_user that Copilot versions offer.
func question(text string) toolArgs {
	schema := `{"properties":{"answer":{"type":"string","title":"Answer"}}}`
	return toolArgs{Question: text, Message: text, Schema: json.RawMessage(schema)}
}

func (r *reply) add(name string, args json.RawMessage) {
	c := toolCall{Index: len(r.ToolCalls), Type: "function"}
	c.ID = fmt.Sprintf("call_%d_%d", time.Now().UnixNano(), c.Index)
	c.Function.Name, c.Function.Arguments = name, string(args)
	r.ToolCalls = append(r.ToolCalls, c)
}

func call(name string, args toolArgs) (r reply) {
	encoded, _ := json.Marshal(args)
	r.add(name, encoded)
	return r
}

func callsIn(path string) (r reply) {
	var calls []struct {
		Name      string
		Arguments json.RawMessage
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &calls)
	}
	if err != nil {
		return reply{Content: err.Error()}
	}
	for _, c := range calls {
		r.add(c.Name, c.Arguments)
	}
	return r
}

type choice struct {
	Index   int    `json:"index"`
	Message *reply `json:"message,omitempty"`
	Delta   *reply `json:"delta,omitempty"`
	Finish  string `json:"finish_reason"`
}

type completion struct {
	ID      string         `json:"id"`
	Object  string         `json:"object"`
	Model   string         `json:"model"`
	Choices []choice       `json:"choices"`
	Usage   map[string]int `json:"usage"`
}

func write(w http.ResponseWriter, stream bool, r reply) {
	r.Role = "assistant"
	c := choice{Finish: "stop"}
	if len(r.ToolCalls) > 0 {
		c.Finish = "tool_calls"
	}
	object, contentType, frame := "chat.completion", "application/json", "%s"
	if stream {
		c.Delta = &r
		object, contentType, frame = "chat.completion.chunk", "text/event-stream", "data: %s\n\ndata: [DONE]\n\n"
	} else {
		c.Message = &r
	}
	body, _ := json.Marshal(completion{
		ID: "offline", Object: object, Model: "local", Choices: []choice{c},
		Usage: map[string]int{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
	})
	w.Header().Set("Content-Type", contentType)
	_, _ = fmt.Fprintf(w, frame, body)
}
