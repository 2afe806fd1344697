package copilot

import (
	"slices"
	"strconv"
	"strings"

	"ca/internal/program"
	"ca/internal/program/kit"
)

// Copilot draws two kinds of dialog. A menu has a rounded frame and numbered
// choices. A form, which 1.0.102 asks questions with, lies between two edges and
// has no numbers. Either loses its top if it is taller than the pane.

// drawn is what the screen shows of a dialog.
type drawn struct {
	// body is its lines, without the frame and the key hints.
	body   []string
	isForm bool
	// isQuestion is true if its key hints are a question's. Unlike its title they stay
	// on screen, and no command's text can stand in for them.
	isQuestion bool
	// choices are a menu's, and selected is the number of the one under the cursor.
	choices  []string
	selected int
	// field is the text in a field that has the keys, as far as it shows.
	field    string
	hasField bool
}

const (
	pointer     = "❯"
	placeholder = "Type your answer..."
	otherChoice = "Other (type your answer"
)

func readDialog(lines []string) drawn {
	if form, isForm := findForm(lines); isForm {
		return form
	}
	return readMenu(lines)
}

// withoutHints cuts off a dialog's last paragraph, and returns that too.
func withoutHints(body []string) (rest []string, hints string) {
	end := 1 + kit.LastIndex(body, func(l string) bool { return strings.TrimSpace(l) != "" })
	for start := end - 1; start >= max(end-4, 0); start-- {
		if kit.StartsWith(strings.TrimSpace(body[start]), "↑/↓", "enter ") {
			if start > 0 && strings.HasPrefix(strings.TrimSpace(body[start-1]), "↑/↓") {
				start--
			}
			return body[:start], kit.OneLine(body[start:end]...)
		}
	}
	return body[:end], ""
}

// findForm looks only at the first two edges, since a status line may draw more.
func findForm(lines []string) (drawn, bool) {
	top := 0
	for range 2 {
		height := slices.IndexFunc(lines[top:], isEdge)
		if height < 0 {
			break
		}
		// What follows an edge is an input box, a form, or a status line.
		if top > 0 && markOf(lines[top]) != "" {
			break
		}
		bottom := top + height
		// The conversation, above a box, may quote anything. But it ends with the folder.
		body, hints := withoutHints(lines[top:bottom])
		if strings.Contains(hints, "ctrl+d decline") && strings.HasSuffix(hints, "esc cancel") {
			return readForm(body, lines[bottom+1:]), true
		}
		top = bottom + 1
	}
	return drawn{}, false
}

func readForm(body, below []string) drawn {
	form := drawn{body: body, isForm: true, isQuestion: true}
	// A field for text is the form's last part, or follows it for the choice "Other".
	field := body
	if slices.ContainsFunc(body, func(l string) bool { return strings.Contains(l, pointer) && strings.Contains(l, otherChoice) }) {
		edges := edgesIn(below)
		if len(edges) < 2 {
			return form
		}
		field = below[:edges[1]+1]
	}
	if edges := edgesIn(field); len(edges) >= 2 {
		top, bottom := edges[len(edges)-2], edges[len(edges)-1]
		text, isField := cutPointer(strings.Join(field[top+1:bottom], "\n"))
		if isField && program.Squeeze(strings.Join(field[bottom+1:], "")) == "" {
			form.setField(text)
		}
	}
	return form
}

func cutPointer(text string) (rest string, hasPointer bool) {
	text = strings.TrimSpace(text)
	rest = strings.TrimLeft(text, pointer+"┃")
	return rest, rest != text
}

func edgesIn(lines []string) (rows []int) {
	for i, l := range lines {
		l = strings.TrimSpace(l)
		if isEdge(l) || kit.StartsWith(l, "▄▄▄▄", "▀▀▀▀") {
			rows = append(rows, i)
		}
	}
	return rows
}

func (d *drawn) setField(text string) {
	d.hasField, d.field = true, program.Squeeze(text)
	if d.field == program.Squeeze(placeholder) {
		d.field = ""
	}
}

var numbered = kit.LazyRegexp(`^ *(❯|Current selection:)? *(\d+)\. ?(.*)`)

func readMenu(lines []string) (menu drawn) {
	end := dialogEnd(lines)
	if end < 0 {
		return drawn{body: lines}
	}
	if strings.HasPrefix(lines[end], "╰") {
		top := kit.LastIndex(lines[:end], func(l string) bool { return !strings.HasPrefix(l, "│") })
		for _, l := range lines[top+1 : end] {
			menu.body = append(menu.body, strings.TrimRight(strings.TrimSuffix(strings.TrimPrefix(l, "│"), "│"), " "))
		}
	} else {
		// For a screen reader there is no frame.
		menu.body = lines[:end+1]
	}
	var hints string
	menu.body, hints = withoutHints(menu.body)
	menu.isQuestion = kit.ContainsAny(hints, "enter to submit", "enter to confirm")
	if !strings.HasPrefix(hints, "enter to submit") {
		menu.readChoices()
		return menu
	}
	// It is all one field, whose text may look like anything.
	if row := menu.pointerRow(); row >= 0 {
		text, _ := cutPointer(strings.Join(menu.body[row:], "\n"))
		menu.setField(text)
	}
	return menu
}

// readChoices reads the last paragraph. Whatever the dialog quotes comes before it.
func (d *drawn) readChoices() {
	body := kit.TrimEnd(d.body)
	paragraph := body[1+kit.LastIndex(body, func(l string) bool { return l == "" }):]
	first := slices.IndexFunc(paragraph, numbered().MatchString)
	if first < 0 {
		return
	}
	// For a screen reader no blank line sets the choices apart from what is quoted.
	quoteEnd := kit.LastIndex(paragraph, func(l string) bool { return strings.HasPrefix(l, "╰") })
	for _, l := range paragraph[max(first, quoteEnd+1):] {
		m := numbered().FindStringSubmatch(l)
		if m != nil && m[1] != "" && d.selected == 0 {
			d.selected, _ = strconv.Atoi(m[2])
		}
		if m != nil && m[2] == strconv.Itoa(len(d.choices)+1) {
			d.choices = append(d.choices, m[3])
		} else if last := len(d.choices) - 1; last >= 0 {
			d.choices[last] += " " + strings.TrimSpace(l)
		}
	}
}

// text returns the dialog's words without its rules, inner frames and choices.
func (d drawn) text() string {
	var lines []string
	for _, l := range d.body {
		m := numbered().FindStringSubmatch(l)
		if m != nil && m[2] == "1" && len(d.choices) > 0 && strings.HasPrefix(d.choices[0], m[3]) {
			break
		}
		l = strings.Trim(l, " │┃")
		if !kit.StartsWith(l, "╭", "╰", "────") {
			lines = append(lines, l)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// inset returns the text in the dialog's last inner frame. isWhole is false if that
// has lost its top, or there is none.
func (d drawn) inset() (text string, isWhole bool) {
	inFrame := false
	for _, l := range slices.Backward(d.body) {
		inside, isInside := strings.CutPrefix(strings.TrimSpace(l), "│")
		switch {
		case isInside:
			text, inFrame = strings.TrimSpace(strings.TrimSuffix(inside, "│"))+text, true
		case inFrame:
			return text, strings.HasPrefix(inside, "╭")
		}
	}
	return text, false
}

// frames reports whether that frame holds just the text, or as much of its end as fits.
func (d drawn) frames(text string) bool {
	inset, isWhole := d.inset()
	if isWhole {
		return kit.Letters(inset) == kit.Letters(text)
	}
	return kit.Letters(inset) != "" && strings.HasSuffix(kit.Letters(text), kit.Letters(inset))
}

// shows reports whether the dialog has the end of a text. That is the part which
// stays in a pane that is too short.
func (d drawn) shows(text string) bool {
	const enough = 24
	end := []rune(kit.Letters(text))
	return strings.Contains(kit.Letters(strings.Join(d.body, "")), string(end[max(len(end)-enough, 0):]))
}

// pointerRow returns the last line that starts with the pointer, or -1.
func (d drawn) pointerRow() int {
	return kit.LastIndex(d.body, func(l string) bool { return strings.HasPrefix(strings.TrimSpace(l), pointer) })
}

// pointsAt returns the number of the label that a form's cursor is on, or 0. Labels
// wrap and may begin alike, so it takes the one from which the list agrees longest.
func (d drawn) pointsAt(labels []string) (number int) {
	row := d.pointerRow()
	if row < 0 {
		return 0
	}
	reduce := kit.Letters
	if slices.ContainsFunc(labels, func(label string) bool { return kit.Letters(label) == "" }) {
		reduce = program.Squeeze
	}
	shown, best := reduce(strings.Replace(strings.Join(d.body[row:], ""), pointer, "", 1)), 0
	for i := range labels {
		list, length := reduce(strings.Join(labels[i:], "")), 0
		for length < min(len(list), len(shown)) && list[length] == shown[length] {
			length++
		}
		switch {
		case length < min(len(reduce(labels[i])), len(shown)):
		case length > best:
			number, best = i+1, length
		case length == best:
			number = 0
		}
	}
	return number
}
