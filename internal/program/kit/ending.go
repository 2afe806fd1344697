package kit

import (
	"fmt"
	"strings"

	"ca/internal/program"
)

// Printed returns what a program left on the screen. It drops blank lines, and the advice to reinstall that npm's wrapper
// gives after a signal.
func Printed(screen string) string {
	var lines []string
	for line := range strings.SplitSeq(screen, "\n") {
		if line = strings.TrimRight(line, " "); line != "" {
			lines = append(lines, line)
		}
		if strings.Contains(line, "was terminated by signal") {
			break
		}
	}
	return strings.Join(lines, "\n")
}

// Ended is for a program that exits with status 0 when its user leaves it, and with 1 if
// they refuse a dialog at its start.
func Ended(exit program.Exit) program.Ending {
	// Without a status, its host goes by whether keys were pressed.
	end, orderly := program.Ending{How: "ended"}, true
	if s := exit.Status; s != nil && s.Signaled() {
		end.How, orderly = fmt.Sprintf("was ended by a signal (%s)", s.Signal()), false
	} else if s != nil {
		end.How, orderly = fmt.Sprintf("exited with status %d", s.ExitStatus()), s.ExitStatus() == 0 || s.ExitStatus() == 1 && exit.AtDialog
	}
	if orderly && exit.WasUp {
		end.Kind = program.Orderly
	} else {
		end.Words = Printed(exit.Output())
	}
	return end
}
