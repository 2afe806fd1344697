package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

// checker goes by the process table and Copilot's own files, and never asks ca.
type checker struct {
	bed        *testbed.Bed
	bystanders []testbed.Process
	// expected is the session that each agent last had on screen, and owner is
	// the agent of every session seen.
	expected, owner map[string]string
	// spent are the process logs that can have nothing more to say.
	spent map[string]bool

	mu      sync.Mutex
	prompts map[string]*prompt
	step    int
	// logs are the sessions' prompts and replies, as last read.
	logs map[string]sessionLog
}

type sessionLog struct {
	size             int64
	prompts, replies string
}

type prompt struct {
	agent string
	// excused is true if a kill was injected while it awaited its reply.
	accepted, excused, answered bool
	// step is when it was sent.
	step int
}

func newChecker(b *testbed.Bed) *checker {
	c := &checker{bed: b, expected: map[string]string{}, owner: map[string]string{}, spent: map[string]bool{}, prompts: map[string]*prompt{}, logs: map[string]sessionLog{}}
	for _, agent := range agents {
		c.expected[agent], c.owner[b.Pin(agent)] = b.Pin(agent), agent
	}
	const theirs = "99999999-0000-4000-8000-000000000000"
	terminal, pane := b.Terminal(120, 40)
	terminal.Line(pane, "copilot --session-id="+theirs)
	terminal.See(pane, "/ commands")
	b.Start("", "sh", "-c", `cd "$0" && (exec sleep 99999 >/dev/null 2>&1 &)`, b.Workspace("a")).Wait()
	b.Until("the bystander runs", func() bool { return len(b.Find("sleep 99999")) == 1 })
	c.bystanders = append(b.Find(theirs), b.Find("sleep 99999")...)

	// A second Copilot might live for less than a step.
	stop := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(100 * time.Millisecond):
				c.checkSingle()
			}
		}
	})
	b.T.Cleanup(func() { close(stop); watching.Wait() })
	return c
}

var foreground = regexp.MustCompile(`\] (Registering|Unregistering) foreground session: (\S+)`)

// onScreen returns the session that a Copilot has registered and not let go of.
func (c *checker) onScreen(p testbed.Process) (session string) {
	for _, m := range foreground.FindAllStringSubmatch(c.bed.Log(p), -1) {
		if m[1] == "Registering" {
			session = m[2]
		} else if m[2] == session {
			session = ""
		}
	}
	return session
}

// working returns the Copilots that have none below them, by agent.
func (c *checker) working() map[string][]testbed.Process {
	all := slices.DeleteFunc(c.bed.Natives(), func(p testbed.Process) bool { return p.Forked })
	byAgent := map[string][]testbed.Process{}
	for _, p := range all {
		agent, isAgent := strings.CutPrefix(proc.Cwds([]int{p.PID})[p.PID], c.bed.Workspace(""))
		if isAgent && !slices.ContainsFunc(all, func(child testbed.Process) bool { return child.Parent == p.PID }) {
			byAgent[agent] = append(byAgent[agent], p)
		}
	}
	return byAgent
}

// checkSingle: never two live Copilots on an agent. Sessions have one owner
// each, so there are never two on a session either.
func (c *checker) checkSingle() {
	for agent, all := range c.working() {
		if len(all) < 2 {
			continue
		}
		gone := func(p testbed.Process) bool { return c.onScreen(p) == "" || !p.Alive() }
		// The second pass shows that they were all live at the same moment.
		if live := slices.DeleteFunc(slices.DeleteFunc(all, gone), gone); len(live) > 1 {
			c.bed.T.Errorf("%s has two live Copilots, pids %d and %d", agent, live[0].PID, live[1].PID)
		}
	}
}

// readLogs follows each agent from session to session. A process's first
// session is ca's choice, or a restart's throwaway; a later one is the user's.
func (c *checker) readLogs() {
	paths, _ := filepath.Glob(c.bed.Home + "/.copilot/logs/process-*.log")
	for _, path := range paths {
		if c.spent[path] {
			continue
		}
		pid, _ := strconv.Atoi(strings.TrimSuffix(path[strings.LastIndex(path, "-")+1:], ".log"))
		_, alive := proc.Lookup(pid)
		c.spent[path] = !alive
		agent := ""
		for _, m := range foreground.FindAllStringSubmatch(c.bed.Read(path), -1) {
			if owner := c.owner[m[2]]; owner != "" {
				agent = owner
			} else if agent != "" && m[1] == "Registering" {
				c.owner[m[2]], c.expected[agent] = agent, m[2]
			}
		}
	}
}

var wholePin = regexp.MustCompile(`^[0-9a-f-]{36}\n$`)

func (c *checker) check() {
	b := c.bed
	c.step++
	c.checkSingle()
	for _, p := range c.bystanders {
		if now, _ := proc.Lookup(p.PID); now.ID != p.ID || now.Stopped {
			b.T.Errorf("the bystander %q was signalled", p.Argv)
		}
	}
	b.Eventually(func() error {
		c.readLogs()
		working := c.working()
		for _, agent := range agents {
			pin := b.Read(b.PinPath(agent))
			if !wholePin.MatchString(pin) {
				b.T.Fatalf("%s's pin is torn: %q", agent, pin)
			}
			if pin = strings.TrimSpace(pin); c.owner[pin] != agent {
				return fmt.Errorf("%s's pin %s is no session of its own", agent, pin)
			}
			for _, p := range working[agent] {
				leader := proc.Argv(p.Session)
				if shown := c.onScreen(p); shown != c.expected[agent] {
					return fmt.Errorf("%s shows %q, but last showed %s", agent, shown, c.expected[agent])
				} else if slices.Contains(leader, "__host") && pin != shown {
					return fmt.Errorf("%s shows %s under a host, but its pin is %s", agent, shown, pin)
				}
			}
		}
		return nil
	})
	b.Eventually(c.checkPrompts)
}

func (c *checker) sending(agent, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prompts[text] = &prompt{agent: agent, step: c.step}
}

func (c *checker) accepted(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prompts[text].accepted = true
}

func (c *checker) excuse(agent string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.prompts {
		p.excused = p.excused || !p.answered && (agent == "" || agent == p.agent)
	}
}

func (c *checker) transcript() (prompts, replies string) {
	var all [2]strings.Builder
	for session := range c.owner {
		if info, err := os.Stat(c.bed.Session(session) + "/events.jsonl"); err == nil && info.Size() != c.logs[session].size {
			c.logs[session] = sessionLog{info.Size(), strings.Join(c.bed.Events(session, "user.message"), "\n"), strings.Join(c.bed.Events(session, "assistant.message"), "\n")}
		}
		all[0].WriteString(c.logs[session].prompts)
		all[1].WriteString(c.logs[session].replies)
	}
	return all[0].String(), all[1].String()
}

// checkPrompts: no prompt is logged twice, and an accepted one is logged and
// answered. A turn is left to run into the next step, to be in its way.
func (c *checker) checkPrompts() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	prompts, replies := c.transcript()
	for text, p := range c.prompts {
		if n := strings.Count(prompts, text); n > 1 || n == 0 && p.accepted && !p.excused {
			c.bed.T.Fatalf("%q is logged %d times", text, n)
		}
		if p.answered = p.answered || strings.Contains(replies, text); p.accepted && !p.answered && !p.excused && c.step > p.step+1 {
			return fmt.Errorf("%s lost the turn of %q", p.agent, text)
		}
	}
	return nil
}
