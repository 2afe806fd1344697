package main

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

// Work that goes on after the model has answered: subagents and autopilot.

// delegate starts a background subagent, which logs nothing while the model thinks.
func (c *copilot) delegate(call toolCall) {
	s, id, prompt := c.current(), uuid.NewString(), call.args().Prompt
	s.emitAs(id, "subagent.started", data{Call: call.ID, ExecutionMode: "background"})
	s.emitAs(id, "user.message", data{Content: prompt})
	c.subagents++
	go func() {
		reply := ask([]message{{Role: "user", Content: prompt}})
		c.steps <- func() {
			s.emitAs(id, "assistant.message", data{Content: reply.Content})
			s.emitAs(id, "subagent.completed", data{Call: call.ID})
			if c.subagents--; !c.working && s == c.current() {
				c.notify()
			}
		}
	}()
	c.toolDone(call, "Agent started in background")
}

// notify begins a turn with no prompt.
func (c *copilot) notify() {
	const notice = "<system_notification>An agent has finished.</system_notification>"
	s := c.current()
	s.emit("system.notification", data{Content: notice})
	s.emit("assistant.turn_start", data{})
	c.working = true
	c.consult([]message{{Role: "user", Content: "earlier"}, {Role: "user", Content: notice}})
}

// mode is as a prompt's event gives it.
func (c *copilot) mode() string {
	if slices.Contains(c.args, "--autopilot") {
		return "autopilot"
	}
	return ""
}

// urgeOn goes on after an answer in autopilot. Until then nothing says that it will.
func (c *copilot) urgeOn() {
	const pause = 300 * time.Millisecond
	c.later(func() func() {
		time.Sleep(pause)
		return func() {
			if c.working {
				return
			}
			s := c.current()
			s.emit("user.message", data{Source: "autopilot", Mode: c.mode(), Continuation: true})
			s.emit("assistant.turn_start", data{})
			c.working = true
			c.consult([]message{{Role: "user", Content: c.prompt}, {Role: "user", Content: "You have not yet marked the task as complete using the task_complete tool."}})
		}
	})
}

func (c *copilot) completeTask(call toolCall) {
	s, summary := c.current(), call.args().Summary
	s.emit("tool.execution_complete", data{Call: call.ID})
	s.emit("session.task_complete", data{Summary: summary})
	c.say(summary)
	c.finishTurn()
}
