package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"ca/cmd/ca/internal/view"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/render"
)

// page is a preview. Its body scrolls between the lines that stay above and below.
type page struct{ above, body, below []string }

// fit returns the page in so many lines, and whether there is more below them.
func (m *model) fit(p page, room int) (lines []string, more bool) {
	if len(p.above)+len(p.below) > room-3 {
		p = page{body: slices.Concat(p.above, p.body, p.below)}
	}
	room -= len(p.above) + len(p.below)
	if len(p.body) > room && room > 1 {
		// One line says what is left out.
		m.pageSize = room - 1
		first := min(m.scroll, len(p.body)-m.pageSize)
		note := "… the end (b: back)"
		if left := len(p.body) - first - m.pageSize; left > 0 {
			note, more = "… "+render.Count(left, "more line")+" (space)", true
		}
		p.body = append(slices.Clone(p.body[first:first+m.pageSize]), m.paint.Paint(render.Yellow, note))
	}
	return slices.Concat(p.above, p.body, p.below), more
}

// rule heads the preview.
func (m *model) rule(r api.Agent, position string) string {
	label := position + r.Name + ": " + r.State.With(r.Reason)
	for _, detail := range []string{string(r.Branch), view.Folder(r.Cwd, r.Machine, m.home), r.Title} {
		if longer := label + " · " + detail; detail != "" && ansi.StringWidth(longer)+6 <= m.width {
			label = longer
		}
	}
	line := "── " + render.Line(label) + " " + strings.Repeat("─", m.width)
	return m.paint.Paint(render.Dim, ansi.Truncate(line, m.width, ""))
}

func (m *model) previewOf(r api.Agent, room int) (p page) {
	switch {
	case m.live && r.Pane != "":
		p.body = m.paneLines(r)
	case r.Request != nil:
		p = m.requestPage(*r.Request)
	default:
		p = m.exchangePage(r)
	}
	var notes []string
	for _, f := range m.findings {
		if f.Address() == r.Name || f.Address() == api.Address("", r.Machine) {
			kind := m.paint.Paint(render.ColourOf(string(f.Severity)), string(f.Kind))
			notes = append(notes, kind+" "+render.Line(f.Evidence))
		}
	}
	for _, out := range m.pendingFor(r.Name) {
		notes = append(notes, m.paint.Paint(render.Yellow, "pending (c cancels):")+" "+render.Line(view.Gist(out.text)))
	}
	p.above = append(notes, p.above...)
	if m.live && r.Pane != "" {
		p.body = p.body[min(max(len(p.above)+len(p.body)-room, 0), len(p.body)):]
	}
	return p
}

func (m *model) requestPage(r api.Request) page {
	p := page{body: m.wrap(r.Text), below: append([]string{""}, view.Choices(m.paint, r, m.width)...)}
	switch {
	case !r.Answerable:
		p.below = append(p.below, m.paint.Paint(render.Dim, "Press enter to attach and answer it."))
	case r.TakesText && r.Kind != api.DialogApproval:
		p.below = append(p.below, m.paint.Paint(render.Bold, "s")+"  Answer in your own words")
	}
	return p
}

// exchangePage shows the last prompt in brief, and what came of it in full.
func (m *model) exchangePage(r api.Agent) (p page) {
	if r.Pane == "" {
		next := "Stopped: enter starts and attaches, u starts."
		switch {
		case r.State == api.Drained:
			next = "Drained: " + advice.CA("resume", r.Name).String() + " brings it back."
		case r.State == api.Unknown:
			next = "It may be running, but cannot be seen."
		case r.HasLeft():
			next = "This is the copy that it left behind."
		}
		p.below = m.painted(render.Dim, next)
	} else if r.IsAsleep() {
		p.below = m.painted(render.Dim, "Asleep: enter, s or u wakes it.")
	}
	if m.preview.agent != r.Name {
		return p
	}
	const promptLines = 2
	if prompt := m.preview.prompt; prompt != "" {
		p.above = append(m.painted(render.Blue, render.Clip("> "+view.Gist(prompt), promptLines*m.width*9/10)), "")
	}
	switch {
	case m.preview.err != nil:
		p.body = m.painted(render.Red, m.preview.err.Error())
	case r.Outcome == api.TurnError:
		p.body = m.painted(render.Red, cmp.Or(m.preview.failure, view.News(r)))
	case r.Outcome == api.TurnInterrupted || r.State == api.Crashed:
		p.body = m.painted(render.Red, view.News(r))
	case m.preview.prompt == "" && m.preview.reply == "":
		p.body = m.painted(render.Dim, fmt.Sprintf("No conversation yet in %s.", view.Folder(r.Cwd, r.Machine, m.home)))
	}
	if m.preview.reply != "" {
		p.body = append(p.body, m.wrap(m.preview.reply)...)
	}
	return p
}

// paneLines returns the pane without its blank lines, which lie between the
// conversation and the input box. A pane that is wider than the dashboard loses its
// frames, and its text is wrapped.
func (m *model) paneLines(r api.Agent) (lines []string) {
	if m.preview.agent != r.Name {
		return nil
	}
	for line := range strings.SplitSeq(m.preview.pane, "\n") {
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
