package dashboard

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"ca/internal/diagnose"
	"ca/internal/fault"
	"ca/supervisor"
)

type (
	statusMsg   string
	questionMsg struct {
		text string
		yes  func() tea.Cmd
	}
	// doneMsg ends an action, and may lead to a question or an attach.
	doneMsg struct {
		text     string
		err      error
		question *questionMsg
		client   *exec.Cmd
		switched bool
	}
)

func (m *model) act(status string, action func() doneMsg) tea.Cmd {
	m.status = status
	m.pending++
	return func() tea.Msg { return action() }
}

func (m *model) finish(done doneMsg) tea.Cmd {
	m.pending--
	switch m.status = done.text; {
	case done.question != nil && m.mode == browsing:
		m.ask(*done.question)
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
		outcomes, err := m.sup.Up(m.ctx, []string{agent}, supervisor.Launch{}, func(supervisor.Outcome) {})
		switch {
		case err != nil:
			return doneMsg{err: err}
		case outcomes[0].Err != nil || !attach:
			return doneMsg{text: agent + ": " + outcomes[0].Result, err: outcomes[0].Err}
		}
		done.client, done.err = m.sup.Attach(m.ctx, outcomes[0])
		done.switched = done.client == nil
		return done
	})
}

func (m *model) stop(agent string, force bool) tea.Cmd {
	return m.act("stopping "+agent+"…", func() doneMsg {
		o := m.sup.Stop(m.ctx, []string{agent}, force)[0]
		done := doneMsg{text: agent + ": " + o.Result, err: o.Err}
		if fault.CodeOf(o.Err) == fault.Busy {
			reason, _, _ := strings.Cut(o.Detail, "; try again")
			done.question = &questionMsg{reason + ". Stop it anyway?", func() tea.Cmd { return m.stop(agent, true) }}
		}
		return done
	})
}

func (m *model) send(agent, text string) tea.Cmd {
	return m.act("sending to "+agent+"…", func() doneMsg {
		_, err := m.sup.Send(m.ctx, agent, supervisor.Message{Text: text})
		return doneMsg{text: "sent to " + agent, err: err}
	})
}

func (m *model) fix(agent string) tea.Cmd {
	return m.act("fixing "+agent+"…", func() doneMsg {
		found, err := m.sup.Doctor(m.ctx, supervisor.Sweep{Agents: []string{agent}, Fix: true})
		if i := slices.IndexFunc(found, diagnose.Finding.Remains); i >= 0 {
			return doneMsg{text: fmt.Sprintf("%s: %s %s: %s", agent, found[i].Kind, found[i].Outcome, found[i].Action), err: err}
		}
		if slices.ContainsFunc(found, diagnose.Finding.Noteworthy) {
			return doneMsg{text: agent + ": fixed", err: err}
		}
		return doneMsg{text: agent + ": nothing to fix", err: err}
	})
}
