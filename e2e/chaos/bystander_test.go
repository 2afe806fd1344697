package chaos

import (
	"path/filepath"
	"strings"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

// Bystanders are the user's own: a job in a workspace, a program in another terminal, and now
// and then one in a window beside an agent.

func (w *world) startBystanders() {
	terminal, pane := w.Terminal(120, 40)
	terminal.Line(pane, "cd; "+w.byHand)
	w.Start("", "sh", "-c", `cd "$0" && (exec sleep 99999 >/dev/null 2>&1 &)`, w.agents[0].workspace).Wait()
	w.Until("the bystanders run", func() bool {
		w.bystanders = append(w.Find("sleep 99999"), w.programsIn(w.Home)...)
		return len(w.bystanders) > 1
	})
}

func (w *world) programsIn(dir string) (found []testbed.Process) {
	for _, p := range w.Processes() {
		// Between fork and exec, the command of a status line has its parent's argv.
		if filepath.Base(p.Argv[0]) == w.Program.Kind && p.TTY != 0 && !p.Forked && proc.Cwds([]int{p.PID})[p.PID] == dir {
			found = append(found, p)
		}
	}
	return found
}

// neighbour is the user's own program, in the current window of an agent's tmux session.
type neighbour struct {
	pane    string
	process testbed.Process
}

func (w *world) openNeighbour(a *agent) {
	dir, session := w.Home+"/own", w.Format(w.ready(a), "#{session_id}")
	w.Write(dir+"/notes", "")
	pane := strings.TrimSpace(w.Tmux("new-window", "-P", "-F", "#{pane_id}", "-t", session+":", "-c", dir, w.Root+"/bin/copilot"))
	w.See(pane, "/ commands")
	w.neighbour = &neighbour{pane, w.programsIn(dir)[0]}
	w.did("open a program of one's own beside", a.name)
}

func (w *world) closeNeighbour() {
	if n := w.neighbour; n != nil {
		w.checkBystanders()
		w.Tmux("kill-pane", "-t", n.pane)
		proc.Wait([]proc.ID{n.process.ID}, testbed.Patience)
		w.neighbour = nil
	}
}

func (w *world) checkBystanders() {
	all := w.bystanders
	if n := w.neighbour; n != nil {
		all = append([]testbed.Process{n.process}, all...)
		if screen := w.Screen(n.pane); token.MatchString(screen) {
			w.broken(bystander, "the user's own program was typed into:\n%s", screen)
		}
	}
	for _, p := range all {
		if now, _ := proc.Lookup(p.PID); now.ID != p.ID || now.Stopped {
			w.broken(bystander, "%q was signalled", p.Argv)
		}
	}
}
