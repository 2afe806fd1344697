package main

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

type toolArgs struct {
	Command, Mode, Message, Prompt, Summary string
	Choices                                 []string
}

func (call toolCall) args() (args toolArgs) {
	must(json.Unmarshal([]byte(call.Function.Arguments), &args))
	return args
}

// startTools logs every call of a step, and asks for every approval, at once.
func (c *copilot) startTools(calls []toolCall) {
	s := c.current()
	for _, call := range calls {
		s.emit("tool.execution_start", data{Tool: call.Function.Name, Call: call.ID, Arguments: json.RawMessage(call.Function.Arguments)})
		if call.Function.Name == "bash" && !c.allowsTools() {
			s.emit("permission.requested", data{Request: call.ID, Prompt: &data{Kind: "commands", Command: call.args().Command}})
		}
	}
	c.calls = calls
	c.nextTool()
}

func (c *copilot) nextTool() {
	call := c.calls[0]
	switch {
	case call.Function.Name == "ask_user":
		c.askUser(call)
	case call.Function.Name == "task":
		c.delegate(call)
	case call.Function.Name == "task_complete":
		c.completeTask(call)
	case c.allowsTools():
		c.runTool(call)
	default:
		c.askApproval(call)
	}
}

func (c *copilot) askUser(call toolCall) {
	args := call.args()
	d := &dialog{isForm: true, lines: []string{args.Message}, takesText: true, escaped: func() { c.toolDone(call, "User cancelled the request.") }}
	if len(args.Choices) > 0 {
		d.choices = append(slices.Clone(args.Choices), "Other (type your answer)")
	}
	d.taken = func(choice int, text string) {
		if !d.inField() {
			text = d.choices[choice]
		}
		c.toolDone(call, "User responded: "+text)
	}
	c.dialog = d
}

func (c *copilot) askApproval(call toolCall) {
	decide := func(kind string) {
		c.current().emit("permission.completed", data{Request: call.ID, Result: &data{Kind: kind}})
	}
	d := &dialog{
		lines: framed("Run a command", strings.Join(strings.Fields(call.args().Command), " "), "Do you want to run this command?"), takesText: true,
		choices: []string{"Yes", "Yes, and don't ask again in this directory", "No, and tell Copilot what to do differently (Esc to stop)"},
		escaped: func() { decide("cancelled"); c.end("abort", data{}) },
	}
	d.taken = func(_ int, text string) {
		if d.inField() {
			decide("denied-interactively-by-user")
			c.toolDone(call, "The user rejected this tool call. User feedback: "+text)
			return
		}
		decide("approved")
		c.runTool(call)
	}
	c.dialog = d
}

// shell has a process session of its own, and no terminal.
func (c *copilot) shell(command string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", command)
	cmd.Env = append(markers(c.current().id), "COPILOT_CLI=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (c *copilot) runTool(call toolCall) {
	args := call.args()
	cmd := c.shell(args.Command)
	if args.Mode == "async" {
		must(cmd.Start())
		go func() { _ = cmd.Wait() }()
		c.toolDone(call, "started")
		return
	}
	if len(c.calls) > 1 {
		// Copilot shows the step's next dialog at once, so that it gets the very next key.
		out, _ := cmd.CombinedOutput()
		c.toolDone(call, string(out))
		return
	}
	c.later(func() func() {
		out, _ := cmd.CombinedOutput()
		return func() { c.toolDone(call, string(out)) }
	})
}

func (c *copilot) toolDone(call toolCall, result string) {
	s := c.current()
	s.emit("tool.execution_complete", data{Call: call.ID, Result: &data{Content: result}})
	if c.calls = c.calls[1:]; len(c.calls) > 0 {
		c.nextTool()
		return
	}
	s.emit("assistant.turn_end", data{})
	s.emit("assistant.turn_start", data{})
	c.consult([]message{{Role: "tool", Content: result}})
}
