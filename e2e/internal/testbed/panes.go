package testbed

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// Tmux runs a tmux command on the bed's server, which must succeed.
func (b *Bed) Tmux(args ...string) string {
	b.T.Helper()
	return strings.TrimSpace(b.Expect(b.Run("tmux", append([]string{"-u", "-S", b.Socket}, args...)...), 0).Out)
}

// target takes a pane's id, or a tmux session's exact name.
func target(pane string) string {
	if strings.HasPrefix(pane, "%") {
		return pane
	}
	return "=" + pane + ":"
}

// Format expands a tmux format for a pane.
func (b *Bed) Format(pane, format string) string {
	b.T.Helper()
	return b.Tmux("display-message", "-p", "-t", target(pane), format)
}

// Screen returns what a pane shows, or "" if there is no such pane.
func (b *Bed) Screen(pane string) string {
	return b.Run("tmux", "-u", "-S", b.Socket, "capture-pane", "-p", "-t", target(pane)).Out
}

// See waits until a pane shows all the texts.
func (b *Bed) See(pane string, texts ...string) (screen string) {
	b.T.Helper()
	b.Eventually(func() error {
		screen = b.Screen(pane)
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return fmt.Errorf("%s does not show %q:\n%s", pane, text, screen)
			}
		}
		return nil
	})
	return screen
}

// Keys presses keys, by tmux's names for them.
func (b *Bed) Keys(pane string, keys ...string) {
	b.T.Helper()
	b.Tmux(append([]string{"send-keys", "-t", target(pane)}, keys...)...)
}

// Type types text, without Enter.
func (b *Bed) Type(pane, text string) { b.T.Helper(); b.Keys(pane, "-l", "--", text) }

// Enter types a line into Copilot as a person would, without ca's help.
func (b *Bed) Enter(pane, line string) {
	b.T.Helper()
	b.See(pane, "/ commands")
	b.Type(pane, line+" ")
	b.Until("the line is in the box", func() bool { return !strings.Contains(b.Screen(pane), "/ commands") })
	b.submit(pane)
}

// Answer types a line into a dialog.
func (b *Bed) Answer(pane, line string) {
	b.T.Helper()
	b.Type(pane, line)
	b.See(pane, line)
	b.submit(pane)
}

func (b *Bed) submit(pane string) {
	b.T.Helper()
	// Copilot takes an Enter that comes with the text as a part of a paste.
	if b.Program.Real {
		time.Sleep(300 * time.Millisecond)
	}
	b.Keys(pane, "Enter")
}

// Shell makes a tmux session with a shell at its prompt in dir, and returns the
// pane's id.
func (b *Bed) Shell(session, dir string) string {
	b.T.Helper()
	b.Must(os.MkdirAll(dir, 0o700))
	pane := b.Tmux("new-session", "-d", "-s", session, "-x", "120", "-y", "40", "-c", dir, "-P", "-F", "#{pane_id}")
	b.See(pane, "shell$")
	return pane
}

// Line gives a shell a command.
func (b *Bed) Line(pane, command string) {
	b.T.Helper()
	b.Type(pane, command)
	b.Keys(pane, "Enter")
}

// Adoptee starts Copilot in a shell pane, as the shell launcher did.
func (b *Bed) Adoptee(name, command string) string {
	b.T.Helper()
	pane := b.Shell(name, b.Workspace(name))
	b.Line(pane, command)
	b.See(pane, "/ commands")
	b.Await(name, "idle")
	return pane
}

// Terminal returns a view of the bed whose tmux server is another one, and a
// shell's pane there. That pane stands for the user's own terminal.
func (b *Bed) Terminal(columns, rows int) (*Bed, string) {
	b.T.Helper()
	outer := *b
	outer.Socket = b.Root + "/terminal"
	pane := outer.Tmux("-f", "/dev/null", "new-session", "-d", "-x", fmt.Sprint(columns), "-y", fmt.Sprint(rows), "-P", "-F", "#{pane_id}",
		"env", "-u", "TMUX", "-u", "TMUX_PANE", "bash", "-l")
	outer.See(pane, "shell$")
	return &outer, pane
}
