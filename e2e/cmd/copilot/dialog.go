package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

// dialog is a menu with numbered choices, or a form with one field.
type dialog struct {
	isForm  bool
	lines   []string
	choices []string
	// takesText is true if the last choice is a field. With no choices there is only that.
	takesText bool
	selected  int
	typed     string
	// taken gets the index of the choice, and the text. escaped is for Esc.
	taken   func(choice int, text string)
	escaped func()
}

// framed returns a menu's lines, with what it quotes in a frame of its own.
func framed(title, quoted, question string) []string {
	lines := []string{title, "╭────"}
	for part := range slices.Chunk([]rune(quoted), 60) {
		lines = append(lines, "│ "+string(part)+" │")
	}
	return append(lines, "╰────", question)
}

func trustDialog(yes, no func()) *dialog {
	dir, _ := os.Getwd()
	return &dialog{
		lines:   framed("Confirm folder trust", dir, "Do you trust the files in this folder?"),
		choices: []string{"Yes", "Yes, and remember this folder for future sessions", "No (Esc)"},
		taken:   func(choice int, _ string) { []func(){yes, yes, no}[choice]() }, escaped: no,
	}
}

func (d *dialog) inField() bool { return d.takesText && d.selected >= len(d.choices)-1 }

func (d *dialog) move(by int) {
	if n := len(d.choices); n > 0 {
		d.selected = (d.selected + by + n) % n
	}
}

// pressInDialog closes the dialog before its consequence, which may open another.
func (c *copilot) pressInDialog(key rune) {
	d := c.dialog
	digit := int(key - '1')
	switch {
	case key == escape:
		c.dialog = nil
		d.escaped()
	case key == enter:
		c.dialog = nil
		d.taken(d.selected, d.typed)
	case d.inField() && key >= ' ':
		d.typed += string(key)
	case !d.isForm && digit >= 0 && digit < len(d.choices):
		if d.selected = digit; !d.inField() {
			c.pressInDialog(enter)
		}
	}
}

func (d *dialog) frame(rule string) []string {
	if d.isForm {
		return d.form(rule)
	}
	body := append(slices.Clone(d.lines), "")
	for i, choice := range d.choices {
		if i == len(d.choices)-1 && d.typed != "" {
			choice = fmt.Sprintf("%.40s (Esc to stop)", oneLine(d.typed))
		}
		body = append(body, fmt.Sprintf("%s %d. %s", d.pointer(i), i+1, choice))
	}
	frame := []string{"╭" + rule}
	for _, line := range append(body, "", "↑/↓ to navigate · enter to select · esc to cancel") {
		frame = append(frame, "│ "+line+strings.Repeat(" ", max(40-utf8.RuneCountInString(line), 0))+" │")
	}
	return append(frame, "╰"+rule)
}

func (d *dialog) pointer(choice int) string {
	if choice == d.selected {
		return "❯"
	}
	return " "
}

func (d *dialog) form(rule string) []string {
	const hints = "enter accept · ctrl+d decline · esc cancel"
	frame := []string{rule, " Copilot needs information.", " " + strings.Join(d.lines, " ")}
	if len(d.choices) == 0 {
		return append(frame, " "+rule, " ❯ "+oneLine(d.typed), " "+rule, " "+hints, rule)
	}
	for i, choice := range d.choices {
		frame = append(frame, " "+d.pointer(i)+" "+choice)
	}
	if frame = append(frame, " ↑/↓ select · "+hints, rule); d.inField() {
		frame = append(frame, rule, "❯ "+oneLine(d.typed), rule)
	}
	return frame
}
