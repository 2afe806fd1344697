package host

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"ca/internal/proc"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
)

// terminal is the pane.
type terminal struct {
	// sane are the modes that it had before the program ran.
	sane *term.State
	// read and written are its access and modification times, as last left.
	read, written int64
	// timesWork is true once they have been seen to move, and could be set back.
	timesWork bool
	guessed   time.Time
}

func openTerminal() *terminal {
	t := &terminal{}
	t.sane, _ = term.GetState(0)
	t.activity(time.Now())
	t.timesWork = false
	return t
}

// guessEvery is how often output is assumed where the times tell nothing.
const guessEvery = 3 * time.Second

// activity reports whether the terminal has been read from, and written to, since
// the last call. That costs one system call, where a capture costs a subprocess.
// It sets a time back after each change, so that the next one shows at once.
func (t *terminal) activity(now time.Time) (input, output bool) {
	var st unix.Stat_t
	if unix.Fstat(0, &st) == nil {
		input, output = st.Atim.Sec != t.read, st.Mtim.Sec != t.written
	}
	if input || output {
		t.read, t.written = st.Atim.Sec, st.Mtim.Sec
		earlier := unix.NsecToTimeval(now.Add(-fleet.SetBack).UnixNano())
		// The gate goes by the access time, so output must leave that alone.
		read := unix.NsecToTimeval(st.Atim.Nano())
		if input {
			read = earlier
		}
		if unix.Futimes(0, []unix.Timeval{read, earlier}) == nil {
			t.read, t.written, t.timesWork = read.Sec, earlier.Sec, true
		}
	}
	if !t.timesWork && now.Sub(t.guessed) > guessEvery {
		output, t.guessed = true, now
	}
	return input, output
}

// tellsOfKeys reports whether activity can be trusted to have seen every key.
func (t *terminal) tellsOfKeys() bool { return t.timesWork }

const (
	// modesOff undoes what a killed program leaves on: the alternate screen,
	// mouse, focus and paste reports, extended keys, margins and colours.
	// Mode 1047, unlike 1049, does not move the cursor back over an error.
	modesOff = "\x1b[?2026l\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l" +
		"\x1b[?2031l\x1b[>4;0m\x1b[?1l\x1b>\x1b[?7h\x1b7\x1b[r\x1b8\x1b[0m\x1b[?25h"
	clearScreen = "\x1b[H\x1b[2J"
)

func (t *terminal) reset() {
	if t.sane != nil {
		_ = term.Restore(0, t.sane)
	}
	_, _ = os.Stdout.WriteString(modesOff)
	// Keys meant for the program must not reach a shell.
	proc.FlushInput(0)
}

func (*terminal) clear() { _, _ = os.Stdout.WriteString(clearScreen) }

func (*terminal) say(format string, args ...any) {
	_, _ = os.Stdout.WriteString("\n" + render.Lines(fmt.Sprintf(format, args...)) + "\n")
}
