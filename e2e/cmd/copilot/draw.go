package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

func oneLine(text string) string {
	return fmt.Sprintf("%.100s", strings.Join(strings.Fields(text), " "))
}

func (c *copilot) say(text string) {
	c.lines = append(c.lines[max(len(c.lines)-8, 0):], "● "+oneLine(text))
}

func (c *copilot) footer() string {
	footer := " " + c.footerWord() + " · / commands · ? help"
	switch {
	case c.working:
		footer = " ● Working esc esc interrupt"
	case c.subagents > 0:
		footer = " ● Waiting for background agents esc esc stop agents"
	case c.box != "":
		footer = " @ files · # issues"
	}
	if c.vim != noVim {
		footer = fmt.Sprintf(" -- %s -- ·%s", c.vim, footer)
	}
	if c.current().stash != "" {
		footer += " · stashed"
	}
	return footer
}

func (c *copilot) draw() {
	if c.cooked == nil {
		return
	}
	rule, cursor := strings.Repeat("─", 40), "h"
	if c.blurred {
		cursor = "l"
	}
	mark, text := "❯ ", oneLine(c.box)
	if command, isShell := strings.CutPrefix(text, "!"); isShell {
		mark, text = "! ", command
	}
	frame := []string{rule, mark + text, rule, c.footer()}
	// The cursor is in the box, two rows above the footer.
	place := fmt.Sprintf("\x1b[%dA\x1b[%dG", 2+len(c.statusRows), 3+utf8.RuneCountInString(text))
	if c.dialog != nil {
		frame, cursor = c.dialog.frame(rule), "l"
	}
	if c.pending != "" {
		frame = append([]string{"   └ [pending]"}, frame...)
	}
	fmt.Print("\x1b[H\x1b[2J", strings.Join(slices.Concat(c.lines, frame, c.statusRows), "\r\n"), place, "\x1b[?25", cursor)
}
