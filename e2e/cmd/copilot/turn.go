package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"os"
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
	s.emit("user.message", data{Content: prompt, Mode: c.mode()})
	s.emit("assistant.turn_start", data{})
	c.say(prompt)
	c.working, c.prompt = true, prompt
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
		if c.finishTurn(); c.mode() == "autopilot" && !c.working {
			c.urgeOn()
		}
		return
	}
	c.startTools(reply.Calls)
}

func (c *copilot) finishTurn() {
	c.end("assistant.turn_end", data{})
	if prompt := c.pending; prompt != "" {
		c.pending = ""
		c.submit(prompt)
	}
}
