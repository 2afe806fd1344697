package model

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
)

// Copilot speaks OpenAI's chat completions API.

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
	pilot = regexp.MustCompile(`\[pilot (\w+)\]`)
	// Copilot wraps each prompt in notes of its own.
	notes = regexp.MustCompile(`(?s)<` + noteTags + `>.*?</` + noteTags + `>`)
)

func (s *Server) serveChat(w http.ResponseWriter, r *http.Request) {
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
	// Autopilot urges the model on in words of its own.
	if strings.Contains(prompts[len(prompts)-1], "not yet marked the task as complete") {
		for _, m := range pilot.FindAllStringSubmatch(prompts[max(len(prompts)-2, 0)], -1) {
			s.wait(r.Context(), m[1])
		}
		write(w, req.Stream, call("task_complete", toolArgs{Summary: "the task is done"}))
		return
	}
	next := s.obey(r.Context(), prompts)
	answer := reply{Content: next.text}
	switch arg := next.text; next.verb {
	case "run", "risky":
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
	case "fail":
		refuse(w)
		return
	}
	write(w, req.Stream, answer)
}
