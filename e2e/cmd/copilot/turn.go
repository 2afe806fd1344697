package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"syscall"
)

type message struct {
	Role    string     `json:"role"`
	Content string     `json:"content"`
	Calls   []toolCall `json:"tool_calls,omitempty"`
	err     error
}

type toolCall struct {
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func ask(messages []message) message {
	body, _ := json.Marshal(struct {
		Messages []message  `json:"messages"`
		Tools    []struct{} `json:"tools"`
	}{messages, []struct{}{{}}})
	resp, err := http.Post(os.Getenv("COPILOT_PROVIDER_BASE_URL")+"/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		return message{err: err}
	}
	defer resp.Body.Close()
	var completion struct{ Choices []struct{ Message message } }
	if json.NewDecoder(resp.Body).Decode(&completion) != nil || len(completion.Choices) == 0 {
		return message{err: errors.New("the model refused")}
	}
	return completion.Choices[0].Message
}

// later does slow work off the main loop, and then runs what it returns there,
// unless the turn has been aborted since.
func (c *copilot) later(work func() func()) {
	turn := c.turn
	go func() {
		next := work()
		c.steps <- func() {
			if c.turn == turn {
				next()
			}
		}
	}()
}

func (c *copilot) begin(prompt string) {
	s := c.current()
	s.lock()
	s.describe(prompt)
	s.emit("user.message", data{Content: prompt})
	s.emit("assistant.turn_start", data{})
	c.say(prompt)
	c.working = true
}

func (c *copilot) consult(messages []message) {
	c.later(func() func() {
		reply := ask(messages)
		return func() { c.answered(reply) }
	})
}

func (c *copilot) end(kind string, d data) {
	c.current().emit(kind, d)
	c.working = false
	c.turn++
}

func (c *copilot) answered(reply message) {
	s := c.current()
	if reply.err != nil {
		c.end("session.error", data{Message: reply.err.Error()})
		return
	}
	if s.emit("assistant.message", data{Content: reply.Content, Requests: reply.Calls}); len(reply.Calls) == 0 {
		c.say(reply.Content)
		c.end("assistant.turn_end", data{})
		return
	}
	call := reply.Calls[0]
	s.emit("tool.execution_start", data{Tool: call.Function.Name, Call: call.ID})
	abort := func() { c.end("abort", data{}) }
	switch {
	case call.Function.Name == "ask_user":
		c.dialog = &dialog{"Question", func() { c.toolDone(call, "an answer") }, abort}
	case c.allowsAll():
		c.runTool(call)
	default:
		s.emit("permission.requested", data{Request: call.ID})
		c.dialog = &dialog{"Do you want to run this command?", func() {
			s.emit("permission.completed", data{Request: call.ID})
			c.runTool(call)
		}, abort}
	}
}

// shell has a process session of its own, and no terminal.
func (c *copilot) shell(command string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", command)
	cmd.Env = append(markers(c.current().id), "COPILOT_CLI=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (c *copilot) runTool(call toolCall) {
	var args struct{ Command, Mode string }
	must(json.Unmarshal([]byte(call.Function.Arguments), &args))
	cmd := c.shell(args.Command)
	if args.Mode == "async" {
		must(cmd.Start())
		go func() { _ = cmd.Wait() }()
		c.toolDone(call, "started")
		return
	}
	c.later(func() func() {
		out, _ := cmd.CombinedOutput()
		return func() { c.toolDone(call, string(out)) }
	})
}

func (c *copilot) toolDone(call toolCall, result string) {
	s := c.current()
	s.emit("tool.execution_complete", data{Call: call.ID})
	s.emit("assistant.turn_end", data{})
	s.emit("assistant.turn_start", data{})
	c.consult([]message{{Role: "tool", Content: result}})
}
