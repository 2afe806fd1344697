package host

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/proc"
	"ca/internal/program/copilot"
)

// ending is how a run ended.
type ending struct {
	wasUp, deliberate bool
	lasted            time.Duration
	// restart is set if Copilot exited in order to be started again.
	restart *copilot.Restart
	// how is like "exited with status 1", and words are Copilot's own.
	how, words string
}

func (e ending) report() string {
	if e.words == "" {
		return "Copilot " + e.how + " and said nothing"
	}
	return "Copilot " + e.how + ":\n" + e.words
}

// end finishes a run: it ends Copilot if the host was told to, ends what is
// left in the group, takes a last look at the log, and resets the terminal.
func (w *watch) end() ending {
	if w.stop != nil {
		w.endCopilot()
	}
	if w.live != nil {
		// Its argv vanishes a moment before it does.
		proc.Wait([]proc.ID{w.live.ID}, ServerGrace)
	}
	w.sweep()
	w.reapChildren()
	if w.readLog(); w.up {
		w.followSession()
	}
	w.dropDeadLock()
	w.term.reset()
	e := ending{wasUp: w.up, lasted: time.Since(w.started), how: "ended"}
	if w.stop != nil {
		return e
	}
	// Without a status, which only a parent learns, the log tells: Copilot
	// lets go of its session on every orderly exit.
	e.deliberate = w.fg.Closed
	asksRestart := w.status == nil && w.fg.Closed
	if s := w.status; s != nil && s.Signaled() {
		e.how, e.deliberate = fmt.Sprintf("was ended by a signal (%s)", s.Signal()), s.Signal() == syscall.SIGINT
	} else if s != nil {
		// Refusing a start-up dialog exits 1.
		const interrupted = 128 + int(syscall.SIGINT)
		refused := s.ExitStatus() == 1 && w.dialog != "" && w.fg.Closed
		e.how = fmt.Sprintf("exited with status %d", s.ExitStatus())
		e.deliberate = s.ExitStatus() == 0 || s.ExitStatus() == interrupted || refused
		asksRestart = s.ExitStatus() == copilot.ExitRestart
	}
	if asksRestart && w.up {
		if request, ok := w.home.RestartRequest(w.loader, w.live.Started); ok {
			e.restart = &request
		} else if w.status != nil {
			e.restart = &copilot.Restart{Args: w.Flags}
		}
	}
	if e.restart == nil && (!e.deliberate || !w.up) {
		e.words = w.lastWords()
	}
	return e
}

func (w *watch) endCopilot() {
	finder, err := w.finder()
	if err != nil {
		return
	}
	if s := w.own(finder); s != nil {
		finder.Read(s)
		if s.Shown.Session != "" && s.Shown.Confirmed {
			w.adopt(*s.Inner())
		}
		// The innermost shuts down cleanly, and the others exit with it.
		_ = w.signaller(fmt.Sprintf("its host was told to stop (%s)", w.stop)).End(Grace, []proc.ID{s.Inner().ID}, s.Above())
	}
}

// sweep ends what Copilot left in the group, such as an MCP server that
// ignores the end of its input. A tool's daemon has a group of its own.
func (w *watch) sweep() {
	for range 3 {
		table, err := proc.Read()
		if err != nil || len(group(table)) == 0 {
			return
		}
		_ = w.signaller("left in the process group of a Copilot that has ended").End(ServerGrace, proc.IDs(group(table)), nil)
	}
}

// dropDeadLock removes the lock of a killed Copilot. While its pid is a zombie
// that another parent has yet to collect, the next one would stop at "Session
// in use".
func (w *watch) dropDeadLock() {
	if w.live == nil {
		return
	}
	_, inUse := proc.Lookup(w.live.PID)
	if lock := w.home.LockOf(w.Session, w.live.PID); !inUse && files.Exists(lock.Path) && !lock.Held() && lock.Remove() == nil {
		w.log(journal.Unlock, "its process has ended")
	}
}

// lastWords returns what Copilot printed, or its log if the screen is blank.
func (w *watch) lastWords() string {
	// tmux reads the pane's output a moment after it is written.
	time.Sleep(50 * time.Millisecond)
	text, _ := w.tmux.Text(context.Background(), os.Getenv("TMUX_PANE"))
	words := copilot.OwnWords(text)
	if words != "" || w.up {
		return words
	}
	path := w.home.NewestLog(w.started, w.Session)
	if w.live != nil && w.live.Log != "" {
		path = w.live.Log
	}
	if words = copilot.LogErrors(path); words != "" {
		words += "\n(from " + path + ")"
	}
	return words
}
