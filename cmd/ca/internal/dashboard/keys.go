package dashboard

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"ca/internal/render"
)

var help = [][2]string{
	{"↑ ↓ j k", "choose an agent"},
	{"enter", "attach, starting it if need be"},
	{"", "detach (prefix d) to come back;"},
	{"", "inside tmux, prefix L"},
	{"s", "send it a prompt"},
	{"u", "start it"},
	{"x", "stop it"},
	{"f", "fix what doctor found in it"},
	{"n", "make a new agent"},
	{"/", "filter by name, state or title"},
	{"esc", "clear the filter"},
	{"?", "this help"},
	{"q", "quit; agents keep running"},
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name, was := key.String(), m.mode
	switch {
	case was == browsing:
		m.status = ""
		return m.browse(name)
	case was == confirming:
		m.mode = browsing
		return m.question.answered(name == "y" || name == "Y")
	case was == helping || name == "esc" || name == "ctrl+c":
		m.mode = browsing
		if was == filtering {
			m.filter = ""
		}
	case name == "enter":
		m.mode = browsing
		return m.submit(was, m.input.Value())
	default:
		return m.edit(key)
	}
	return nil
}

func (m *model) browse(key string) tea.Cmd {
	switch key {
	case "q", "ctrl+c":
		if m.pending == 0 {
			return tea.Quit
		}
		m.ask(ifYes(render.Count(m.pending, "action")+" under way. Quit?", func() tea.Cmd { return tea.Quit }))
	case "esc":
		if m.filter == "" && m.popup && m.pending == 0 {
			return tea.Quit
		}
		m.filter = ""
	case "?":
		m.mode = helping
	case "/":
		m.prompt(filtering, "/", m.filter)
	case "n":
		m.prompt(naming, "new agent: ", "")
	case "up", "k":
		m.move(-1)
	case "down", "j":
		m.move(1)
	case "home", "g":
		m.move(-len(m.rows))
	case "end", "G":
		m.move(len(m.rows))
	default:
		if m.selected != "" {
			return m.actOn(m.selected, key)
		}
	}
	return nil
}

func (m *model) actOn(agent, key string) tea.Cmd {
	switch key {
	case "enter", "a":
		return m.start(agent, true)
	case "u":
		return m.start(agent, false)
	case "s":
		m.target = agent
		m.prompt(composing, "to "+render.Clip(agent, 16)+": ", "")
	case "x":
		m.ask(ifYes("Stop "+agent+"?", func() tea.Cmd { return m.stop(agent) }))
	case "f":
		return m.fix(agent)
	}
	return nil
}

func (m *model) move(by int) {
	if shown := m.shown(); len(shown) > 0 {
		m.selected = shown[min(max(m.index(shown)+by, 0), len(shown)-1)].Name
	}
}

func (m *model) ask(q questionMsg) { m.mode, m.question = confirming, q }

func (m *model) prompt(next mode, prompt, value string) {
	m.mode, m.input.Prompt = next, prompt
	m.fitInput()
	m.input.SetValue(value)
	m.input.CursorEnd()
	m.input.Focus()
}

func (m *model) fitInput() { m.input.SetWidth(max(m.width-len(m.input.Prompt)-1, 1)) }

func (m *model) typing() bool { return m.mode == filtering || m.mode == composing || m.mode == naming }

func (m *model) edit(msg tea.Msg) tea.Cmd {
	if !m.typing() {
		return nil
	}
	var cmd tea.Cmd
	if m.input, cmd = m.input.Update(msg); m.mode == filtering {
		m.filter = m.input.Value()
	}
	return cmd
}

func (m *model) submit(from mode, text string) tea.Cmd {
	switch text = strings.TrimSpace(text); {
	case text == "" || from == filtering:
		return nil
	case from == naming:
		return m.start(text, true)
	}
	return m.send(m.target, text)
}
