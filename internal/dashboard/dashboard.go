// Package dashboard is the screen that bare `ca` shows.
//
// Everything that can take time runs in a command of its own and comes back as
// a message, so a key never waits on a refresh.
package dashboard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"ca/configs"
	"ca/internal/diagnose"
	"ca/internal/environ"
	"ca/internal/fleet"
	"ca/internal/render"
	"ca/supervisor"
)

// mode is what keys mean at the moment.
type mode int

const (
	browsing mode = iota
	filtering
	composing
	naming
	confirming
	helping
)

type model struct {
	ctx   context.Context
	fleet *fleet.Fleet
	sup   *supervisor.Supervisor
	paint render.Painter
	// popup is true inside tmux's display-popup, which would cover an agent.
	popup         bool
	width, height int

	loaded   bool
	rows     []row
	trouble  error
	findings []diagnose.Finding
	// selected is a name, so that it follows its agent when the order changes.
	selected string
	preview  previewMsg

	mode   mode
	input  textinput.Model
	filter string
	// target is the agent that the text being composed is for.
	target   string
	question questionMsg
	status   string
	// pending counts actions under way, which quitting would cut short.
	pending int
}

// Run shows the dashboard until the user leaves it.
func Run(ctx context.Context, cfg *configs.Config, paint render.Painter) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	env := environ.List(cfg.Environ())
	m := &model{ctx: ctx, fleet: fleet.New(cfg), paint: paint, popup: env.Get("TMUX") != "" && env.Get("TMUX_PANE") == "", input: textinput.New()}
	// The terminal's own colours suit its theme, whichever that is.
	m.input.SetStyles(textinput.Styles{})
	// Ctrl+C in an attached tmux client is not for the dashboard.
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithoutSignalHandler())
	var err error
	if m.sup, err = supervisor.New(cfg, supervisor.User{Say: func(text string) { program.Send(statusMsg(text)) }}); err != nil {
		return err
	}
	if _, err = program.Run(); errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (m *model) Init() tea.Cmd {
	return tea.Batch(m.observe(true), m.examine(true), after(previewEvery, previewTick{}))
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	before := m.selected
	cmd := m.update(msg)
	if shown := m.shown(); m.index(shown) < 0 {
		if m.selected = ""; len(shown) > 0 {
			m.selected = shown[0].Name
		}
	}
	if m.selected != before {
		cmd = tea.Batch(cmd, m.capture(false))
	}
	return m, cmd
}

func (m *model) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.fitInput()
	case tea.KeyPressMsg:
		return m.press(msg)
	case tea.PasteMsg:
		return m.edit(msg)
	case statusMsg:
		m.status = string(msg)
	case doneMsg:
		return m.finish(msg)
	default:
		return m.refresh(msg)
	}
	return nil
}

// shown returns the rows that pass the filter.
func (m *model) shown() []row {
	wanted := strings.ToLower(m.filter)
	return slices.DeleteFunc(slices.Clone(m.rows), func(r row) bool {
		return !strings.Contains(strings.ToLower(r.Name+" "+string(r.State)+" "+r.title), wanted)
	})
}

func (m *model) index(rows []row) int {
	return slices.IndexFunc(rows, func(r row) bool { return r.Name == m.selected })
}

func (m *model) current() (row, bool) {
	if i := m.index(m.rows); i >= 0 {
		return m.rows[i], true
	}
	return row{}, false
}
