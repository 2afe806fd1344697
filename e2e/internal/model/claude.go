package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Claude Code speaks Anthropic's messages API.

// Key is the made-up API key that Claude Code and Codex are given.
const Key = "made-up-key-0123456789abcdefghij"

// ClaudeEnv returns the variables that point Claude Code at a model served at url, and
// keep it from calling anything else.
func ClaudeEnv(url string) []string {
	return []string{
		"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + Key,
		"DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
}

var (
	// Claude adds notes of its own to the prompts, and wraps a long paste.
	claudeNotes = regexp.MustCompile(`(?s)<system-reminder>.*?</system-reminder>|</?pasted_content[^>]*>`)
	notAPrompt  = regexp.MustCompile(`^(<local-command|<command-|<task-notification|\[Request interrupted|\[SYSTEM NOTIFICATION)`)
)

const colours = `"header":"Pick","options":[{"label":"Red","description":"first"},{"label":"Blue","description":"second"}]`

func (s *Server) serveMessages(w http.ResponseWriter, r *http.Request) {
	var req request
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, "expected a messages request", http.StatusBadRequest)
		return
	}
	var prompts []string
	// next stays as it is unless the last thing said is a prompt.
	next, isPrompted := action{text: "noted"}, false
	for _, m := range req.Messages {
		if m.Role != "user" {
			continue
		}
		isPrompted, next.text = false, "noted"
		var parts []struct{ Content json.RawMessage }
		if _ = json.Unmarshal(m.Content, &parts); len(parts) > 0 && parts[0].Content != nil {
			next.text = "tool said: " + strings.TrimSpace(claudeNotes.ReplaceAllString(strings.Join(texts(parts[0].Content), ""), ""))
		}
		for _, text := range texts(m.Content) {
			if text = strings.TrimSpace(claudeNotes.ReplaceAllString(text, "")); text != "" && !notAPrompt.MatchString(text) {
				prompts, isPrompted = append(prompts, text), true
			}
		}
	}
	if isPrompted && len(req.Tools) > 0 {
		next = s.obey(r.Context(), prompts)
	}
	tool, input := "", ""
	switch arg := quote(next.text); next.verb {
	case "run", "risky", "bg":
		tool, input = "Bash", fmt.Sprintf(`{"command":%s,"description":"Run a command","run_in_background":%t}`, arg, next.verb == "bg")
	case "ask":
		tool, input = "AskUserQuestion", `{"questions":[{"question":`+arg+`,"multiSelect":false,`+colours+`}]}`
	case "plan":
		tool, input = "ExitPlanMode", `{"plan":"the plan"}`
	case "delegate":
		tool, input = "Agent", `{"description":"Help","subagent_type":"general-purpose","run_in_background":true,"prompt":`+quote("[gate "+next.text+"]")+`}`
	case "tool":
		tool, input, _ = strings.Cut(next.text, " ")
	case "fail":
		refuse(w)
		return
	}
	id := strconv.FormatInt(time.Now().UnixNano(), 10)
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(next.text)+`}`, "end_turn"
	if tool != "" {
		block, delta, stop = `{"type":"tool_use","id":"toolu_`+id+`","name":"`+tool+`","input":{}}`, `{"type":"input_json_delta","partial_json":`+quote(input)+`}`, "tool_use"
	}
	const usage = `"usage":{"input_tokens":1,"output_tokens":1}`
	stream(w,
		`{"type":"message_start","message":{"id":"msg_`+id+`","type":"message","role":"assistant","model":"local","content":[],`+usage+`}}`,
		`{"type":"content_block_start","index":0,"content_block":`+block+`}`,
		`{"type":"content_block_delta","index":0,"delta":`+delta+`}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"`+stop+`"},`+usage+`}`,
		`{"type":"message_stop"}`)
}
