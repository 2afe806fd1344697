// Package model is a stand-in for a language model, so that the real Copilot CLI,
// Claude Code and Codex run offline and with no account. It speaks the API of each, and
// obeys directives in the latest prompt:
//
//	[slow 3s]        delay the reply
//	[gate NAME]      hold the reply until Open(NAME)
//	[run CMD]        call the shell tool, then reply with its output
//	[risky CMD]      the same, for a command that needs approval even in a sandbox
//	[bg CMD]         start CMD as a background shell
//	[detach CMD]     start CMD as a detached one, like a dev server
//	[ask TEXT]       ask the user a question
//	[calls FILE]     call the tools in a JSON file, all in one step: [{"name", "arguments"}]
//	[tool NAME JSON] call any tool of Claude's or Codex's
//	[plan]           put a plan up for approval
//	[delegate NAME]  start a background subagent that works until Open(NAME)
//	[pilot NAME]     in autopilot: reply at once, and complete the task after Open(NAME)
//	[fail]           answer with an HTTP error
//	[history]        reply with every prompt of the conversation
//
// Any other prompt is echoed. [detach], [calls] and [pilot] are for Copilot alone.
package model

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
)

// Server is the model's HTTP handler. The zero value is ready to use.
type Server struct {
	mu      sync.Mutex
	gates   map[string]chan struct{}
	witness Witness
}

// Witness is told the prompts of each conversation that is to be answered. What it returns
// is told whether the program was still there for the answer.
type Witness func(prompts []string) (answered func(bool))

// Watch sets the server's witness.
func (s *Server) Watch(w Witness) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.witness = w
}

// Open lets through the replies held by [gate name], now and later.
func (s *Server) Open(name string) { close(s.gate(name)) }

func (s *Server) gate(name string) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gates == nil {
		s.gates = map[string]chan struct{}{}
	}
	if s.gates[name] == nil {
		s.gates[name] = make(chan struct{})
	}
	return s.gates[name]
}

func (s *Server) wait(ctx context.Context, gate string) {
	select {
	case <-s.gate(gate):
	case <-ctx.Done():
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case r.Method != http.MethodPost:
		http.NotFound(w, r)
	case strings.HasSuffix(path, "/count_tokens"):
		_, _ = io.WriteString(w, `{"input_tokens":1}`)
	case strings.HasSuffix(path, "/messages"):
		s.serveMessages(w, r)
	case strings.HasSuffix(path, "/responses"):
		s.serveResponses(w, r)
	default:
		s.serveChat(w, r)
	}
}

var directive = regexp.MustCompile(`\[(slow|gate|run|risky|bg|detach|ask|calls|tool|plan|delegate|pilot|fail|history) ?([^\]]*)\]`)

// action is what the model does about a prompt: a directive that calls a tool or fails,
// or with no verb, a reply.
type action struct{ verb, text string }

// obey waits as the last of the prompts says, and returns what to do then.
func (s *Server) obey(ctx context.Context, prompts []string) action {
	s.mu.Lock()
	witness := s.witness
	s.mu.Unlock()
	if witness != nil {
		answered := witness(prompts)
		defer func() { answered(ctx.Err() == nil) }()
	}
	prompt := prompts[len(prompts)-1]
	next := action{text: fmt.Sprintf("echo: %.200s", prompt)}
	for _, m := range directive.FindAllStringSubmatch(prompt, -1) {
		switch verb, arg := m[1], m[2]; verb {
		case "slow":
			delay, _ := time.ParseDuration(arg)
			select {
			case <-time.After(delay):
			case <-ctx.Done():
			}
		case "gate":
			s.wait(ctx, arg)
		case "history":
			next = action{text: "history: " + strings.Join(prompts[:len(prompts)-1], " | ")}
		case "pilot":
		default:
			next = action{verb, arg}
		}
	}
	return next
}

func refuse(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = io.WriteString(w, `{"type":"error","error":{"type":"invalid_request_error","message":"the model refused"}}`)
}

// stream sends server-sent events, each of which is a JSON object that begins with its type.
func stream(w http.ResponseWriter, events ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", strings.Split(e, `"`)[3], e)
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// texts reads content given either as a string or as a list of parts.
func texts(content json.RawMessage) (all []string) {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return []string{text}
	}
	var parts []struct{ Text string }
	_ = json.Unmarshal(content, &parts)
	for _, p := range parts {
		all = append(all, p.Text)
	}
	return all
}
