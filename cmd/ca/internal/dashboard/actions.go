package dashboard

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
)

type (
	statusMsg string
	// noticeMsg is what an action says while it is under way.
	noticeMsg   string
	questionMsg struct {
		text string
		// answered is called once, with the user's answer.
		answered func(yes bool) tea.Cmd
	}
	// doneMsg ends an action, and may lead to an attach.
	doneMsg struct {
		text     string
		err      error
		client   *exec.Cmd
		switched bool
		// out is the send or the answer that it was.
		out *outgoing
	}
)

// ifYes returns a question that leads to one thing, or to nothing.
func ifYes(text string, then func() tea.Cmd) questionMsg {
	return questionMsg{text, func(yes bool) tea.Cmd {
		if !yes {
			return nil
		}
		return then()
	}}
}

// confirm puts an action's question to the user, and waits for the answer.
func (m *model) confirm(send func(tea.Msg), question string) bool {
	answer := make(chan bool, 1)
	send(questionMsg{question, func(yes bool) tea.Cmd { answer <- yes; return nil }})
	select {
	case yes := <-answer:
		return yes
	case <-m.ctx.Done():
		return false
	}
}

func (m *model) act(status string, action func() doneMsg) tea.Cmd {
	m.status = status
	m.pending++
	return func() tea.Msg { return action() }
}

func (m *model) finish(done doneMsg) tea.Cmd {
	m.pending--
	m.status = done.text
	if done.err != nil {
		m.status = done.err.Error()
	}
	if done.out != nil {
		m.settle(done.out, done.err)
	}
	switch {
	case done.err != nil:
	case done.switched && m.popup && m.pending == 0:
		return tea.Quit
	case done.client != nil:
		return tea.ExecProcess(done.client, func(err error) tea.Msg {
			if err != nil {
				return statusMsg(filepath.Base(done.client.Path) + " ended with " + err.Error())
			}
			return statusMsg("")
		})
	}
	return tea.Batch(m.observe(), m.examine())
}

func (m *model) start(agent string, launch api.Launch, attach bool) tea.Cmd {
	return m.act("starting "+agent+"…", func() (done doneMsg) {
		up, err := m.fleet.UpOne(m.ctx, agent, launch)
		if err != nil || !attach {
			return doneMsg{text: agent + ": " + up.Result, err: err}
		}
		done.client, done.err = m.fleet.Attach(m.ctx, up)
		done.switched = done.client == nil
		return done
	})
}

// create takes a name, and after it a folder if there is one.
func (m *model) create(line string) tea.Cmd {
	name, dir, _ := strings.Cut(line, " ")
	return m.start(name, api.Launch{Dir: strings.Trim(strings.TrimSpace(dir), `"'`)}, true)
}

// actOn runs a verb on one agent, without force, and shows its outcome. status has a %s for the agent.
func actOn[How any](m *model, agent, status string, verb api.Verb[How, []api.Outcome]) tea.Cmd {
	return m.act(fmt.Sprintf(status, agent), func() doneMsg {
		o := machines.Outcomes(m.ctx, m.fleet, verb.For(agent))[0]
		return doneMsg{text: agent + ": " + o.Result, err: o.Err}
	})
}

func (m *model) fix(agent string) tea.Cmd {
	return m.act("fixing "+agent+"…", func() doneMsg {
		report, err := m.fleet.Examine(m.ctx, api.Examination{Agents: []string{agent}, Fix: true})
		found := report.Findings
		if i := slices.IndexFunc(found, api.Finding.Remains); i >= 0 {
			f := found[i]
			return doneMsg{text: fmt.Sprintf("%s: %s %s: %s", agent, f.Kind, f.Outcome, f.Action), err: err}
		}
		if slices.ContainsFunc(found, api.Finding.Noteworthy) {
			return doneMsg{text: agent + ": fixed", err: err}
		}
		return doneMsg{text: agent + ": nothing to fix", err: err}
	})
}
