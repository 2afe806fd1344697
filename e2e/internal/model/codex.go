package model

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Codex speaks OpenAI's responses API.

// CodexConfig returns a config.toml that points Codex at a model served at url, and keeps
// it from calling anything else. Its key is in the variable MODEL_KEY.
func CodexConfig(url string) string {
	return `model = "local"
model_provider = "offline"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
tui.screen_reader_detection_done = true
features = { daemon_updates = false, plugins = false }
model_providers.offline = { name = "offline", base_url = "` + url + `/v1", env_key = "MODEL_KEY", wire_api = "responses" }
`
}

// Codex gives its own notes as prompts that are wrapped in a tag.
var codexNote = regexp.MustCompile(`^(<\w+[ >]|# AGENTS.md)`)

func (s *Server) serveResponses(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Input []struct {
			Role            string
			Content, Output json.RawMessage
		}
		Text struct{ Format json.RawMessage }
	}
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, "expected a responses request", http.StatusBadRequest)
		return
	}
	var prompts []string
	next, isPrompted := action{text: "noted"}, false
	for _, item := range req.Input {
		text := strings.TrimSpace(strings.Join(texts(item.Content), ""))
		switch {
		case item.Output != nil:
			output := strings.Join(texts(item.Output), "")
			if _, printed, isCommand := strings.Cut(output, "Output:\n"); isCommand {
				output = printed
			}
			next.text, isPrompted = "tool said: "+strings.TrimSpace(output), false
		case item.Role == "user" && !codexNote.MatchString(text):
			prompts, isPrompted = append(prompts, text), true
		case item.Role == "assistant":
			next.text, isPrompted = "noted", false
		}
	}
	// A request for a title repeats the first prompt.
	if req.Text.Format != nil {
		next.text = `{"title":"Offline session"}`
	} else if isPrompted {
		next = s.obey(r.Context(), prompts)
	}
	tool, input := "", ""
	switch arg := quote(next.text); next.verb {
	case "run":
		tool, input = "exec_command", `{"cmd":`+arg+`,"yield_time_ms":30000}`
	case "risky":
		tool, input = "exec_command", `{"cmd":`+arg+`,"yield_time_ms":30000,"sandbox_permissions":"require_escalated","justification":"May I?"}`
	case "bg":
		tool, input = "exec_command", `{"cmd":`+arg+`,"yield_time_ms":250}`
	case "ask":
		tool, input = "request_user_input", `{"questions":[{"id":"pick","question":`+arg+`,`+colours+`}]}`
	case "plan":
		next.text = "<proposed_plan>\nthe plan\n</proposed_plan>"
	case "delegate":
		tool, input = "multi_agent_v1.spawn_agent", `{"message":`+quote("[gate "+next.text+"]")+`}`
	case "tool":
		tool, input, _ = strings.Cut(next.text, " ")
	case "fail":
		refuse(w)
		return
	}
	id := strconv.FormatInt(time.Now().UnixNano(), 10)
	item := `{"type":"message","id":"msg_` + id + `","role":"assistant","content":[{"type":"output_text","text":` + quote(next.text) + `}]}`
	if namespace, name, isInside := strings.Cut(tool, "."); isInside {
		tool = name + `","namespace":"` + namespace
	}
	if tool != "" {
		item = `{"type":"function_call","call_id":"call_` + id + `","name":"` + tool + `","arguments":` + quote(input) + `}`
	}
	stream(w,
		`{"type":"response.created","response":{"id":"resp_`+id+`"}}`,
		`{"type":"response.output_item.done","item":`+item+`}`,
		`{"type":"response.completed","response":{"id":"resp_`+id+`","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}}`)
}
