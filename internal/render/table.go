package render

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Colour is one of the terminal's own, so that it suits light and dark themes.
type Colour string

// The colours, as SGR parameters.
const (
	Plain   Colour = ""
	Bold    Colour = "1"
	Dim     Colour = "2"
	Reverse Colour = "7"
	Red     Colour = "31"
	Green   Colour = "32"
	Yellow  Colour = "33"
	Blue    Colour = "34"
)

// Painter colours text if it is true.
type Painter bool

// Paint returns text as one clean line, in colour.
func (p Painter) Paint(c Colour, text string) string {
	if text = Line(text); !p || c == Plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// ColourOf gives states, severities and outcomes their colours.
func ColourOf(word string) Colour {
	switch word, _, _ = strings.Cut(word, " "); word {
	case "idle", "fixed", "drained", "resumed", "live":
		return Green
	case "working", "starting":
		return Blue
	case "waiting", "deferred", "note", "left":
		return Yellow
	case "crashed", "unknown", "fault", "failed", "superseded":
		return Red
	case "stopped":
		return Dim
	}
	return Plain
}

// Clip returns text as one clean line, cut to a width.
func Clip(text string, width int) string { return ansi.Truncate(Line(text), width, "…") }

// Table lays out rows under a header. Cells are cleaned, and those in the
// columns STATE and RESULT are coloured.
func (p Painter) Table(header []string, rows [][]string) string {
	all := append([][]string{header}, rows...)
	widths := make([]int, len(header))
	for _, row := range all {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(Line(cell)))
		}
	}
	var b strings.Builder
	for n, row := range all {
		line := ""
		for i, cell := range row {
			colour := Plain
			if n == 0 {
				colour = Dim
			} else if header[i] == "STATE" || header[i] == "RESULT" {
				colour = ColourOf(cell)
			}
			line += p.Paint(colour, cell) + strings.Repeat(" ", widths[i]-ansi.StringWidth(Line(cell))+2)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}
