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

	"ca/internal/api"
	"ca/internal/render"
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
	fleet api.Fleet
	home  string
	paint render.Painter
	// popup is true inside tmux's display-popup, which would cover an agent.
	popup         bool
	width, height int

	loaded   bool
	rows     []api.Agent
	trouble  error
	findings []api.Finding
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

// Options are what the dashboard needs to know.
type Options struct {
	// Open returns the fleet, which is to speak to the given user.
	Open func(api.User) (api.Fleet, error)
	// Home is the user's folder, for shortening paths.
	Home  string
	Paint render.Painter
	// Popup is true inside tmux's display-popup.
	Popup bool
}

// Run shows the dashboard until the user leaves it.
func Run(ctx context.Context, opts Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := &model{ctx: ctx, home: opts.Home, paint: opts.Paint, popup: opts.Popup, input: textinput.New()}
	// The terminal's own colours suit its theme, whichever that is.
	m.input.SetStyles(textinput.Styles{})
	// Ctrl+C in an attached tmux client is not for the dashboard.
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithoutSignalHandler())
	var err error
	m.fleet, err = opts.Open(api.User{
		Say:     func(text string) { program.Send(statusMsg(text)) },
		Confirm: func(question string) bool { return m.confirm(program.Send, question) },
	})
	if err != nil {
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
		m.selected = ""
		if len(shown) > 0 {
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
	case questionMsg:
		// A key meant for something else must not answer it.
		if m.mode != browsing {
			return msg.answered(false)
		}
		m.ask(msg)
	case doneMsg:
		return m.finish(msg)
	default:
		return m.refresh(msg)
	}
	return nil
}

// shown returns the rows that pass the filter.
func (m *model) shown() []api.Agent {
	wanted := strings.ToLower(m.filter)
	return slices.DeleteFunc(slices.Clone(m.rows), func(r api.Agent) bool {
		return !strings.Contains(strings.ToLower(r.Name+" "+string(r.State)+" "+r.Title), wanted)
	})
}

func (m *model) index(rows []api.Agent) int {
	return slices.IndexFunc(rows, func(r api.Agent) bool { return r.Name == m.selected })
}

func (m *model) current() api.Agent {
	if i := m.index(m.rows); i >= 0 {
		return m.rows[i]
	}
	return api.Agent{}
}
