package host

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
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
	// awaitsKey is true while a goroutine waits for input.
	awaitsKey atomic.Bool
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

func (*terminal) setTitle(title string) { _, _ = os.Stdout.WriteString("\x1b]2;" + title + "\x1b\\") }

func (*terminal) say(format string, args ...any) {
	_, _ = os.Stdout.WriteString("\n" + render.Lines(fmt.Sprintf(format, args...)) + "\n")
}

// size falls back on that of a classic terminal.
func (*terminal) size() (columns, rows int) {
	columns, rows, _ = term.GetSize(0)
	return cmp.Or(max(columns, 0), 80), cmp.Or(max(rows, 0), 24)
}

// show replaces the screen of a terminal whose keys the host has taken.
func (*terminal) show(lines []string) {
	_, _ = os.Stdout.WriteString(clearScreen + strings.Join(lines, "\r\n"))
}

// takeKeys makes every key plain input, Ctrl+C included, that is not echoed. It lasts
// until a reset.
func (*terminal) takeKeys() {
	_, _ = term.MakeRaw(0)
	proc.FlushInput(0)
}

// keySignal stands for input among the host's signals.
const keySignal = syscall.SIGIO

// notifyOfKey sends keySignal once there may be input. It reads none, so a wait that
// outlasts the sleep takes nothing from the program.
func (t *terminal) notifyOfKey(signals chan<- os.Signal) {
	if t.awaitsKey.Swap(true) {
		return
	}
	go func() {
		var input unix.FdSet
		input.Set(0)
		// On a Mac, poll does not work on terminals.
		_, _ = unix.Select(1, &input, nil, nil, nil)
		// A terminal that has hung up is always readable.
		time.Sleep(20 * time.Millisecond)
		t.awaitsKey.Store(false)
		signals <- keySignal
	}()
}

func (*terminal) hasKeys() bool { return proc.HasInput(0) }

// dropKeys discards input until there is a pause in it, so that no part of a key or
// a paste reaches the program.
func (t *terminal) dropKeys() {
	const pause, limit = 100 * time.Millisecond, 10 * time.Second
	buffer := make([]byte, 4<<10)
	for began, last := time.Now(), time.Now(); time.Since(last) < pause && time.Since(began) < limit; {
		if !t.hasKeys() {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		_, _ = unix.Read(0, buffer)
		last = time.Now()
	}
}
