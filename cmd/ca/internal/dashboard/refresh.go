package dashboard

import (
	"errors"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"ca/cmd/ca/internal/view"
	"ca/internal/api"
)

// Each kind of refresh schedules its next only when it has come back, so slow
// ones do not pile up. One that is not periodic schedules nothing.
const (
	observeEvery = time.Second
	previewEvery = 400 * time.Millisecond
	examineEvery = 5 * time.Second
)

type (
	observeTick struct{}
	examineTick struct{}
	previewTick struct{}

	fleetMsg struct {
		periodic bool
		rows     []api.Agent
		err      error
	}
	findingsMsg struct {
		periodic bool
		findings []api.Finding
	}
	previewMsg struct {
		periodic    bool
		agent, text string
	}
)

func after(delay time.Duration, msg tea.Msg) tea.Cmd {
	return tea.Tick(delay, func(time.Time) tea.Msg { return msg })
}

func again(periodic bool, delay time.Duration, tick tea.Msg) tea.Cmd {
	if !periodic {
		return nil
	}
	return after(delay, tick)
}

func (m *model) refresh(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case observeTick:
		return m.observe(true)
	case examineTick:
		return m.examine(true)
	case previewTick:
		return m.capture(true)
	case fleetMsg:
		m.loaded, m.rows, m.trouble = true, msg.rows, msg.err
		return again(msg.periodic, observeEvery, observeTick{})
	case findingsMsg:
		m.findings = msg.findings
		return again(msg.periodic, examineEvery, examineTick{})
	case previewMsg:
		if msg.agent == m.selected {
			m.preview = msg
		}
		return again(msg.periodic, previewEvery, previewTick{})
	}
	return nil
}

func (m *model) observe(periodic bool) tea.Cmd {
	return func() tea.Msg {
		listing, err := m.fleet.List(m.ctx, api.ListOptions{Memory: true, Titles: true})
		if err == nil && listing.Incomplete != "" {
			err = errors.New(listing.Incomplete)
		}
		slices.SortStableFunc(listing.Agents, func(a, b api.Agent) int {
			return slices.Index(view.Urgency, a.State) - slices.Index(view.Urgency, b.State)
		})
		return fleetMsg{periodic, listing.Agents, err}
	}
}

func (m *model) examine(periodic bool) tea.Cmd {
	return func() tea.Msg {
		report, _ := m.fleet.Examine(m.ctx, api.Examination{})
		return findingsMsg{periodic, report.Findings}
	}
}

func (m *model) capture(periodic bool) tea.Cmd {
	msg := previewMsg{periodic: periodic, agent: m.selected}
	r := m.current()
	return func() tea.Msg {
		if r.Pane != "" {
			msg.text, _ = m.fleet.Preview(m.ctx, string(r.Pane))
		}
		return msg
	}
}
