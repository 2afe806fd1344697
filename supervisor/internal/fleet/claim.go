package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/registry"
	"ca/internal/state"
	"ca/tmux"
)

// Claim finds an agent's panes, host and programs, and reads their records.
func (x *ProcessIndex) Claim(a *Agent) {
	hosts, doubt := x.claimPanes(a)
	for _, pane := range a.Panes {
		root, alive := x.table.Get(pane.PID)
		if !alive || pane.Dead {
			continue
		}
		hosted := slices.Contains(hosts, pane.ID)
		if hosted && (a.Host == nil || root.ID == a.Run.Host) {
			a.Host, a.HostPane = &root, pane
		}
		x.claimStacks(a, pane, root, hosted)
	}
	for _, s := range a.Stacks {
		var err error
		s.Bystander, err = x.isBystander(a, s)
		doubt = cmp.Or(doubt, err)
	}
	a.chooseLive()
	if a.Hosted() && a.Live == nil && a.Run.Phase != state.Asleep {
		if started := x.inPane(*a.Host, true); len(started) > 0 {
			oldest := slices.MinFunc(started, func(p, q proc.Process) int { return cmp.Compare(p.Start, q.Start) })
			a.Stranger = &oldest
		}
	}
	a.OutsideTmux = x.outsideTmux(a)
	// What could not be placed is not adopted, but the agent may well be in it.
	if !a.Running() && doubt != nil {
		a.ObserveErr = doubt
	}
}

func (x *ProcessIndex) claimStacks(a *Agent, pane tmux.Pane, root proc.Process, hosted bool) {
	finder, aliases := x.finder(a.Home), x.aliases[a.Home.Kind]
	if a.Record.Bin != "" {
		aliases = append(slices.Clip(aliases), filepath.Base(a.Record.Bin))
	}
	for _, in := range finder.Instances(x.inPane(root, hosted), aliases...) {
		outer := in.Members[0]
		if in.Nested || !in.Interactive || outer.TTY != root.TTY && !x.startedByUser(outer.Process) {
			continue
		}
		var trace program.Trace
		switch in.Inner().ID {
		case a.Run.Live:
			trace = a.trace()
		case a.view.Live:
			trace.Log = a.view.Log
		}
		s := NewStack(a.Home, finder, x.table, in, trace, a.view)
		s.Pane = pane
		s.Poll(x.now)
		a.Stacks = append(a.Stacks, s)
	}
}

// startedByUser tells a program under `script` or `sudo`, which has another
// terminal, from one that a tool started.
func (x *ProcessIndex) startedByUser(p proc.Process) bool {
	origin := registry.OriginOf(x.system.Environ(p.PID))
	return p.TTY != 0 && origin.Session == "" && !origin.Tool
}

// isBystander tells the user's own program from the agent's. Being in the
// agent's tmux session is not enough: people open other windows there.
// With an error it cannot be told, and counts as the user's.
func (x *ProcessIndex) isBystander(a *Agent, s *Stack) (bool, error) {
	if a.Hosted() {
		return s.Pane.ID != a.HostPane.ID, nil
	}
	if slices.Contains(s.IDs(), a.Run.Live) || a.Pin != "" && s.Shown.Session == a.Pin {
		return false, nil
	}
	if slices.Contains(a.Record.Spared, s.Inner().ID) {
		return true, nil
	}
	if own := a.Run.Pane; own != "" && own != s.Pane.ID {
		hasOwnPane := slices.ContainsFunc(a.Panes, func(p tmux.Pane) bool { return p.ID == own })
		ranBesideAgent := s.Inner().Started.Before(a.Run.At)
		if hasOwnPane || ranBesideAgent {
			return true, nil
		}
	}
	// The agent's may have changed folder since its start, so either will do.
	inWorkspace, err := a.livesIn(s.Dir)
	if inWorkspace {
		return false, nil
	}
	startedIn := x.system.Cwd(s.Members[0].PID)
	inWorkspace, startErr := a.livesIn(startedIn)
	if s.Dir == "" && startedIn == "" && s.Inner().Alive() {
		err = errors.New("its folder cannot be read")
	}
	err = cmp.Or(err, startErr)
	if err != nil && !inWorkspace {
		return true, fmt.Errorf("pid %d in pane %s may be its %s: %w", s.Inner().PID, s.Pane.ID, a.Home.Name, err)
	}
	return !inWorkspace, nil
}

func (x *ProcessIndex) outsideTmux(a *Agent) *Outside {
	host, alive := x.table.Get(a.Run.Host.PID)
	if alive && a.Host == nil && host.ID == a.Run.Host && hostedAgent(x.system.Argv(host.PID)) == a.Name {
		return x.outside(host)
	}
	if live, alive := x.table.Get(a.Run.Live.PID); alive && !a.Running() && live.ID == a.Run.Live && live.TTY != 0 {
		return x.outside(live)
	}
	return nil
}

// outside tells a process whose pane was closed from one on another tmux server.
// Its terminal cannot: on a Mac it keeps that until its session's leader exits.
func (x *ProcessIndex) outside(p proc.Process) *Outside {
	server, underTmux := tmuxAbove(p, x.table, x.system)
	onThisServer := len(x.panes) > 0 && x.panes[0].ServerPID == server.PID
	if len(x.panes) == 0 {
		// With exit-empty off, a server outlives its last pane.
		socket, _ := ServerIn(x.system.Environ(p.PID))
		onThisServer = socket != "" && files.Same(socket, x.Socket)
	}
	return &Outside{Process: p, PaneClosed: p.TTY == 0 || !underTmux || onThisServer}
}

// claimPanes sets the agent's panes, and returns those that run its host. doubt
// is why a tmux session of its name could not be told to be its own or not.
func (x *ProcessIndex) claimPanes(a *Agent) (hosts []string, doubt error) {
	add := func(pane tmux.Pane, host string) {
		if (host == "" || host == a.Name) && !slices.ContainsFunc(a.Panes, func(p tmux.Pane) bool { return p.ID == pane.ID }) {
			a.Panes = append(a.Panes, pane)
			if host != "" {
				hosts = append(hosts, pane.ID)
			}
		}
	}
	// The shell launcher names its tmux sessions <program>-<name>, and once did so for Copilot too.
	for _, name := range []string{a.Name, string(a.Home.Kind) + "-" + a.Name} {
		panes := x.bySession[name]
		if len(panes) == 0 {
			continue
		}
		in := make([]string, len(panes))
		for i, pane := range panes {
			in[i] = a.Name
			if !x.runsRecordedHost(a, pane) {
				in[i] = x.hostIn(pane)
			}
		}
		// A restore plugin starts a tmux session where its first pane was working.
		// That may have been the user's, but a host's window keeps the agent's name.
		hasHostsWindow := a.Run.Host.PID != 0 && slices.ContainsFunc(panes, func(p tmux.Pane) bool { return p.Namesake })
		isRestored := hasHostsWindow || a.Run.Dir != "" && panes[0].Path == a.Run.Dir
		own, err := slices.Contains(in, a.Name) || isRestored, error(nil)
		if !own {
			own, err = a.livesIn(panes[0].Path)
		}
		switch {
		case own:
			a.TmuxSession = cmp.Or(a.TmuxSession, panes[0].SessionID)
			for i, pane := range panes {
				add(pane, in[i])
			}
		case err != nil:
			doubt = fmt.Errorf("the tmux session %s may be its own: %w", name, err)
		case name == a.Name:
			a.NameClash = &panes[0]
		}
	}
	if len(hosts) > 0 {
		return hosts, doubt
	}
	// The user may have renamed the tmux session, or moved the pane.
	live, alive := x.table.Get(a.Run.Live.PID)
	alive = alive && live.ID == a.Run.Live
	for _, pane := range x.panes {
		if x.hosts[pane.ID] == a.Name || pane.PID == a.Run.Host.PID && x.hostIn(pane) == a.Name {
			add(pane, a.Name)
		} else if alive && pane.PID == live.Session {
			add(pane, x.hostIn(pane))
		}
	}
	return hosts, doubt
}

// runsRecordedHost proves from the table alone, which spares reading an argv, that
// a pane runs the agent's host. The shell that a host may have become has the same
// pid, but runs no program in its own process group.
func (x *ProcessIndex) runsRecordedHost(a *Agent, pane tmux.Pane) bool {
	live, alive := x.table.Get(a.Run.Live.PID)
	inGroup := alive && live.ID == a.Run.Live && live.Group == pane.PID && live.PID != pane.PID
	return inGroup && pane.PID == a.Run.Host.PID && a.Run.Phase == state.Running && x.table.Has(a.Run.Host)
}

// livesIn reports whether dir is, or was, the agent's workspace. An error means
// that a folder could not be read.
func (a *Agent) livesIn(dir string) (_ bool, doubt error) {
	known := slices.Concat([]string{a.Workspace, a.Record.Workspace, a.Record.Real}, a.Record.Former, a.Record.Left)
	if dir == "" || slices.Contains(known, dir) {
		return dir != "", nil
	}
	for _, folder := range slices.Compact(known) {
		same, err := files.Compare(folder, dir)
		if same {
			return true, nil
		}
		doubt = cmp.Or(doubt, err)
	}
	return false, doubt
}

// chooseLive picks the agent's own program when its panes hold several.
func (a *Agent) chooseLive() {
	// Each test outranks those after it.
	rank := func(s *Stack) (n int) {
		for _, holds := range []bool{
			s.OnTerminal,
			s.Inner().ID == a.Run.Live || a.Pin != "" && s.Shown.Session == a.Pin,
			a.Pin != "" && s.Shown.Session == a.Pin && s.Pane.Visible,
		} {
			n *= 2
			if holds {
				n++
			}
		}
		return n
	}
	var rival *Stack
	for _, s := range a.Stacks {
		switch {
		case s.Bystander:
		case a.Live == nil || rank(s) > rank(a.Live):
			a.Live, rival = s, nil
		case rank(s) == rank(a.Live) && s.Shown.Session != a.Live.Shown.Session:
			rival = s
		case rank(s) == rank(a.Live) && s.Pane.Visible && !a.Live.Pane.Visible:
			a.Live = s
		}
	}
	if rival != nil && a.Live.Inner().ID != a.Run.Live {
		a.Live.rivalled = "two processes on different sessions could be the agent's: " + a.Live.Shown.Evidence + "; " + rival.Shown.Evidence
		a.Live.Shown = program.Shown{Evidence: a.Live.rivalled}
	}
}
