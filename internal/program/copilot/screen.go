package copilot

import (
	"slices"
	"strings"
)

// Screen is what Copilot's interface shows. No file says whether Copilot is
// ready for input, is at a start-up dialog, or holds a draft. The zero value
// is a screen that was not recognised.
type Screen struct {
	// Dialog names an open dialog, which any Enter would answer.
	Dialog string
	// Prompt is true if the input box is showing. The rest describe it.
	Prompt  bool
	Working bool
	Draft   bool
	// Stashed is true if a draft has been put aside with Ctrl+S.
	Stashed bool
	// Shell is true if the box would run its text as a shell command.
	Shell bool
}

// Dialogs that come before the first prompt and write no event.
const (
	DialogTrust = "folder trust"
	DialogInUse = "session in use"
)

// footerLines is how far a footer may wrap in a narrow pane.
const footerLines = 4

// ParseScreen reads a captured pane. It trusts only the bottom of it, since
// the conversation above can quote anything.
func ParseScreen(text string) Screen {
	lines := screenLines(text)
	if len(lines) == 0 {
		return Screen{}
	}
	last := lines[len(lines)-1]
	if startsWith(last, "╰") || isRule(last) {
		return Screen{Dialog: dialogName(lines)}
	}
	box, footer, framed := inputBox(lines)
	has := func(hints ...string) bool {
		return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(footer, hint) })
	}
	empty, drafting := has("/ commands"), has("@ files")
	working := has("Working", "esc cancel", "esc interrupt", "edit prompt")
	switch {
	case has("enter to select", "enter to submit", "enter accept", "esc to cancel"):
		return Screen{Dialog: dialogName(lines)}
	case !framed && !empty && !drafting:
		return Screen{}
	}
	shell := has("shell mode") || startsWith(box, "!") && !drafting
	return Screen{
		Prompt:  true,
		Working: working,
		// An empty box may show a placeholder, so the footer decides first.
		Draft:   drafting || !empty && strings.Trim(box, "❯┃! ") != "",
		Stashed: has("stashed"),
		Shell:   shell,
	}
}

// screenLines returns the lines that are not blank, less an open sidebar.
func screenLines(text string) []string {
	var lines []string
	for l := range strings.SplitSeq(text, "\n") {
		if l = strings.TrimRight(l, " \r"); l != "" {
			lines = append(lines, l)
		}
	}
	if n := len(lines); n > 0 && strings.Count(lines[n-1], "│") == 1 {
		for i, l := range lines {
			_, lines[i], _ = strings.Cut(l, "│")
		}
	}
	return lines
}

func startsWith(l string, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(l, mark) })
}

// isRule matches the edges of the input box, in plain and in true colour.
// A form inside a dialog has the same edges, but indented.
func isRule(l string) bool {
	return startsWith(l, "────", "╻▄", "╹▀", "▄▄", "▀▀")
}

// inputBox returns the text in the input box and the footer below it. With no
// box to be seen, the last lines stand for the footer.
func inputBox(lines []string) (box, footer string, framed bool) {
	join := func(lines []string) string { return strings.Join(strings.Fields(strings.Join(lines, " ")), " ") }
	var edges []int
	for i := len(lines) - 1; i >= 0 && len(edges) < 2; i-- {
		if isRule(lines[i]) {
			edges = append(edges, i)
		}
	}
	if len(edges) < 2 || len(lines)-1-edges[0] > footerLines || !startsWith(join(lines[edges[1]+1:edges[0]]), "❯", "┃", "!") {
		return "", join(lines[len(lines)-1:]), false
	}
	return join(lines[edges[1]+1 : edges[0]]), join(lines[edges[0]+1:]), true
}

func dialogName(lines []string) string {
	top := 0
	for i, l := range lines[:len(lines)-1] {
		if startsWith(l, "╭") || isRule(l) {
			top = i
		}
	}
	text := strings.Join(strings.Fields(strings.ReplaceAll(strings.Join(lines[top:], " "), "│", " ")), " ")
	for _, known := range [][2]string{
		{"Confirm folder trust", DialogTrust}, {"Do you trust the files", DialogTrust},
		{"Session in use", DialogInUse}, {"Resume anyway", DialogInUse},
		{"Do you want to", "approval"}, {"needs information", "question"}, {"Question", "question"},
	} {
		if strings.Contains(text, known[0]) {
			return known[1]
		}
	}
	// A box with no key hints is something else's output.
	if lower := strings.ToLower(text); strings.Contains(lower, "esc") || strings.Contains(lower, "enter") {
		return "dialog"
	}
	return ""
}
