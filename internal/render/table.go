package render

import (
	"slices"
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
	Yellow  Colour = "1;33" // bold, since it is faint on a light theme
	Blue    Colour = "34"
)

// Painter colours text if it is true.
type Painter bool

// Paint returns text as one clean line, in colour.
func (p Painter) Paint(c Colour, text string) string {
	text = Line(text)
	if !p || c == Plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// ColourOf gives states, severities and outcomes their colours.
func ColourOf(word string) Colour {
	if strings.HasSuffix(word, "failed)") {
		return Red
	}
	word, _, _ = strings.Cut(word, " ")
	switch word {
	case "idle", "fixed", "drained", "resumed", "live":
		return Green
	case "working", "starting":
		return Blue
	case "waiting", "down", "deferred", "note", "left":
		return Yellow
	case "crashed", "unknown", "fault", "failed", "superseded":
		return Red
	case "unread":
		return Bold
	case "stopped", "asleep":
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
	widths := columnWidths(all)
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
			line += p.Paint(colour, cell) + strings.Repeat(" ", widths[i]-ansi.StringWidth(Line(cell))+gap)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// gap is the space between two columns.
const gap = 2

func columnWidths(all [][]string) []int {
	widths := make([]int, len(all[0]))
	for _, row := range all {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(Line(cell)))
		}
	}
	return widths
}

// Width returns that of a Table.
func Width(header []string, rows [][]string) int {
	total := -gap
	for _, w := range columnWidths(append([][]string{header}, rows...)) {
		total += w + gap
	}
	return total
}

// Fit narrows a Table to a width, unless that is 0. It drops the optional columns
// in the order given, and then clips the widest of the rest.
func Fit(header []string, rows [][]string, width int, optional ...string) ([]string, [][]string) {
	all := [][]string{slices.Clone(header)}
	for _, row := range rows {
		all = append(all, slices.Clone(row))
	}
	for width > 0 {
		widths, total := columnWidths(all), Width(all[0], all[1:])
		widest := slices.Index(widths, slices.Max(widths))
		switch {
		case total <= width || widths[widest] <= 1:
			return all[0], all[1:]
		case len(optional) > 0:
			i := slices.Index(all[0], optional[0])
			for n := range all {
				all[n] = slices.Delete(all[n], i, i+1)
			}
			optional = optional[1:]
		default:
			for _, row := range all {
				row[widest] = Clip(row[widest], widths[widest]-1)
			}
		}
	}
	return header, rows
}
