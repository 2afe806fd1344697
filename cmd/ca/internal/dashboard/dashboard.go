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
	"time"

	"charm.land/bubbles/v2/textarea"
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"ca/cmd/ca/internal/machines"
	"ca/cmd/ca/internal/view"
	"ca/internal/api"
	"ca/internal/render"
)

// mode is what keys mean at the moment.
type mode int

const (
	browsing mode = iota
	filtering
	composing
	choosing
	naming
	confirming
	helping
)

type model struct {
	ctx   context.Context
	fleet *machines.Set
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
	// ranks are the places that the rows keep, by name.
	ranks map[string]int

	// preview has been shown since previewSince. jumped is when the selection last
	// moved by itself.
	preview              previewMsg
	previewSince, jumped time.Time
	// live shows the pane in the preview's place.
	live bool
	// scroll is the preview's first line. pageSize and more are as it was last drawn.
	scroll, pageSize int
	more             bool
	// read is the latest result seen, and asked the present request, by agent.
	read  map[string]api.OrNull
	asked map[string]asked

	// draft is being written, outbox is on its way, and unsent has come back.
	draft  outgoing
	outbox []*outgoing
	unsent map[string]string

	mode     mode
	lastKey  time.Time
	input    textinput.Model
	editor   textarea.Model
	filter   string
	question questionMsg
	status   string
	notices  chan string
	// pending counts actions under way, which quitting would cut short.
	pending int
}

// Options are what the dashboard needs to know.
type Options struct {
	// Open returns the fleet, which is to speak to the given user.
	Open func(api.User) (*machines.Set, error)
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
	m := newModel(ctx, opts)
	// Ctrl+C in an attached tmux client is not for the dashboard.
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithoutSignalHandler())
	var err error
	m.fleet, err = opts.Open(api.User{
		Say:     m.say,
		Confirm: func(question string) bool { return m.confirm(program.Send, question) },
	})
	if err != nil {
		return err
	}
	_, err = program.Run()
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func newModel(ctx context.Context, opts Options) *model {
	m := &model{
		ctx: ctx, home: opts.Home, paint: opts.Paint, popup: opts.Popup,
		notices: make(chan string, 1), lastKey: time.Now(),
		read: map[string]api.OrNull{}, asked: map[string]asked{}, unsent: map[string]string{},
		input: textinput.New(), editor: textarea.New(),
	}
	// The terminal's own colours suit its theme, whichever that is.
	m.input.SetStyles(textinput.Styles{})
	m.editor.SetStyles(textarea.Styles{})
	m.editor.Prompt, m.editor.ShowLineNumbers, m.editor.MaxHeight = "", false, 0
	m.editor.KeyMap.InsertNewline.SetKeys("ctrl+j", "alt+enter")
	return m
}

// say never waits. The dashboard takes no messages while the user is attached, and
// whoever speaks may hold an agent's lock.
func (m *model) say(text string) {
	select {
	case m.notices <- text:
	default:
	}
}

func (m *model) listen() tea.Msg {
	select {
	case text := <-m.notices:
		return noticeMsg(text)
	case <-m.ctx.Done():
		return nil
	}
}

func (m *model) Init() tea.Cmd {
	observe, examine, preview := loop{observeEvery, m.observe}, loop{examineEvery, m.examine}, loop{previewEvery, m.capture}
	return tea.Batch(m.listen, observe.run(), examine.run(), preview.rest)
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
		m.scroll, m.preview = 0, previewMsg{}
		if _, byKey := msg.(tea.KeyPressMsg); !byKey && before != "" {
			m.jumped = time.Now()
		}
		cmd = tea.Batch(cmd, m.capture())
	}
	return m, cmd
}

func (m *model) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		m.fitInput()
	case tea.KeyPressMsg:
		m.lastKey = time.Now()
		m.markRead(glanceTime)
		return m.press(msg)
	case tea.PasteMsg:
		return m.edit(msg)
	case statusMsg:
		m.status = string(msg)
	case noticeMsg:
		// A notice that was held up by an attach may be about an action that is over.
		if m.pending > 0 && m.mode != composing {
			m.status = string(msg)
		}
		return m.listen
	case questionMsg:
		// A key meant for something else must not answer it.
		if m.mode != browsing {
			return msg.answered(false)
		}
		m.ask(msg)
	case doneMsg:
		return m.finish(msg)
	case loop:
		return msg.run()
	case fleetMsg:
		m.loaded, m.trouble = true, msg.err
		m.setRows(msg.rows)
	case findingsMsg:
		m.findings = msg
	case previewMsg:
		m.setPreview(msg)
	}
	return nil
}

// shown returns the rows that pass the filter.
func (m *model) shown() []api.Agent {
	wanted := strings.ToLower(m.filter)
	return slices.DeleteFunc(slices.Clone(m.rows), func(r api.Agent) bool {
		words := []string{r.Name, string(r.State), string(view.StandingOf(r)), r.Title, string(r.Branch)}
		words = append(words, r.Cwd, r.Workspace, render.Tilde(r.Cwd, m.home))
		return !strings.Contains(strings.ToLower(strings.Join(words, " ")), wanted)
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
