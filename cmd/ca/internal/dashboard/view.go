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
	memory := view.Memory(m.rows)
	room := m.width - len(memory) - 1
	summary := view.Summary(m.rows, true)
	if ansi.StringWidth(line+summary) > room {
		summary = view.Summary(m.rows, false)
	}
	// The summary puts what matters most first, so its end gives way.
	line = ansi.Truncate(line+summary, room, "…")
	return line + strings.Repeat(" ", max(room+1-ansi.StringWidth(line), 0)) + m.paint.Paint(render.Dim, memory)
}

func (m *model) wrap(text string) []string { return render.Wrap(text, max(m.width, 1)) }

func (m *model) painted(colour render.Colour, text string) []string {
	lines := m.wrap(text)
	for i, line := range lines {
		lines[i] = m.paint.Paint(colour, line)
	}
	return lines
}

func (m *model) body(room int) (lines []string) {
	shown := m.shown()
	switch {
	case m.mode == helping:
		for _, h := range help {
			lines = append(lines, " "+m.paint.Paint(render.Bold, pad(h[0], 9))+h[1])
		}
		return lines
	case !m.loaded:
		return nil
	case len(m.rows) == 0:
		return m.wrap("\nNo agents yet.\n\nPress n to make one, or run `ca <name>`.")
	case len(shown) == 0:
		return m.wrap("\nNo agent matches. Press esc to see them all.")
	}
	// The list may take two fifths, or more of a tall screen. The preview gets the rest.
	const enoughPreview = 14
	fits := min(len(shown), max(room*2/5-1, room-enoughPreview-2, 1))
	first := min(max(m.index(shown)-fits/2, 0), len(shown)-fits)
	position := ""
	if fits < len(shown) {
		position = fmt.Sprintf("%d/%d ", m.index(shown)+1, len(shown))
	}
	lines = append(m.list(shown, first, fits), m.rule(m.current(), position))
	room -= len(lines)
	preview, more := m.fit(m.previewOf(m.current(), room), room)
	m.more = more
	return append(lines, preview...)
}

// hints returns the keys that fit, the most useful first.
func (m *model) hints() string {
	r := m.current()
	keys := []string{"tab next", "s send", "enter attach", "v pane", "u start", "x stop", "n new", "/ filter"}
	if r.Request != nil && r.Request.Answerable {
		keys = slices.Delete(keys, 1, 2)
		if n := min(len(r.Request.Choices), 9); n > 0 {
			keys = slices.Insert(keys, 0, fmt.Sprintf("1-%d answer", n))
		}
	}
	if m.live {
		keys = slices.Insert(slices.DeleteFunc(keys, func(key string) bool { return key == "v pane" }), 0, "v back")
	}
	const last = "  ? help  q quit"
	for len(keys) > 1 && len(strings.Join(keys, "  ")+last) > m.width {
		keys = keys[:len(keys)-1]
	}
	return strings.Join(keys, "  ") + last
}

func (m *model) footer() []string {
	const mostLines = 4
	status, hints := m.status, m.hints()
	switch {
	case m.mode == composing:
		title := "to " + m.draft.agent + ":"
		if m.draft.request != "" {
			title = "answer " + m.draft.agent + ":"
		}
		title = m.paint.Paint(render.Bold, title+" "+m.status)
		keys := m.paint.Paint(render.Dim, "enter send  ctrl+j new line  esc keep")
		return slices.Concat([]string{title}, strings.Split(m.editor.View(), "\n"), []string{keys})
	case m.mode == naming:
		return []string{m.input.View(), m.paint.Paint(render.Dim, "a name, then a folder if you like; esc cancel")}
	case m.mode == choosing:
		return []string{m.input.View(), m.paint.Paint(render.Dim, "enter answer  1,3 for several  esc cancel")}
	case m.mode == filtering:
		return []string{m.input.View(), m.paint.Paint(render.Dim, "enter accept  esc cancel")}
	case m.mode == confirming:
		status, hints = m.question.text, "y yes  any other key no"
	case m.mode == helping:
		status, hints = "", "any key goes back"
	case status == "" && m.trouble != nil:
		status = m.trouble.Error()
	}
	var lines []string
	if status != "" {
		lines = m.painted(render.Bold, status)
	}
	return append(lines[:min(len(lines), mostLines)], m.paint.Paint(render.Dim, hints))
}

// The widths from which a row has room for its age, and for its memory.
const withAge, withMemory = 56, 76

func pad(text string, width int) string {
	text = render.Clip(text, width)
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// cells are one line of the list.
type cells struct {
	mark, name, standing, age, memory, news string
	// allow is kept at the right edge, however little room that leaves the news.
	allow string
	// tag comes before the news, in its colour.
	tag       string
	tagColour render.Colour
}

func (m *model) list(shown []api.Agent, first, count int) []string {
	nameWidth := len("AGENT")
	for _, r := range shown {
		nameWidth = min(max(nameWidth, len(r.Name)), m.width/4)
	}
	heading := cells{mark: " ", name: "AGENT", standing: "STATE", age: "FOR", memory: "MEMORY", news: "LATEST"}
	if slices.ContainsFunc(shown, api.Agent.AllowsAll) {
		heading.allow = view.AllowHeading
	}
	lines := []string{m.paint.Paint(render.Dim, m.line(false, heading, nameWidth))}
	for _, r := range shown[first : first+count] {
		row := m.cellsOf(r)
		if r.Name != m.selected {
			lines = append(lines, m.line(m.paint, row, nameWidth))
			continue
		}
		row.mark = ">"
		lines = append(lines, m.paint.Paint(render.Reverse, pad(m.line(false, row, nameWidth), m.width)))
	}
	return lines
}

func (m *model) cellsOf(r api.Agent) cells {
	row := cells{mark: " ", name: r.Name, standing: string(view.StandingOf(r)), age: render.Age(r.Since),
		memory: render.Bytes(r.Memory()), news: cmp.Or(view.News(r), r.Title), allow: view.Allow(r),
	}
	if view.NeedsYou(r) {
		row.mark = "•"
	}
	var worst api.Severity
	for _, f := range m.findings {
		if f.Address() == r.Name && worst != api.Fault {
			row.tag, row.tagColour, worst = "["+string(f.Kind)+"]", render.ColourOf(string(f.Severity)), f.Severity
		}
	}
	if len(m.pendingFor(r.Name)) > 0 {
		row.tag, row.tagColour = "[sending]", render.Yellow
	}
	return row
}

func (m *model) line(paint render.Painter, row cells, nameWidth int) string {
	standing := paint.Paint(render.ColourOf(row.standing), pad(row.standing, 8))
	parts := []string{row.mark, pad(row.name, nameWidth), standing}
	if m.width >= withAge {
		parts = append(parts, fmt.Sprintf("%3s", row.age))
	}
	if m.width >= withMemory {
		parts = append(parts, fmt.Sprintf("%7s ", row.memory))
	}
	if row.tag != "" {
		parts = append(parts, paint.Paint(row.tagColour, row.tag))
	}
	line := strings.Join(append(parts, render.Line(row.news)), " ")
	if row.allow == "" {
		return line
	}
	room := m.width - len(row.allow) - 1
	line = ansi.Truncate(line, room, "…")
	return line + strings.Repeat(" ", max(room-ansi.StringWidth(line), 0)+1) + row.allow
}
