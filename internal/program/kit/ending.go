package kit

import (
	"fmt"
	"strings"
	"syscall"

	"ca/internal/program"
)

// Printed returns what a program left on the screen. It drops blank lines, and the advice to reinstall
// that npm's wrapper gives after a signal.
func Printed(screen string) string {
	var lines []string
	for line := range strings.SplitSeq(screen, "\n") {
		line = strings.TrimRight(line, " ")
		if line != "" {
			lines = append(lines, line)
		}
		if strings.Contains(line, "was terminated by signal") {
			break
		}
	}
	return strings.Join(lines, "\n")
}

// ShutDown is the Ending of a program that has exited cleanly, but not at its user's wish.
var ShutDown = program.Ending{How: "was shut down from outside, as by SIGTERM"}

// How words the end of a process, whose status only its parent learns.
func How(status *syscall.WaitStatus) string {
	switch {
	case status == nil:
		return "ended"
	case status.Signaled():
		return fmt.Sprintf("was ended by a signal (%s)", status.Signal())
	}
	return fmt.Sprintf("exited with status %d", status.ExitStatus())
}

// Ended is for a program that exits with status 0 when its user leaves it, with 1 if they refuse a
// dialog at its start, and with another at a SIGTERM. A SIGINT may give 0 too.
func Ended(exit program.Exit) program.Ending {
	isClean, isByKey := true, exit.Keys >= program.FreshKey
	if s := exit.Status; s != nil {
		// A second Ctrl+C comes as a signal, since the first has given the terminal back.
		wasHurried := s.Signal() == syscall.SIGINT && isByKey
		isClean = s.ExitStatus() == 0 || s.ExitStatus() == 1 && exit.AtDialog || wasHurried
		isByKey = exit.Keys != program.NoKey
	}
	switch {
	case !isClean || !exit.WasUp:
		return program.Ending{How: How(exit.Status), Words: Printed(exit.Output())}
	case !isByKey:
		return ShutDown
	}
	return program.Ending{Kind: program.Left, How: How(exit.Status)}
}
