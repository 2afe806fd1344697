package copilot

import (
	"slices"
	"strings"
	"unicode/utf8"

	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Copilot draws, from the top: the conversation, the input box between two
// edges, a footer, and the rows of the user's own status line. The first and the
// last can hold anything, so neither is trusted. Only the box's edges start in
// the first column above the status line, and the cursor is in the box.

// ParseScreen implements program.Driver. No file says whether Copilot is ready
// for input, is at a start-up dialog, or holds a draft.
func (Driver) ParseScreen(c program.Capture) program.Screen {
	lines, sidebar := linesOf(c)
	c.CursorX -= sidebar
	if _, isForm := findForm(lines); isForm {
		// Its field for text looks just like the input box.
		return program.Screen{Dialog: api.DialogQuestion}
	}
	if top, bottom, hasBox := firstBox(lines); hasBox {
		// Without the focus Copilot hides its cursor, as it does in most dialogs.
		if c.Cursor && top < c.CursorY && c.CursorY < bottom || !c.Cursor && !hasDialogFrame(lines[:top]) {
			return readBox(lines, top, bottom, c)
		}
		lines = lines[:top]
	}
	return program.Screen{Dialog: dialogKind(lines)}
}

// linesOf returns a capture's lines without the sidebar, and the width of that.
func linesOf(c program.Capture) (lines []string, sidebar int) {
	lines = strings.Split(c.Text, "\n")
	for i, l := range lines {
		lines[i] = strings.TrimRight(l, " \r")
	}
	return lines, cutSidebar(lines)
}

// cutSidebar takes an open sidebar off the lines, and returns its width.
func cutSidebar(lines []string) int {
	isDivided := func(l string) bool {
		left, right, _ := strings.Cut(l, "│")
		return left != "" && isEdge(right)
	}
	edge := slices.IndexFunc(lines, isDivided)
	if edge < 0 || slices.ContainsFunc(lines[:edge], isEdge) {
		return 0
	}
	left, _, _ := strings.Cut(lines[edge], "│")
	// A table or a quote in the conversation has no divider down the whole pane.
	divided := slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return !strings.Contains(l, "│") })
	if len(divided) < len(lines)*3/4 {
		return 0
	}
	for i, l := range lines {
		_, lines[i], _ = strings.Cut(l, "│")
	}
	return utf8.RuneCountInString(left) + 1
}

// isEdge matches the edges of the input box, in plain and in true colour.
func isEdge(l string) bool { return kit.StartsWith(l, "────", "╻▄", "╹▀") }

const searchMark = "(reverse-i-search)"

// boxMarks begin the box's first line. The last is for screen readers.
var boxMarks = []string{"❯ ", "┃ ", "! ", searchMark, "Start of Prompt Indicator"}

func markOf(l string) string {
	if strings.HasPrefix(l, "(fail") && strings.Contains(l, "i-search)") {
		return searchMark
	}
	if i := slices.IndexFunc(boxMarks, func(mark string) bool { return strings.HasPrefix(l+" ", mark) }); i >= 0 {
		return boxMarks[i]
	}
	return ""
}

// firstBox returns the edges of the first input box.
func firstBox(lines []string) (top, bottom int, ok bool) {
	for top := range len(lines) - 1 {
		if isEdge(lines[top]) && markOf(lines[top+1]) != "" {
			height := slices.IndexFunc(lines[top+1:], isEdge)
			return top, top + 1 + height, height > 0
		}
	}
	return 0, 0, false
}

// pasteChips begin what stands for a pasted block. They have no spaces, since the
// box may wrap at any.
var pasteChips = []string{"[Paste#", "[Savedpastedcontent"}

func readBox(lines []string, top, bottom int, c program.Capture) program.Screen {
	footer := footerOf(lines[bottom+1:])
	mark := markOf(lines[top+1])
	s := program.Screen{Box: true, Busy: busyOf(footer), Stashed: strings.Contains(footer, "stashed")}
	isPending := func(l string) bool { return strings.HasPrefix(strings.TrimSpace(l), "└ [pending") }
	s.Pending = slices.ContainsFunc(lines[:top], isPending)
	// Only 1.0.102 counts them here. 1.0.63 does not, and runs them from the start.
	s.Scheduled = top > 0 && strings.HasSuffix(lines[top-1], " scheduled")
	text := strings.Trim(strings.TrimPrefix(strings.Join(lines[top+1:bottom], ""), strings.TrimSpace(mark)), " ┃")
	// An empty box may show a placeholder, which only the footer tells from text.
	// Spaces alone show only in where the cursor is.
	saysEmpty := strings.Contains(footer, "/ commands")
	s.Draft = text != "" && !saysEmpty || bottom-top > 2 || c.Cursor && c.CursorX > utf8.RuneCountInString(mark) && !saysEmpty
	s.Pasted = s.Draft && kit.ContainsAny(strings.NewReplacer(" ", "", "┃", "").Replace(text), pasteChips...)
	switch {
	case mark == searchMark:
		// A search hides the draft, and is somebody's input itself.
		s.Mode, s.Draft = program.SearchMode, true
	case mark == "! " || strings.Contains(footer, "shell mode"):
		s.Mode = program.ShellMode
	case strings.Contains(footer, "-- NORMAL --"):
		s.Mode = program.NormalMode
	case strings.HasPrefix(strings.TrimSpace(footer), "-- ") && !strings.Contains(footer, "-- INSERT --"):
		s.Mode = program.OtherMode
	}
	return s
}

// footerOf tells the footer from the status line below it. It is one row, with
// its right part after a gap. In a narrow pane 1.0.63 moves that part to a row
// of its own.
func footerOf(below []string) string {
	if len(below) == 0 {
		return ""
	}
	if !strings.Contains(strings.TrimSpace(below[0]), "  ") {
		for _, l := range below[1:min(len(below), 3)] {
			if strings.HasPrefix(l, " ✎ stashed") {
				return below[0] + l
			}
		}
	}
	return below[0]
}

func busyOf(footer string) program.Busy {
	switch {
	case strings.Contains(footer, "Loading:"):
		return program.NotBusy
	case strings.Contains(footer, "Waiting for background ag"):
		return program.BusySubagents
	case strings.Contains(footer, "Waiting for "):
		// A narrow pane cuts off what for. If it is a subagent, the events say so.
		return program.BusyShells
	case strings.Contains(footer, "esc cancel"):
		// This is 1.0.63's hint, for both.
		return program.BusyTurnOrShells
	case kit.ContainsAny(footer, "Working", "Cancelling", "edit prompt"):
		return program.BusyTurn
	case !kit.ContainsAny(footer, "esc interrupt", "○ ", "◎ ", "● ", "◉ "):
		return program.NotBusy
	}
	// A narrower pane, or a hint that text in the box adds, leaves little or
	// nothing of the words between the spinner and the hint.
	words, _, _ := strings.Cut(footer, "esc")
	if whole := "Waiting for"; strings.HasPrefix(whole, strings.Trim(words, " ○◎●◉·")) {
		return program.BusyTurnOrShells
	}
	return program.BusyTurn
}

// keyHints end every dialog.
var keyHints = []string{"enter to select", "enter to submit", "enter accept", "enter select", "esc to cancel", "esc cancel", "↑/↓"}

// hasDialogFrame reports whether a dialog is drawn in the lines. The conversation
// cannot quote one, since it is indented.
func hasDialogFrame(lines []string) bool {
	return (dialogEnd(lines) >= 0 || slices.ContainsFunc(lines, isEdge)) && dialogKind(lines) != ""
}

var dialogTitles = []struct {
	words string
	kind  api.DialogKind
}{
	{"Confirm folder trust", api.DialogTrust}, {"Do you trust the files", api.DialogTrust},
	{"Session in use", api.DialogInUse}, {"Resume anyway", api.DialogInUse},
	{"Plan Ready for Review", api.DialogPlan}, {"needs information", api.DialogQuestion},
	{"Do you want to", api.DialogApproval}, {"Question", api.DialogQuestion},
}

// dialogEnd returns a menu's last line, or -1. That is the bottom of its frame, or for
// a screen reader its key hints, which may come after a frame around what it quotes.
func dialogEnd(lines []string) int {
	isHints := func(l string) bool { return strings.HasPrefix(l, "↑/↓") }
	end := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, "╰") || isHints(l) })
	if end < 0 {
		return end
	}
	next := slices.IndexFunc(lines[end:], func(l string) bool { return isEdge(l) || isHints(l) })
	if next >= 0 && isHints(lines[end+next]) {
		return end + next
	}
	return end
}

// dialogKind names the dialog in lines that hold no input box, or returns "".
func dialogKind(lines []string) api.DialogKind {
	// It runs from its frame, if it has one on screen, to its key hints.
	top := slices.IndexFunc(lines, func(l string) bool { return kit.StartsWith(l, "╭") || isEdge(l) })
	if end := dialogEnd(lines); end >= 0 && end < top {
		// Its top is off screen, and that edge is a status line's.
		top = 0
	}
	lines = lines[max(top, 0):]
	if end := dialogEnd(lines); end >= 0 {
		lines = lines[:end+1]
	}
	text := kit.OneLine(strings.ReplaceAll(strings.Join(lines, " "), "│", " "))
	lower := strings.ToLower(text)
	if !kit.ContainsAny(lower, keyHints...) && (top < 0 || !kit.ContainsAny(lower, "esc", "enter")) {
		return ""
	}
	// The title comes before any words that the dialog quotes.
	kind, first := api.DialogOther, len(text)
	for _, title := range dialogTitles {
		if at := strings.Index(text, title.words); at >= 0 && at < first {
			kind, first = title.kind, at
		}
	}
	return kind
}
