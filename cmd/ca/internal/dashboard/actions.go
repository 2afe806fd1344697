package dashboard

import (
	"fmt"
	"os/exec"
	"slices"

	tea "charm.land/bubbletea/v2"

	"ca/internal/api"
)

type (
	statusMsg   string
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
	switch {
	case done.err != nil:
		m.status = done.err.Error()
	case done.switched && m.popup:
		return tea.Quit
	case done.client != nil:
		return tea.ExecProcess(done.client, func(err error) tea.Msg {
			if err != nil {
				return statusMsg("tmux ended with " + err.Error())
			}
			return statusMsg("")
		})
	}
	return tea.Batch(m.observe(false), m.examine(false))
}

func (m *model) start(agent string, attach bool) tea.Cmd {
	return m.act("starting "+agent+"…", func() (done doneMsg) {
		outcomes, err := m.fleet.Up(m.ctx, []string{agent}, api.Launch{}, func(api.Outcome) {})
		switch {
		case err != nil:
			return doneMsg{err: err}
		case outcomes[0].Err != nil || !attach:
			return doneMsg{text: agent + ": " + outcomes[0].Result, err: outcomes[0].Err}
		}
		done.client, done.err = m.fleet.Attach(m.ctx, outcomes[0])
		done.switched = done.client == nil
		return done
	})
}

func (m *model) stop(agent string) tea.Cmd {
	return m.act("stopping "+agent+"…", func() doneMsg {
		o := m.fleet.Stop(m.ctx, []string{agent}, false)[0]
		return doneMsg{text: agent + ": " + o.Result, err: o.Err}
	})
}

func (m *model) send(agent, text string) tea.Cmd {
	return m.act("sending to "+agent+"…", func() doneMsg {
		_, err := m.fleet.Send(m.ctx, agent, api.Message{Text: text})
		return doneMsg{text: "sent to " + agent, err: err}
	})
}

func (m *model) fix(agent string) tea.Cmd {
	return m.act("fixing "+agent+"…", func() doneMsg {
		report, err := m.fleet.Examine(m.ctx, api.Examination{Agents: []string{agent}, Fix: true})
		found := report.Findings
		if i := slices.IndexFunc(found, api.Finding.Remains); i >= 0 {
			return doneMsg{text: fmt.Sprintf("%s: %s %s: %s", agent, found[i].Kind, found[i].Outcome, found[i].Action), err: err}
		}
		if slices.ContainsFunc(found, api.Finding.Noteworthy) {
			return doneMsg{text: agent + ": fixed", err: err}
		}
		return doneMsg{text: agent + ": nothing to fix", err: err}
	})
}
