package dashboard

import (
	"cmp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"ca/internal/diagnose"
	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/view"
	"ca/supervisor"
)

// Each kind of refresh schedules its next only when it has come back, so slow
// ones do not pile up. One that is not periodic schedules nothing.
const (
	observeEvery = time.Second
	previewEvery = 400 * time.Millisecond
	examineEvery = 5 * time.Second
)

type row struct {
	*fleet.Agent
	title  string
	memory uint64
}

type (
	observeTick struct{}
	examineTick struct{}
	previewTick struct{}

	fleetMsg struct {
		periodic bool
		rows     []row
		err      error
	}
	findingsMsg struct {
		periodic bool
		findings []diagnose.Finding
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
		snap, err := m.fleet.Observe(m.ctx, fleet.Scope{})
		if err != nil {
			return fleetMsg{periodic, nil, err}
		}
		memory := snap.Memory()
		rows := make([]row, len(snap.Agents))
		for i := range snap.Agents {
			rows[i] = row{Agent: &snap.Agents[i], memory: memory.Of(snap.Agents[i].Live)}
		}
		rows = files.Each(rows, files.Patience, func(r row) row {
			r.title = m.fleet.Title(r.Agent)
			return r
		}, func(r row) row { return r })
		slices.SortStableFunc(rows, func(a, b row) int { return slices.Index(view.Urgency, a.State) - slices.Index(view.Urgency, b.State) })
		return fleetMsg{periodic, rows, cmp.Or(snap.TmuxErr, snap.ListErr)}
	}
}

func (m *model) examine(periodic bool) tea.Cmd {
	return func() tea.Msg {
		found, _ := m.sup.Doctor(m.ctx, supervisor.Sweep{})
		return findingsMsg{periodic, found}
	}
}

func (m *model) capture(periodic bool) tea.Cmd {
	msg, id := previewMsg{periodic: periodic, agent: m.selected}, ""
	if r, ok := m.current(); ok {
		if pane, running := r.Pane(); running {
			id = pane.ID
		}
	}
	return func() tea.Msg {
		if id != "" {
			texts, _ := m.fleet.Tmux.Capture(m.ctx, id)
			msg.text = texts[id]
		}
		return msg
	}
}
