package view

import (
	"fmt"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/render"
)

// quoted indents a session's text, so that it cannot pass for a line of ca's own.
func quoted(text string, width int) string {
	const indent = "  "
	var b strings.Builder
	for _, line := range render.Wrap(strings.Trim(text, "\n"), width-len(indent)) {
		b.WriteString(strings.TrimRight(indent+line, " ") + "\n")
	}
	return b.String()
}

var speakerColours = map[api.Speaker]render.Colour{
	api.FromUser: render.Blue, api.FromAssistant: render.Green, api.FromError: render.Red,
}

func stamp(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// Message gives one message under a line that says whose it is. A tool's is cut short.
func Message(paint render.Painter, said api.Said, agent string, width int) string {
	const toolLines = 20
	who, text := string(said.Role), said.Text
	switch said.Role {
	case api.FromAssistant:
		who = agent
	case api.FromTool:
		if lines := strings.Split(strings.Trim(text, "\n"), "\n"); len(lines) > toolLines {
			more := render.Count(len(lines)-toolLines, "more line")
			text = strings.Join(lines[:toolLines], "\n") + "\n… " + more + " (--json has them)"
		}
	}
	heading := paint.Paint(speakerColours[said.Role], who) + "  " + paint.Paint(render.Dim, stamp(said.Time))
	return heading + "\n" + quoted(text, width) + "\n"
}

// Match gives one match of a search. In a pipe it is a line that stands by itself. On
// a terminal, those of one session come under a heading.
func Match(paint render.Painter, said, previous api.Said, width int) string {
	said.Agent, previous.Agent = api.Address(said.Agent, said.Machine), api.Address(previous.Agent, previous.Machine)
	if width == 0 {
		return fmt.Sprintf("%s  %s  %s  %s: %s\n",
			said.Agent, render.Short(said.Session), stamp(said.Time), said.Role, render.Line(said.Excerpt))
	}
	heading := ""
	if said.Session != previous.Session || said.Agent != previous.Agent {
		heading = paint.Paint(render.Bold, said.Agent) + "  session " + render.Short(said.Session) + "\n"
	}
	speaker := paint.Paint(speakerColours[said.Role], string(said.Role))
	return heading + paint.Paint(render.Dim, stamp(said.Time)) + "  " + speaker + "\n" + quoted(said.Excerpt, width)
}

// Choices returns a request's choices as numbered lines.
func Choices(paint render.Painter, r api.Request, width int) (lines []string) {
	digits := len(fmt.Sprint(len(r.Choices)))
	for i, choice := range r.Choices {
		lead := paint.Paint(render.Bold, fmt.Sprintf("%*d", digits, i+1)) + "  "
		for _, line := range render.Wrap(render.Line(choice), width-digits-2) {
			lines, lead = append(lines, lead+line), strings.Repeat(" ", digits+2)
		}
	}
	return lines
}

// Request gives what an agent asks, whole, and how to answer it.
func Request(paint render.Painter, agent string, r api.Request, width int) string {
	kind := paint.Paint(render.Yellow, string(r.Kind))
	text := paint.Paint(render.Bold, agent) + " asks (" + kind + "):\n\n" + quoted(r.Text, width) + "\n"
	if len(r.Choices) > 0 {
		text += strings.Join(Choices(paint, r, width), "\n") + "\n\n"
	}
	if !r.Answerable {
		return text + "Attach to answer it: ca " + agent + "\n"
	}
	command := "ca answer " + agent + " --request " + r.ID
	switch {
	case r.Several:
		text += command + " <number>,<number>...\n"
	case len(r.Choices) > 0:
		text += command + " <number>\n"
	}
	if r.TakesText {
		text += command + " --text <text>\n"
	}
	return text
}
