package dashboard

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"ca/internal/api"
	"ca/internal/render"
)

var help = [][2]string{
	{"↑ ↓ j k", "choose an agent"},
	{"tab", "go to the next that needs you"},
	{"1-9", "answer its request"},
	{"s", "send a prompt, or answer in words"},
	{"c", "cancel a pending send"},
	{"space b", "scroll the preview"},
	{"v", "show the live pane, or go back"},
	{"enter", "attach, starting it if need be"},
	{"", "detach (prefix d) to come back;"},
	{"", "inside tmux, prefix L"},
	{"i", "interrupt its turn"},
	{"u z x", "start or wake it, sleep, stop"},
	{"f", "fix what doctor found in it"},
	{"n", "make a new agent"},
	{"/", "filter by name, state or folder"},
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
		if was == composing && name == "esc" {
			m.keepUnsent(m.draft.agent, m.editor.Value())
		}
	// An Enter that was typed before the dashboard took the terminal arrives as Ctrl+J.
	// Only the editor has another use for that.
	case name == "enter" || name == "ctrl+j" && was != composing:
		m.mode = browsing
		return m.submit(was)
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
	case "tab":
		m.nextInNeed()
	case "space", "pgdown":
		if m.more {
			m.scroll += m.pageSize
		}
	case "b", "pgup":
		m.scroll = max(m.scroll-m.pageSize, 0)
	case "v":
		m.live, m.scroll = !m.live, 0
		return m.capture()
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
		return m.start(agent, api.Launch{}, true)
	case "u":
		return m.start(agent, api.Launch{}, false)
	case "s":
		m.compose(m.current())
	case "1", "2", "3", "4", "5", "6", "7", "8", "9":
		return m.choose(m.current(), key)
	case "c":
		m.cancelSend(agent)
	case "i":
		interrupt := func() tea.Cmd { return actOn(m, agent, "interrupting %s…", api.InterruptVerb) }
		m.ask(ifYes("Interrupt "+agent+"?", interrupt))
	case "x":
		m.ask(ifYes("Stop "+agent+"?", func() tea.Cmd { return actOn(m, agent, "stopping %s…", api.StopVerb) }))
	case "z":
		return actOn(m, agent, "putting %s to sleep…", api.SleepVerb)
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

func (m *model) fitInput() {
	const mostLines = 4
	m.input.SetWidth(max(m.width-len(m.input.Prompt)-1, 1))
	m.editor.SetWidth(max(m.width, 1))
	m.editor.SetHeight(min(max(m.height/6, 1), mostLines))
}

// maxPasteLines is where the editor would cut a text short without a word.
const maxPasteLines = 10_000

func (m *model) edit(msg tea.Msg) (cmd tea.Cmd) {
	switch m.mode {
	case composing:
		if paste, isPaste := msg.(tea.PasteMsg); isPaste {
			// The editor would take a CRLF for two lines.
			text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(paste.Content)
			if strings.Count(text, "\n")+m.editor.LineCount() > maxPasteLines || len(text) > api.MaxMessage {
				m.status = "that paste is too long; use ca send <agent> -"
				return nil
			}
			msg = tea.PasteMsg{Content: text}
		}
		m.editor, cmd = m.editor.Update(msg)
	case naming, choosing:
		m.input, cmd = m.input.Update(msg)
	case filtering:
		m.input, cmd = m.input.Update(msg)
		m.filter = m.input.Value()
	}
	return cmd
}

func (m *model) submit(from mode) tea.Cmd {
	line, text := strings.TrimSpace(m.input.Value()), strings.TrimSpace(m.editor.Value())
	switch {
	case from == naming && line != "":
		return m.create(line)
	case from == choosing && line != "":
		return m.answer(m.draft.agent, api.Answer{Request: m.draft.request, Choice: line})
	case from == composing && text != "":
		return m.submitDraft(text)
	}
	return nil
}
