// Package model is a stand-in for a language model, so that the real Copilot
// CLI runs offline and with no account. It speaks OpenAI's chat completions
// API and obeys directives in the latest prompt:
//
//	[slow 3s]        delay the reply
//	[gate NAME]      hold the reply until Open(NAME)
//	[run CMD]        call the bash tool, then reply with its output
//	[bg CMD]         start CMD as a background shell
//	[detach CMD]     start CMD as a detached one, like a dev server
//	[ask TEXT]       call the ask_user tool
//	[calls FILE]     call the tools in a JSON file, all in one step: [{"name", "arguments"}]
//	[plan]           put a plan up for approval
//	[delegate NAME]  start a background subagent that works until Open(NAME)
//	[pilot NAME]     in autopilot: reply at once, and complete the task after Open(NAME)
//	[fail]           answer with an HTTP error
//	[history]        reply with every prompt of the conversation
//
// Any other prompt is echoed.
package model

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
)

// Server is the model's HTTP handler. The zero value is ready to use.
type Server struct {
	mu    sync.Mutex
	gates map[string]chan struct{}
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

// Env returns the variables that point Copilot at a model served at url.
func Env(url string) []string {
	return []string{
		"COPILOT_OFFLINE=true",
		"COPILOT_AUTO_UPDATE=false",
		"COPILOT_MODEL=local",
		"COPILOT_PROVIDER_BASE_URL=" + url + "/v1",
	}
}

const noteTags = `(current_datetime|reminder|system_reminder|system_notification|working_directory_changed|mode_changed_notice|tools_changed_notice)`

var (
	directive = regexp.MustCompile(`\[(slow|gate|run|bg|detach|ask|calls|plan|delegate|pilot|fail|history) ?([^\]]*)\]`)
	pilot     = regexp.MustCompile(`\[pilot (\w+)\]`)
	// Copilot wraps each prompt in notes of its own.
	notes = regexp.MustCompile(`(?s)<` + noteTags + `>.*?</` + noteTags + `>`)
)

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var req request
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil || len(req.Messages) == 0 {
		http.Error(w, "expected a chat completion request", http.StatusBadRequest)
		return
	}
	if last := req.Messages[len(req.Messages)-1]; last.Role == "tool" {
		write(w, req.Stream, reply{Content: "tool said: " + last.text()})
		return
	}
	var prompts []string
	for _, m := range req.Messages {
		if text := strings.TrimSpace(notes.ReplaceAllString(m.text(), "")); m.Role == "user" && text != "" {
			prompts = append(prompts, text)
		}
	}
	// Copilot also asks for session titles, with no tools on offer.
	if len(req.Tools) == 0 || len(prompts) == 0 {
		write(w, req.Stream, reply{Content: "Offline session"})
		return
	}
	// A notice that a shell or a subagent has finished is no prompt.
	if last := req.Messages[len(req.Messages)-1].text(); strings.Contains(last, "<system_notification>") && strings.TrimSpace(notes.ReplaceAllString(last, "")) == "" {
		write(w, req.Stream, reply{Content: "noted"})
		return
	}
	prompt := prompts[len(prompts)-1]
	// Autopilot urges the model on in words of its own.
	if m := pilot.FindStringSubmatch(strings.Join(prompts, "\n")); m != nil && !pilot.MatchString(prompt) && strings.Contains(prompt, "task_complete") {
		s.wait(r.Context(), m[1])
		write(w, req.Stream, call("task_complete", toolArgs{Summary: "the task is done"}))
		return
	}
	answer := reply{Content: fmt.Sprintf("echo: %.200s", prompt)}
	for _, m := range directive.FindAllStringSubmatch(prompt, -1) {
		switch verb, arg := m[1], m[2]; verb {
		case "slow":
			delay, _ := time.ParseDuration(arg)
			select {
			case <-time.After(delay):
			case <-r.Context().Done():
			}
		case "gate":
			s.wait(r.Context(), arg)
		case "run":
			answer = call("bash", toolArgs{Command: arg, Description: "Run a command"})
		case "bg":
			answer = call("bash", toolArgs{Command: arg, Description: "Run in the background", Mode: "async"})
		case "detach":
			answer = call("bash", toolArgs{Command: arg, Description: "Run a server", Mode: "async", Detach: true})
		case "plan":
			answer = call("exit_plan_mode", toolArgs{Summary: "the plan"})
		case "delegate":
			answer = call("task", toolArgs{Name: arg, Description: "Help", Prompt: "[gate " + arg + "]", AgentType: "general-purpose", Mode: "background"})
		case "ask":
			answer = call("ask_user", question(arg))
		case "calls":
			answer = callsIn(arg)
		case "history":
			answer.Content = "history: " + strings.Join(prompts[:len(prompts)-1], " | ")
		case "fail":
			http.Error(w, `{"error":{"message":"the model refused"}}`, http.StatusBadRequest)
			return
		}
	}
	write(w, req.Stream, answer)
}
