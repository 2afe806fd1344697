package diagnose

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/proc"
	"ca/supervisor/internal/fleet"
)

var opNames = map[Op]string{None: "report", SetPin: "pin", Reap: "reap", Replace: "replace", EndStack: "end", EndProcesses: "end"}

func TestFindings(t *testing.T) {
	a, b := session(1), session(2)
	shell := func(m *machine) proc.Process { return m.pane("alpha", "/ws/alpha", "-bash") }
	host := func(m *machine) proc.Process {
		return m.pane("alpha", "/ws/alpha", "ca", fleet.HostMode, "alpha", "pipe")
	}
	// A held agent has also moved to another session, which is fixed unless the hold is a fault.
	held := func(kind api.HoldKind) func(*machine) {
		return func(m *machine) {
			m.holds = []api.Hold{{Kind: kind}}
			m.copilot(shell(m), foreground, a, b)
		}
	}
	for _, c := range []struct {
		name  string
		build func(*machine)
		want  string
	}{
		{"a wrapper and its child", func(m *machine) { m.copilot(m.wrapper(shell(m), foreground, a), child, a, a) }, ""},
		{"a loader with no log", func(m *machine) { m.copilot(m.copilot(shell(m), foreground, a, ""), child, a, a) }, ""},
		{"stale argv only", func(m *machine) { m.copilot(m.wrapper(shell(m), foreground, b), child, b, a) }, ""},
		{"a child that has not called exec", func(m *machine) { m.copilot(m.copilot(host(m), child, b, a), forked, b, "") }, ""},
		{"a moved session", func(m *machine) { m.copilot(shell(m), foreground, a, b) }, "fault pin-drift pin"},
		{"a drifted stack in a shell", func(m *machine) { m.copilot(m.copilot(shell(m), foreground, b, a), child, a, a) }, "fault stacked replace"},
		{"a drifted stack under a host", func(m *machine) { m.copilot(m.copilot(host(m), child, b, a), child, a, a) }, "fault stacked reap"},
		{"a plain stack in a shell", func(m *machine) { m.copilot(m.copilot(shell(m), foreground, a, a), child, a, a) }, "note stacked report"},
		{"a stack with only argv to go by", func(m *machine) { m.copilot(m.copilot(shell(m), foreground, b, ""), child, a, "") }, "fault stacked replace"},
		{"a stack with two locks and no log", func(m *machine) {
			m.locks[m.copilot(m.copilot(host(m), child, b, ""), child, a, "").PID] = []string{a, b}
		}, "fault stacked report"},
		{"an outer Copilot that logs after its child", func(m *machine) {
			outer := m.copilot(host(m), child, b, b)
			m.copilot(outer, child, a, a)
			m.logs[outer.PID] = processLog{[]string{b}, time.Now()}
		}, "fault stacked report"},
		{"a suspended second", func(m *machine) {
			sh := shell(m)
			m.copilot(sh, suspended, b, b)
			m.copilot(sh, foreground, a, a)
		}, "fault duplicate end"},
		{"two on one session, neither visible", func(m *machine) {
			m.copilot(shell(m), foreground, a, a)
			m.copilot(shell(m), foreground, a, a)
		}, "fault duplicate report"},
		{"the user's own in another pane", func(m *machine) {
			m.copilot(shell(m), foreground, a, a)
			m.copilot(shell(m), foreground, b, b)
		}, ""},
		{"a retyped command line", func(m *machine) { m.copilot(shell(m), foreground, b, b) }, "note pin-drift report"},
		{"only argv against the pin", func(m *machine) { m.copilot(shell(m), foreground, b, "") }, "note pin-drift report"},
		{"the user's own in another folder, alone", func(m *machine) {
			shell(m)
			sh := shell(m)
			m.cwd[sh.PID] = "/elsewhere"
			m.copilot(sh, foreground, session(3), b)
		}, ""},
		{"the user's own in the same folder, beside the agent's empty pane", func(m *machine) {
			m.run.Pane = fmt.Sprint("%", shell(m).PID)
			m.copilot(shell(m), foreground, session(3), b)
		}, ""},
		{"the user's own, suspended in another pane", func(m *machine) {
			m.copilot(host(m), child, a, a)
			m.copilot(shell(m), suspended, b, b)
		}, ""},
		{"a detached one", func(m *machine) { m.copilot(initProcess, detached, b, a) }, "fault detached end"},
		{"a detached one that has moved on", func(m *machine) { m.copilot(initProcess, detached, a, b) }, ""},
		{"a namesake's stack", func(m *machine) {
			m.copilot(m.copilot(m.pane("alpha", "/elsewhere", "-bash"), foreground, b, a), child, a, a)
		}, ""},
		{"a drain", held(api.HoldDrain), "note on-hold report, fault pin-drift pin"},
		{"a fence", held(api.HoldFence), "note on-hold report, fault pin-drift pin"},
		{"a pending on_create", held(api.HoldSetup), "note on-hold report, fault pin-drift pin"},
		{"a migration", held(api.HoldMigration), "fault unfinished report"},
		{"a rename", held(api.HoldRename), "fault unfinished report"},
		{"a fork", held(api.HoldFork), "fault unfinished report"},
		{"a move", held(api.HoldMove), "fault unfinished report"},
		{"a departure", held(api.HoldDeparture), "fault unfinished report"},
		{"an arrival", held(api.HoldArrival), "fault unfinished report"},
		{"a hold that cannot be read", held(api.HoldUnreadable), "fault setup report"},
	} {
		m := newMachine(t.TempDir())
		c.build(m)
		var got []string
		for _, f := range m.examine(t, map[string]string{"alpha": a}) {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Kind, " ", opNames[f.Fix.Op]))
			checkAdvice(t, f)
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// checkAdvice checks that a finding's advice is the commands in its action that have no placeholder.
func checkAdvice(t *testing.T, f Finding) {
	t.Helper()
	inAction := regexp.MustCompile("`ca [^`<]*`").FindAllString(f.Action, -1)
	if got := f.Plain().Advice; got == nil || fmt.Sprint(got) != fmt.Sprint(inAction) {
		t.Errorf("%q has the advice %v", f.Action, got)
	}
}

func TestAdviceIsTheCommandsInTheAction(t *testing.T) {
	a := &fleet.Agent{Name: "alpha", Home: fleet.OpenHome("copilot", t.TempDir(), ""), Pin: session(1)}
	a.Record.Running = true
	facts := Facts{
		PinLost: true, SharedWith: []string{"beta"}, WorkspaceErr: os.ErrNotExist,
		LogBytes: 2, LogLimit: 1, MemoryBytes: 2, MemoryLimit: 1,
	}
	finish, giveUp := advice.CA("fork", "alpha", "beta"), advice.CA("forget", "beta")
	found := slices.Concat(
		Agent(&fleet.Snapshot{}, a, facts, time.Now()), Upgrade(a, Versions{OldHost: true}),
		TmuxVersions("3.6a", "3.5a"), TmuxVersions("3.5a", "3.4"),
		[]Finding{
			LostSocket(&fleet.LostServer{Supplanted: true}),
			Hold(api.Hold{Command: finish, GiveUp: giveUp, Remedy: fmt.Sprint(finish, " or ", giveUp)}),
		},
	)
	if len(found) != 11 {
		t.Errorf("got %+v", found)
	}
	for _, f := range found {
		checkAdvice(t, f)
	}
}

// generator builds a random machine, and notes which of its processes are
// garbage. Every other one is a live session's, or a bystander.
type generator struct {
	*machine
	*rand.Rand
	garbage map[int]bool
	// replaced are the agents whose stack has drifted in a shell pane.
	replaced map[string]bool
}

func (g *generator) maybe() bool { return g.IntN(2) == 0 }

func (g *generator) waste(p proc.Process) proc.Process {
	g.garbage[p.PID] = true
	return p
}

func (g *generator) agent(name string, n int) {
	shown, old := session(n), session(n+500)
	hosted := g.maybe()
	root, place := g.pane(name, "/ws/"+name, "-zsh"), placing(foreground)
	if hosted {
		g.argv[root.PID], place = []string{"ca", fleet.HostMode, name, "pipe"}, child
		g.env[root.PID] = g.env[root.PID].With("CA_AGENT="+name, fmt.Sprint("CA_HOST=", root.PID))
	}
	server := []string{"COPILOT_AGENT_SESSION_ID=" + shown}
	if !hosted && g.maybe() {
		g.waste(g.spawn(g.waste(g.copilot(root, suspended, old, old)), child, server, "mcp"))
	}
	if !hosted && g.maybe() {
		g.waste(g.spawn(root, func(p *proc.Process) { p.Parent, p.Group = 1, 70000+p.PID }, server, "mcp"))
	}
	first := []string{shown, old}[g.IntN(2)]
	at, argvID, depth := root, first, g.IntN(3)
	var above []proc.Process
	if g.maybe() {
		at, place = g.wrapper(at, place, first), child
		above = append(above, at)
	}
	for range depth {
		at, place, argvID = g.copilot(at, place, argvID, shown), child, shown
		above = append(above, at, g.spawn(at, child, server, "mcp"))
	}
	for _, p := range above {
		if hosted && depth > 0 {
			g.waste(p)
		}
	}
	if !hosted && depth > 0 && first != shown {
		g.replaced[name] = true
	}
	live := g.copilot(at, place, argvID, shown)
	if argvID == shown && g.IntN(4) == 0 {
		delete(g.logs, live.PID)
	}
	if g.maybe() {
		g.waste(g.copilot(initProcess, detached, old, shown))
	}
	g.bystanders(name, root, live, shown)
}

func (g *generator) bystanders(name string, root, live proc.Process, shown string) {
	server := []string{"COPILOT_AGENT_SESSION_ID=" + shown}
	tool := append([]string{"COPILOT_CLI=1"}, server...)
	for _, add := range []func(){
		func() { g.spawn(g.spawn(live, child, server, "npx", "mcp"), child, nil, "node", "mcp.js") },
		func() { g.spawn(live, child, server, "copilot", "--acp") },
		func() { g.spawn(live, forked, nil, g.argv[live.PID]...) },
		func() {
			g.spawn(g.spawn(live, ownSession, tool, "bash", "-c", "x"), child, nil, "copilot", "-p", "hi", "--resume", shown)
		},
		func() { g.copilot(g.spawn(live, ownSession, tool, "bash", "-c", "x"), child, shown, shown) },
		func() { g.copilot(live, detached, shown, shown, tool...) },
		func() { g.spawn(live, func(p *proc.Process) { detached(p); p.Group = p.Session }, tool, "postgres") },
		func() { g.spawn(live, detached, tool, "vite") },
		func() { g.spawn(live, detached, []string{"COPILOT_SHUTDOWN_FLUSH=1"}, g.argv[live.PID]...) },
		func() { g.spawn(live, orphan, server, "mcp-helper") },
		func() {
			g.spawn(g.spawn(initProcess, ownSession, nil, "node", "app.mjs"), child, nil, "copilot-runtime", "--headless", "--stdio")
		},
		func() { g.copilot(g.pane(name+"-2", "/ws/"+name, "-bash"), foreground, shown, shown) },
		func() { g.copilot(g.spawn(initProcess, ownTerminal, nil, "-bash"), suspended, shown, shown) },
		func() { g.copilot(initProcess, detached, shown, shown, "COPILOT_HOME=/home/other") },
		func() { g.copilot(initProcess, detached, shown, session(9999)) },
		func() { g.spawn(initProcess, ownSession, nil, "tmux", "new-session", "copilot", "--session-id", shown) },
		func() { g.spawn(g.pane(name, "/ws/"+name, "-bash"), foreground, nil, "vim", "copilot") },
		func() { g.spawn(root, background, nil, "sh", "-c", "copilot --session-id "+shown) },
	} {
		if g.maybe() {
			add()
		}
	}
}

func TestPlanSignalsExactlyTheGarbage(t *testing.T) {
	home := t.TempDir()
	for seed := range uint64(500) {
		g := &generator{newMachine(home), rand.New(rand.NewPCG(seed, 0)), map[int]bool{}, map[string]bool{}}
		pins := map[string]string{}
		for n := range 1 + g.IntN(4) {
			name := fmt.Sprint("agent", n)
			g.agent(name, n)
			pins[name] = []string{session(n), ""}[g.IntN(2)]
		}
		g.Shuffle(len(g.list), func(i, j int) { g.list[i], g.list[j] = g.list[j], g.list[i] })
		signalled := map[int]bool{}
		for _, f := range g.examine(t, pins) {
			for _, pid := range g.signalled(f) {
				signalled[pid] = true
			}
			if f.Fix.Op == Replace && !g.replaced[string(f.Agent)] {
				t.Fatalf("seed %d: a healthy agent would be restarted: %+v", seed, f)
			}
		}
		if !maps.Equal(signalled, g.garbage) {
			for _, p := range g.list {
				t.Logf("%+v %q garbage=%t signalled=%t", p, g.argv[p.PID], g.garbage[p.PID], signalled[p.PID])
			}
			t.Fatalf("seed %d: would signal %v, want %v", seed, slices.Sorted(maps.Keys(signalled)), slices.Sorted(maps.Keys(g.garbage)))
		}
	}
}
