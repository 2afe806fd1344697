package dashboard

import (
	"errors"
	"time"

	tea "charm.land/bubbletea/v2"

	"ca/cmd/ca/internal/machines"
	"ca/cmd/ca/internal/view"
	"ca/internal/api"
	"ca/internal/render"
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
		periodic bool
		agent    string
		// result and active are the agent's, as listed before the rest was read.
		result api.OrNull
		active time.Time
		// pane is its screen. The others are the last exchange.
		pane, prompt, reply, failure string
		err                          error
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
		m.loaded, m.trouble = true, msg.err
		m.setRows(msg.rows)
		return again(msg.periodic, observeEvery, observeTick{})
	case findingsMsg:
		m.findings = msg.findings
		return again(msg.periodic, examineEvery, examineTick{})
	case previewMsg:
		if msg.agent == m.selected {
			if msg.agent != m.preview.agent || msg.result != m.preview.result {
				m.previewSince, m.scroll = time.Now(), 0
			}
			m.preview = msg
		}
		if time.Since(m.lastKey) < presentTime {
			m.markRead(readTime)
		}
		return again(msg.periodic, previewEvery, previewTick{})
	}
	return nil
}

func (m *model) observe(periodic bool) tea.Cmd {
	return func() tea.Msg {
		listing, err := m.fleet.List(m.ctx, api.ListOptions{Memory: true, Titles: true, Work: true})
		if err == nil && listing.Incomplete != "" {
			err = errors.New(listing.Incomplete)
		}
		return fleetMsg{periodic, view.Addressed(listing.Agents), err}
	}
}

func (m *model) examine(periodic bool) tea.Cmd {
	return func() tea.Msg {
		report, _ := m.fleet.Examine(m.ctx, api.Examination{})
		return findingsMsg{periodic, report.Findings}
	}
}

// capture reads the conversation only when the listing shows that it has moved on.
func (m *model) capture(periodic bool) tea.Cmd {
	r, msg, live := m.current(), m.preview, m.live
	isCurrent := msg.agent == r.Name && msg.result == r.Result && msg.active.Equal(r.Active()) && msg.err == nil
	return func() tea.Msg {
		if !isCurrent && r.Name != "" && r.Reason != api.NoAnswer {
			msg = m.readExchange(r)
		}
		msg.periodic = periodic
		if live && r.Pane != "" {
			msg.pane, _ = machines.Do(m.ctx, m.fleet, api.PreviewVerb.For(api.Address(string(r.Pane), r.Machine)))
		}
		return msg
	}
}

func (m *model) readExchange(r api.Agent) previewMsg {
	// A long turn has many messages between its prompt and its reply.
	const messages, characters, reach = 50, 20_000, 8 << 20
	msg := previewMsg{agent: r.Name, result: r.Result, active: r.Active()}
	log := api.LogVerb.For(r.Name).With(api.Log{Span: api.Span{Last: messages, Reach: reach}, Peek: true})
	_, msg.err = machines.Do(m.ctx, m.fleet, log.Streaming(api.EachSaid(func(said api.Said) error {
		switch text := render.Start(said.Text, characters); said.Role {
		case api.FromUser:
			msg.prompt, msg.reply, msg.failure = text, "", ""
		case api.FromError:
			msg.failure = text
		default:
			msg.reply = text
		}
		return nil
	})))
	return msg
}
