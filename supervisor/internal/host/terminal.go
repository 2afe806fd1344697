package host

import (
	"fmt"
	"os"

	"golang.org/x/term"

	"ca/internal/proc"
	"ca/internal/render"
)

// terminal is the pane, with the modes that it had before Copilot ran.
type terminal struct{ sane *term.State }

func openTerminal() terminal {
	sane, _ := term.GetState(0)
	return terminal{sane}
}

const (
	// modesOff undoes what a killed Copilot leaves on: the alternate screen,
	// mouse, focus and paste reports, extended keys, margins and colours.
	// Mode 1047, unlike 1049, does not move the cursor back over an error.
	modesOff = "\x1b[?2026l\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l" +
		"\x1b[?2031l\x1b[>4;0m\x1b[?1l\x1b>\x1b[?7h\x1b7\x1b[r\x1b8\x1b[0m\x1b[?25h"
	clearScreen = "\x1b[H\x1b[2J"
)

func (t terminal) reset() {
	if t.sane != nil {
		_ = term.Restore(0, t.sane)
	}
	_, _ = os.Stdout.WriteString(modesOff)
	// Keys meant for Copilot must not reach a shell.
	proc.FlushInput(0)
}

func (terminal) clear() { _, _ = os.Stdout.WriteString(clearScreen) }

func (terminal) say(format string, args ...any) {
	_, _ = os.Stdout.WriteString("\n" + render.Lines(fmt.Sprintf(format, args...)) + "\n")
}
