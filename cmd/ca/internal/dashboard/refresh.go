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

const (
	observeEvery = time.Second
	previewEvery = 400 * time.Millisecond
	examineEvery = 5 * time.Second
)

// loop is a refresh that repeats, and the message that its next round is due. It rests only once
// a round has come back, so slow ones do not pile up.
type loop struct {
	pause   time.Duration
	refresh func() tea.Cmd
}

func (l loop) run() tea.Cmd { return tea.Sequence(l.refresh(), l.rest) }

func (l loop) rest() tea.Msg {
	time.Sleep(l.pause)
	return l
}

type (
	fleetMsg struct {
		rows []api.Agent
		err  error
	}
	findingsMsg []api.Finding
	previewMsg  struct {
		agent string
		// result and active are the agent's, as listed before the rest was read.
		result api.OrNull
		active time.Time
		// pane is its screen. The others are the last exchange.
		pane, prompt, reply, failure string
		err                          error
	}
)

func (m *model) setPreview(msg previewMsg) {
	if msg.agent == m.selected {
		if msg.agent != m.preview.agent || msg.result != m.preview.result {
			m.previewSince, m.scroll = time.Now(), 0
		}
		m.preview = msg
	}
	if time.Since(m.lastKey) < presentTime {
		m.markRead(readTime)
	}
}

func (m *model) observe() tea.Cmd {
	return func() tea.Msg {
		listing, err := m.fleet.List(m.ctx, api.ListOptions{Memory: true, Titles: true, Work: true})
		if err == nil && listing.Incomplete != "" {
			err = errors.New(listing.Incomplete)
		}
		return fleetMsg{view.Addressed(listing.Agents), err}
	}
}

func (m *model) examine() tea.Cmd {
	return func() tea.Msg {
		report, _ := m.fleet.Examine(m.ctx, api.Examination{})
		return findingsMsg(report.Findings)
	}
}

// capture reads the conversation only when the listing shows that it has moved on.
func (m *model) capture() tea.Cmd {
	r, msg, live := m.current(), m.preview, m.live
	isCurrent := msg.agent == r.Name && msg.result == r.Result && msg.active.Equal(r.Active()) && msg.err == nil
	return func() tea.Msg {
		if !isCurrent && r.Name != "" && r.Reason != api.NoAnswer {
			msg = m.readExchange(r)
		}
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
