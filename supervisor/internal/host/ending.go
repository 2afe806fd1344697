package host

import (
	"context"
	"time"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/terminate"
)

// end ends the program, as the host was asked to.
func (r *run) end() event {
	r.lookAtSettings()
	r.endFor("its host was told to stop by " + r.stopCause)
	return event{kind: ended}
}

// lookAtSettings catches a change that was made on screen since the last look.
func (r *run) lookAtSettings() {
	if r.isChecked() {
		r.swallow("capturing the pane", fleet.Capture(context.Background(), r.tmux, r.stack))
		r.followSettings()
	}
}

func (r *run) endFor(evidence string) {
	table, err := proc.Read()
	if r.swallow("reading the process table", err); err == nil {
		if s := r.find(table); s != nil {
			if s.Poll(time.Now()); s.Shown.Rank > program.ByArgv {
				r.stack = s
			}
			r.swallow("ending the program", r.ender(evidence).Instance(s.Instance, nil, table))
		}
	}
	r.cleanUp()
}

// explainEnd is for a program that has ended by itself.
func (r *run) explainEnd() event {
	noticed := time.Now()
	r.lookAtSettings()
	r.cleanUp()
	exit := program.Exit{
		Status: r.status, Session: r.Session, Started: r.began, Env: r.liveEnv,
		WasUp: r.up, AtDialog: r.startDialog, Output: r.paneText,
	}
	var outcome api.TurnOutcome
	if r.stack != nil {
		exit.Last, exit.Closed, outcome = *r.stack.Inner(), r.stack.Closed, r.stack.Activity.Outcome
	}
	exit.Keys = r.keys.atExit(outcome, !r.term.timesWork, noticed)
	return event{kind: ended, ending: r.home.Ended(exit), lasted: noticed.Sub(r.began)}
}

// cleanUp ends what the program left in the group, takes a last look at its
// records, and resets the terminal.
func (r *run) cleanUp() {
	r.readTerminal(time.Now())
	if r.stack != nil {
		// A dying process loses its argv before it leaves the table.
		proc.Wait([]proc.ID{r.stack.Inner().ID}, terminate.ServerGrace)
	}
	r.sweep()
	r.reapChildren()
	if s := r.stack; s != nil {
		if r.poll(time.Now()); r.up {
			r.followSession(s)
			r.saveView(s)
			r.announceLastTurn()
		}
		r.swallow("removing its lock", r.ender("").UnlockAfter(s.Instance, r.home.Sessions(), []string{r.Session}))
	}
	r.term.reset()
}

// sweep ends what is left in the group, such as an MCP server that ignores the
// end of its input. A tool's daemon has a group of its own.
func (r *run) sweep() {
	for range 3 {
		table, err := proc.Read()
		if r.swallow("reading the process table", err); err != nil || len(group(table)) == 0 {
			return
		}
		ender := r.ender("left in the process group of a " + r.home.Name + " that has ended")
		r.swallow("ending leftovers", ender.End(terminate.ServerGrace, proc.IDs(group(table)), nil))
	}
}

func (r *run) paneText() string {
	// tmux reads the pane's output a moment after it is written.
	time.Sleep(50 * time.Millisecond)
	text, err := r.tmux.Text(context.Background(), r.pane)
	r.swallow("reading its last words", err)
	return text
}
