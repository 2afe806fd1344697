package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"ca/cmd/ca/internal/view"
	"ca/internal/api"
	"ca/internal/render"
)

// narrow is the width below which a finding takes the place of a row's title.
const narrow = 60

func (m *model) View() tea.View {
	footer := m.footer()
	room := max(m.height-1-len(footer), 0)
	body := m.body(room)
	body = append(body, make([]string, room)...)[:room]
	lines := slices.Concat([]string{m.header()}, body, footer)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	v := tea.NewView(strings.Join(lines, "\n"))
	v.AltScreen = true
	return v
}

func (m *model) header() string {
	line := m.paint.Paint(render.Bold, "ca") + "  "
	if m.filter != "" {
		line += m.paint.Paint(render.Yellow, "/"+m.filter) + "  "
	}
	if !m.loaded {
		return line
	}
	return line + view.Summary(m.rows)
}

func (m *model) wrap(text string) []string {
	return strings.Split(ansi.Wrap(render.Lines(text), max(m.width, 1), ""), "\n")
}

func (m *model) body(room int) (lines []string) {
	shown := m.shown()
	switch {
	case m.mode == helping:
		for _, h := range help {
			lines = append(lines, " "+m.paint.Paint(render.Bold, pad(h[0], 9))+h[1])
		}
		return append([]string{""}, lines...)
	case !m.loaded:
		return nil
	case len(m.rows) == 0:
		return m.wrap("\nNo agents yet.\n\nPress n to make one, or run `ca <name>`.")
	case len(shown) == 0:
		return m.wrap("\nNo agent matches. Press esc to see them all.")
	}
	// The list may take two thirds, and the preview gets the rest.
	fits := min(len(shown), max(room*2/3-1, 1))
	first := min(max(m.index(shown)-fits/2, 0), len(shown)-fits)
	lines = m.list(shown, first, fits)
	r := m.current()
	label := r.Name + ": " + r.State.With(r.Reason)
	if fits < len(shown) {
		label = fmt.Sprintf("%d/%d %s", m.index(shown)+1, len(shown), label)
	}
	lines = append(lines, m.paint.Paint(render.Dim, ansi.Truncate("── "+render.Line(label)+" "+strings.Repeat("─", m.width), m.width, "")))
	for _, f := range m.findings {
		if string(f.Agent) == r.Name || f.Agent == "" {
			lines = append(lines, m.paint.Paint(render.ColourOf(string(f.Severity)), string(f.Kind))+" "+render.Line(f.Evidence))
		}
	}
	preview := m.previewOf(r)
	return append(lines, preview[min(max(len(lines)+len(preview)-room, 0), len(preview)):]...)
}

func pad(text string, width int) string {
	text = render.Clip(text, width)
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

func (m *model) list(shown []api.Agent, first, count int) []string {
	nameWidth := len("AGENT")
	for _, r := range shown {
		nameWidth = min(max(nameWidth, len(r.Name)), m.width/4)
	}
	line := func(paint render.Painter, mark, name, state, since, memory, finding, title string, severity api.Severity) string {
		text := fmt.Sprintf("%s %s %s %3s %7s  ", mark, pad(name, nameWidth), paint.Paint(render.ColourOf(state), pad(state, 8)), since, memory)
		if finding != "" {
			text += paint.Paint(render.ColourOf(string(severity)), finding) + " "
		}
		if m.width >= narrow || finding == "" {
			text += render.Line(title)
		}
		return text
	}
	lines := []string{m.paint.Paint(render.Dim, line(false, " ", "AGENT", "STATE", "FOR", "MEMORY", "", "SESSION", ""))}
	for _, r := range shown[first : first+count] {
		mark, paint := " ", m.paint
		if r.Name == m.selected {
			mark, paint = ">", false
		}
		finding, severity := m.badge(r.Name)
		text := line(paint, mark, r.Name, string(r.State), render.Age(r.Since), render.Bytes(r.RSS), finding, cmp.Or(r.Title, render.Short(string(r.Pin))), severity)
		if r.Name == m.selected {
			text = m.paint.Paint(render.Reverse, pad(text, m.width))
		}
		lines = append(lines, text)
	}
	return lines
}

// badge names an agent's worst finding.
func (m *model) badge(agent string) (text string, severity api.Severity) {
	for _, f := range m.findings {
		if string(f.Agent) == agent && severity != api.Fault {
			text, severity = "["+string(f.Kind)+"]", f.Severity
		}
	}
	return text, severity
}

// previewOf returns the pane without its blank lines, which lie between
// Copilot's conversation and its input box. A pane that is wider than the
// dashboard loses its frames, and its text is wrapped.
func (m *model) previewOf(r api.Agent) (lines []string) {
	if r.Pane == "" {
		next := "Press enter to start it and attach, or u to only start it."
		if r.State == api.Drained {
			next = "Bring it back with `ca resume`."
		}
		return m.wrap(render.Tilde(r.Cwd, m.home) + "\n" + next)
	}
	if m.preview.agent != r.Name {
		return nil
	}
	for line := range strings.SplitSeq(m.preview.text, "\n") {
		switch text := strings.Trim(line, " │┃"); {
		case text == "":
		case ansi.StringWidth(line) <= m.width:
			lines = append(lines, render.Line(line))
		case strings.Contains(text, "────") || strings.Contains(text, "▄▄") || strings.Contains(text, "▀▀"):
		default:
			lines = append(lines, m.wrap(strings.Join(strings.Fields(text), " "))...)
		}
	}
	return lines
}

func (m *model) footer() []string {
	const mostLines = 4
	hints := "enter attach  s send  u start  x stop  f fix  n new  / filter  ? help  q quit"
	if m.width < len(hints) {
		hints = "enter attach  s send  ? help  q quit"
	}
	status := m.status
	switch {
	case m.typing():
		return []string{m.input.View(), m.paint.Paint(render.Dim, "enter accept  esc cancel")}
	case m.mode == confirming:
		status, hints = m.question.text, "y yes  any other key no"
	case m.mode == helping:
		hints = "any key goes back"
	case status == "" && m.trouble != nil:
		status = m.trouble.Error()
	}
	var lines []string
	if status != "" {
		for _, line := range m.wrap(status) {
			lines = append(lines, m.paint.Paint(render.Bold, line))
		}
	}
	return append(lines[:min(len(lines), mostLines)], m.paint.Paint(render.Dim, hints))
}
