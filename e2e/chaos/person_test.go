package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ca/e2e/internal/testbed"
)

// A person acts on one agent at a time. They ask ca when it is a good moment, as anyone
// would, but the checker takes nothing from its answers.

// choosePerson returns an act, and whether the crowd must leave the agent alone meanwhile.
// What a person does at the very moment of a command is an ambush.
func (w *world) choosePerson(a *agent) (act func(), needsAlone bool) {
	isFree := !slices.ContainsFunc(a.work, func(k *work) bool { return !k.leavesBox })
	if len(a.work) > 0 && w.random.IntN(4) > 0 || a.has(pause) {
		k := w.takeWork(a)
		return func() { w.did("finish "+string(k.kind), a.name); k.finish() }, k.needsKeys
	}
	if !isFree {
		return func() { w.pause(a) }, true
	}
	isBare := len(a.work) == 0
	return draw(w, []option[func()]{
		{12, func() { w.begin(a, w.chooseKind(a, false), w.ready(a), w.sendNow) }},
		{when(isBare, 6), func() { w.ambush(a) }},
		{when(isBare && a.mustAsk(), 1), func() { w.ambushAnswer(a) }},
		{1, func() { w.ready(a); w.pause(a) }},
		{when(isBare && w.isCopilot, 2), func() { w.changeFolder(a) }},
		{when(isBare && w.isCopilot && a.mustAsk(), 8), func() { w.grant(a) }},
		{when(w.isCopilot, 1), func() { w.cleanLog(a) }},
		{when(isBare && w.isCopilot, 1), func() { w.leaveInsertMode(a, w.ready(a)) }},
		{when(isBare && w.isCopilot, 2), func() { w.launchFromShell(a) }},
		{when(isBare && w.isCopilot && w.neighbour == nil, 3), func() { w.openNeighbour(a) }},
		{when(w.neighbour != nil, 1), w.closeNeighbour},
	}), true
}

func (a *agent) mustAsk() bool { return !a.allowsAll && !a.granted }

type status struct {
	testbed.Agent
	Pane     string
	Blockers []struct{ Kind, Detail string }
}

func (w *world) status(a *agent) (s status) {
	if r := w.Run("ca", "status", a.name, "--json"); r.Code == 0 {
		s = testbed.Decode[status](w.Bed, r.Out)
	}
	return s
}

// liftDrain resumes an agent that may be drained. Nothing else finishes a drain that was killed.
func (w *world) liftDrain(a *agent) {
	a.mayBeDrained = a.mayBeDrained && w.ca(0, "resume", a.name).Code != 0
}

// ready gets an agent to an empty input box, and returns its pane.
func (w *world) ready(a *agent) (pane string) {
	w.disk.heal()
	w.liftDrain(a)
	w.ca(0, "up", a.name)
	w.Eventually(func() error {
		s := w.status(a)
		isInTheWay := func(b struct{ Kind, Detail string }) bool {
			isLeftInHand := b.Kind == "subagent" && a.has(subagent) || b.Kind == "shell" && a.has(shell)
			return !isLeftInHand
		}
		switch {
		case s.State == "drained":
			w.ca(0, "resume", a.name)
		case s.PID == 0:
			w.ca(0, "up", a.name)
		case w.tidy(s):
		case (s.State == "idle" || s.State == "working") && !slices.ContainsFunc(s.Blockers, isInTheWay):
			pane = s.Pane
			return nil
		}
		return fmt.Errorf("%s is not ready: %+v", a.name, s)
	})
	w.enterInsertMode(pane)
	// No command is under way, so there is no more doubt about its folder.
	if live := w.live(a); len(live) == 1 && w.showsFolder(a, live[0]) && slices.Contains(a.dirs, live[0].dir) {
		a.dirs = []string{live[0].dir}
	}
	return pane
}

// tidy removes the text that a killed send has left, and reports whether there was any.
func (w *world) tidy(s status) bool {
	i := slices.IndexFunc(s.Blockers, func(b struct{ Kind, Detail string }) bool { return b.Kind == "draft" })
	if i < 0 {
		return false
	}
	if w.enterInsertMode(s.Pane); strings.Contains(s.Blockers[i].Detail, "stash") {
		w.Keys(s.Pane, "C-s")
	} else {
		w.emptyBox(s.Pane)
	}
	return true
}

func (w *world) emptyBox(pane string) { w.Keys(pane, "C-e", "C-u") }

func (w *world) enterInsertMode(pane string) {
	if strings.Contains(w.Screen(pane), "-- NORMAL --") {
		w.Keys(pane, "a")
		w.See(pane, "-- INSERT --")
	}
}

func (w *world) leaveInsertMode(a *agent, pane string) {
	if strings.Contains(w.Screen(pane), "-- INSERT --") {
		w.Keys(pane, "Escape")
		w.See(pane, "-- NORMAL --")
		w.did("vim's normal mode", a.name)
	}
}

// saying is a way to give an agent a prompt.
type saying func(a *agent, pane, text string)

func (w *world) sendNow(a *agent, _, text string) {
	w.Expect(w.ca(0, "send", a.name, text, "--timeout", testbed.Patience.String()), 0)
}

func (w *world) typeByHand(_ *agent, pane, text string) {
	w.Type(pane, text+" ")
	w.See(pane, strings.Fields(text)[0])
	// A real program takes an Enter that comes with the text as a part of a paste.
	if w.Program.Real {
		time.Sleep(time.Second)
	}
	w.Keys(pane, "Enter")
}

func (w *world) command(a *agent, text string) {
	w.Expect(w.ca(0, "send", a.name, "--command", text, "--timeout", testbed.Patience.String()), 0)
}

func (w *world) changeFolder(a *agent) {
	pane := w.ready(a)
	dir := pick(w, []string{a.workspace, a.workspace + "/below", a.root + "/outside"})
	if dir == a.dirs[0] {
		return
	}
	a.wandered = w.live(a)[0].ID
	w.command(a, "/cwd "+dir)
	w.See(pane, "Changed working directory to: "+dir)
	// Its records follow a moment later.
	time.Sleep(w.scaled(200 * time.Millisecond))
	a.dirs = []string{dir}
	w.did("change folder", a.name)
}

// grant gives a permission that the restarted process then has in its argv.
func (w *world) grant(a *agent) {
	// Of a program in a shell pane, ca has only the argv to tell its flags from.
	if w.random.IntN(2) == 0 {
		w.launchFromShell(a)
	}
	w.ready(a)
	a.granted = true
	w.command(a, "/allow-all on")
	w.command(a, "/restart")
	w.noteRestart(a, w.ledger.latest(a) == "")
	w.ready(a)
	w.command(a, "/allow-all off")
	w.did("allow all for a while", a.name)
	if w.random.IntN(2) == 0 {
		w.ready(a)
		a.granted = w.ca(0, "restart", a.name).Code != 0
	}
}

// noteRestart notes that an agent was sent a /restart.
func (w *world) noteRestart(a *agent, wasUnprompted bool) {
	a.restartedAt = time.Now()
	a.mayHaveDropped = a.mayHaveDropped || w.mayDropAllowAll() && (wasUnprompted || w.ledger.latest(a) == "")
}

func (w *world) cleanLog(a *agent) {
	w.ready(a)
	for _, p := range w.live(a) {
		logs, _ := filepath.Glob(fmt.Sprintf("%s/.copilot/logs/process-*-%d.log", w.Home, p.PID))
		for _, log := range logs {
			w.Must(os.Remove(log))
			w.did("clean the log", a.name)
		}
	}
}

// launchFromShell starts the agent as the shell launcher would, so that its restarts stack.
func (w *world) launchFromShell(a *agent) {
	w.ready(a)
	if w.ca(0, "stop", a.name).Code != 0 {
		return
	}
	w.closeNeighbour()
	w.Run("tmux", "kill-session", "-t", "="+a.name+":")
	w.Until("tmux has made a session", func() bool {
		return w.Run("tmux", "-u", "-S", w.Socket, "new-session", "-d", "-s", a.name, "-x", "120", "-y", "40", "-c", a.workspace).Code == 0
	})
	w.See(a.name, "shell$")
	w.Line(a.name, fmt.Sprintf("copilot --session-id=%s %s", w.Pin(a.name), strings.Join(a.flags, " ")))
	w.Await(a.name, "idle")
	// If it is killed before ca has recorded it, it comes back where ca last knew it.
	a.dirs, a.granted = append([]string{a.workspace}, a.dirs...), false
	w.did("launch from a shell", a.name)
}
