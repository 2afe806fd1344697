package chaos

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"time"

	"ca/e2e/internal/testbed"
)

func (w *world) agent() string { return agents[w.random.IntN(len(agents))] }

func (w *world) upTo(limit time.Duration) time.Duration {
	if w.Program.Real {
		limit *= 10
	}
	return time.Duration(w.random.Int64N(int64(limit)))
}

// choose draws all that is random about one action, and returns the action.
func (w *world) choose() func() {
	agent, delay := w.agent(), w.upTo(150*time.Millisecond)
	var killAfter time.Duration
	if w.random.IntN(8) == 0 {
		killAfter = w.upTo(400 * time.Millisecond)
	}
	ca := func(args ...string) func() { return func() { w.ca(killAfter, args...) } }
	prompt := fmt.Sprintf("prompt %x [slow %s]", w.random.Uint64(), w.upTo(500*time.Millisecond))
	actions := []struct {
		weight int
		run    func()
	}{
		{12, ca("up", agent)},
		{3, ca("up", "--all")},
		{20, func() {
			w.sending(agent, prompt)
			if w.ca(killAfter, "send", agent, prompt, "--timeout", "20s") == 0 {
				w.accepted(prompt)
			}
		}},
		{8, ca("send", agent, "--command", "/new", "--timeout", "20s")},
		{8, ca("send", agent, "--command", "/restart", "--timeout", "20s")},
		{10, ca("doctor", "--fix")},
		{3, ca("drain", agent, "--timeout", "5s")},
		{1, ca("drain", "--timeout", "5s")},
		{10, ca("resume")},
		{3, ca("stop", agent)},
		{3, ca("restart", agent)},
		{4, func() { w.kill("Copilot", agent, w.working()[agent]) }},
		{3, func() { w.kill("the host", agent, w.Find("__host "+agent)) }},
		{1, func() { w.kill("the tmux server", "", w.server()) }},
		{1, func() { w.count("fill the state folder", w.disk.fill()) }},
		{1, func() { w.count("make the state folder read-only", w.disk.freeze()) }},
		{10, w.disk.heal},
	}
	total := 0
	for _, a := range actions {
		total += a.weight
	}
	pick, i := w.random.IntN(total), 0
	for ; pick >= actions[i].weight; i++ {
		pick -= actions[i].weight
	}
	return func() {
		time.Sleep(delay)
		actions[i].run()
	}
}

func (w *world) count(what string, done bool) {
	if done {
		w.note(what)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.tally[what]++
	}
}

var particulars = regexp.MustCompile(`/tmp/\S*|\S*\d\S*|\b[abc]\b`)

func (w *world) ca(killAfter time.Duration, args ...string) int {
	job := w.Start("", "ca", args...)
	if killAfter > 0 {
		defer time.AfterFunc(killAfter, func() { _ = job.Cmd.Process.Kill() }).Stop()
	}
	r := job.Wait()
	if w.note(fmt.Sprintf("%.250s", strings.Join(strings.Fields(r.String()), " "))); r.Code == 2 || r.Code > 5 || r.Code < 0 && killAfter == 0 {
		w.T.Errorf("ca crashed, hung or found its own files bad: %s", r)
	}
	_, cause, _ := strings.Cut(r.Err, "ca: ")
	cause, _, _ = strings.Cut(cause, "\n")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally[fmt.Sprintf("ca %s exited %d %.90s", args[0], r.Code, particulars.ReplaceAllString(cause, "_"))]++
	return r.Code
}

func (w *world) server() (found []testbed.Process) {
	for _, p := range w.Processes() {
		if strings.HasSuffix(p.Argv[0], "tmux") && strings.Contains(strings.Join(p.Argv, " "), w.Socket+" new-session") {
			found = append(found, p)
		}
	}
	return found
}

// kill injects a SIGKILL. agent is the one that it may cost a turn, or "" for all.
func (w *world) kill(what, agent string, victims []testbed.Process) {
	for _, p := range victims {
		w.excuse(agent)
		w.count("SIGKILL "+what, p.Signal(syscall.SIGKILL) == nil)
	}
}

// launchFromShell starts a stopped agent as the shell launcher would, so that
// its restarts stack. It runs alone, since it takes no lock.
func (w *world) launchFromShell(agent string) {
	if w.ca(0, "stop", agent) != 0 || w.Agents()[agent].State != "stopped" || len(w.working()[agent]) > 0 {
		return
	}
	w.check()
	if w.Pin(agent) != w.expected[agent] {
		w.T.Errorf("%s was stopped on %s, but its pin is %s", agent, w.expected[agent], w.Pin(agent))
	}
	w.Run("tmux", "kill-session", "-t", "="+agent+":")
	w.Until("tmux has made a session", func() bool {
		return w.Run("tmux", "-u", "-S", w.Socket, "new-session", "-d", "-s", agent, "-x", "120", "-y", "40", "-c", w.Workspace(agent)).Code == 0
	})
	w.See(agent, "shell$")
	w.Line(agent, "copilot --session-id="+w.Pin(agent))
	w.Await(agent, "idle")
	w.count("launch from a shell", true)
}
