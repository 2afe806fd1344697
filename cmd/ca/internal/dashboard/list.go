package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"ca/cmd/ca/internal/view"
	"ca/internal/api"
	"ca/internal/render"
)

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
	heading := cells{
		mark: " ", name: "AGENT", standing: "STATE", age: "FOR", memory: "MEMORY", news: "LATEST"}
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
