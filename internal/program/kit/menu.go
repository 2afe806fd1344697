package kit

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
)

// Lines returns a capture's lines, with plain spaces and none at their ends.
func Lines(text string) []string {
	lines := strings.Split(strings.ReplaceAll(strings.TrimRight(text, "\n"), "\u00a0", " "), "\n")
	for i, l := range lines {
		lines[i] = strings.TrimRight(l, " \r")
	}
	return lines
}

// IsRule matches a line across the pane, which the conversation cannot draw, since that is indented.
func IsRule(l string) bool { return strings.HasPrefix(l, "───") }

// BoxAround returns the rules above and below the row, if it lies between two.
func BoxAround(lines []string, row int) (top, bottom int, ok bool) {
	if row >= len(lines) || IsRule(lines[row]) {
		return 0, 0, false
	}
	top, height := LastIndex(lines[:row], IsRule), slices.IndexFunc(lines[row:], IsRule)
	return top, row + height, top >= 0 && height > 0
}

// HasText reports whether the box between two rules holds anything but a faint placeholder.
// Spaces alone show only in where the cursor is.
func HasText(c program.Capture, top, bottom int) bool {
	const markWidth = 2
	if c.CursorX > markWidth || c.CursorY > top+1 {
		return true
	}
	count := func(text string, from int) int {
		lines := append(Lines(text), make([]string, bottom)...)
		return utf8.RuneCountInString(program.Squeeze(strings.Join(lines[from:bottom], "")))
	}
	// The mark is solid, and so is the character of a placeholder that the cursor is drawn on.
	solid, own := count(c.Solid, top+1), 1
	if count(c.Text, top+1) > solid {
		own++
	}
	hasBlankLines := bottom > top+2 && count(c.Text, top+2) == 0
	return solid > own || hasBlankLines
}

// Menu is a dialog's choices, as they are drawn.
type Menu struct {
	// First is the line of the first choice.
	First   int
	Choices []string
	// Selected counts from 1, and is 0 if no choice has the pointer.
	Selected int
	Numbered bool
}

var numberedRow = LazyRegexp(`^ *([❯›] +)?(\d+)\. +(.*)`)

// ReadMenu returns the last menu in the lines, which end with its last choice or with blank
// ones. It returns false unless the first choice is there too.
func ReadMenu(lines []string) (m Menu, ok bool) {
	var below []string
	// want is the number of the choice above those read so far, or 0 before the first.
	want := 0
	for i, l := range slices.Backward(lines) {
		row := numberedRow().FindStringSubmatch(l)
		number := 0
		if row != nil {
			number, _ = strconv.Atoi(row[2])
		}
		if number == 0 || want != 0 && number != want {
			if text := strings.TrimSpace(l); !IsRule(text) {
				below = slices.Insert(below, 0, text)
			}
			continue
		}
		m.Choices = slices.Insert(m.Choices, 0, OneLine(row[3], OneLine(below...)))
		below, want = nil, number-1
		if row[1] != "" {
			m.Selected = number
		}
		if number == 1 {
			m.First, m.Numbered = i, true
			return m, true
		}
	}
	return Menu{}, false
}

// ReadPlainMenu is ReadMenu for one that has no numbers, and a line for each choice.
func ReadPlainMenu(lines []string) (m Menu, ok bool) {
	lines = TrimEnd(lines)
	column := func(l string) int {
		return utf8.RuneCountInString(l) - utf8.RuneCountInString(strings.TrimLeft(l, " ❯"))
	}
	for i, l := range slices.Backward(lines) {
		if l == "" || column(l) != column(lines[len(lines)-1]) {
			break
		}
		m.First, m.Choices = i, slices.Insert(m.Choices, 0, strings.TrimLeft(l, " ❯"))
	}
	m.Selected = 1 + slices.IndexFunc(lines[m.First:], func(l string) bool { return strings.HasPrefix(strings.TrimSpace(l), "❯") })
	return m, m.Selected > 0 && len(m.Choices) > 1
}

// Paragraphs joins a dialog's lines, without their frames.
func Paragraphs(lines []string) string {
	var kept []string
	for _, l := range lines {
		l = strings.TrimSpace(l)
		if l != "" && strings.Trim(l, "─╌▔") != "" {
			kept = append(kept, strings.TrimPrefix(l, "│ "))
		}
	}
	return Printable(strings.Join(kept, "\n"))
}

// widening are the words of a consent that goes beyond what is asked.
var widening = []string{"always", "don't ask", "don’t ask", "auto", "bypass", "allow all", "accept edits", "clear context"}

// Dialog is one that is on screen.
type Dialog struct {
	Kind api.DialogKind
	// Text is what comes before its menu, and IsWhole is false if the start of that is off screen.
	Text    string
	IsWhole bool
	Menu
}

// Request returns what a dialog asks. One that is not whole on screen could hide what it asks for, so
// it can at most be refused. A folder to trust is named between the first line and the words afterFolder.
func (d Dialog) Request(afterFolder string) program.Request {
	r := program.Request{Request: api.Request{Kind: d.Kind, Text: d.Text, Choices: append([]string{}, d.Choices...)}}
	r.Answerable = d.Kind != api.DialogOther && len(r.Choices) > 0
	r.Cursor = program.DialogCursor{Selected: d.Selected, Numbered: d.Numbered}
	switch {
	case d.Kind == api.DialogApproval && !d.IsWhole:
		r.Text, r.Choices, r.No = "Its start is off screen, so here it can only be refused.\n\n"+d.Text, []string{"No"}, 1
	case r.Answerable:
		setYesAndNo(&r)
	}
	if d.Kind == api.DialogTrust {
		_, rest, _ := strings.Cut(d.Text, "\n")
		folder, _, _ := strings.Cut(rest, afterFolder)
		r.Folder = program.Squeeze(folder)
	}
	return r
}

// setYesAndNo finds the narrowest consent and the refusal among a request's choices.
func setYesAndNo(r *program.Request) {
	for i, choice := range slices.Backward(r.Choices) {
		words := strings.ToLower(choice)
		switch first, _, _ := strings.Cut(strings.ReplaceAll(words, ",", " "), " "); {
		case (first == "yes" || first == "trust") && !ContainsAny(words, widening...):
			r.Yes = i + 1
		case first == "no":
			r.No = i + 1
		}
	}
}

// Identify gives a request its id. One that a tool call has led to differs from every other,
// even in the same words. It reports whether the session has a call that has no result yet.
func (g Logs) Identify(r *program.Request, process proc.ID, session string) (hasOpenCall bool) {
	open, last := g.openCalls(session)
	shown, call := Letters(r.Text), ""
	if len(open) > 0 {
		// Several are asked in order, but one that was granted may still be running.
		i := slices.IndexFunc(open, func(c Record) bool {
			_, input, _ := strings.Cut(c.Text, ": ")
			first, _, _ := strings.Cut(input, "\n")
			return strings.Contains(shown, Letters(first))
		})
		call = open[max(i, 0)].Call
	}
	if r.Kind != api.DialogTrust && r.Kind != api.DialogOther {
		r.Record = cmp.Or(call, last, "unrecorded")
	}
	r.ID = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendln(nil, process, r.Record, shown)))
	return len(open) > 0
}

// The keys that submit a response.
var (
	Enter  = program.Move{Key: "Enter", Final: true}
	Escape = program.Move{Key: "Escape", Final: true}
)

// Choose returns the next move that takes a choice. Unlike Enter, a digit does not depend on where the
// cursor is, so it is used where there is one. In the field for text it would be typed instead.
func Choose(r program.Request, choice int) (program.Move, error) {
	if at := r.Cursor; at.Numbered && choice <= 9 && (r.TextChoice == 0 || at.Selected != r.TextChoice) {
		return program.Move{Key: strconv.Itoa(choice), Final: true}, nil
	}
	return OnChoice(r.Cursor, choice, Enter)
}

// OnChoice returns move if the cursor is on the choice, and otherwise a step toward it.
func OnChoice(at program.DialogCursor, choice int, move program.Move) (program.Move, error) {
	switch {
	case at.Selected == 0:
		return program.Move{}, errors.New("which choice is selected cannot be seen")
	case at.Selected < choice:
		return program.Move{Key: "Down"}, nil
	case at.Selected > choice:
		return program.Move{Key: "Up"}, nil
	}
	return move, nil
}
