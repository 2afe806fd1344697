// Package conformance holds ca to its promises on each real program, with tests that are
// written once. All that differs between the programs is in a dialect.
package conformance

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/shell"

	"ca/e2e/internal/testbed"
)

var tools testbed.Tools

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "3")
	flag.Parse()
	os.Exit(testbed.WithTools(func(built testbed.Tools) int {
		// The race detector sees each program's code in e2e/machines.
		if tools = built; !tools.Thorough {
			tools.CA = tools.Plain
		}
		return m.Run()
	}))
}

// dialect is what a person must know of one program.
type dialect struct {
	// fresh are the commands that open a new session, and fork is the one that goes on in a copy.
	fresh []string
	fork  string
	// asking are the flags with which it asks before a risky command, and resume those that
	// open a session.
	asking, resume []string
	// byHand is a command line whose session can be told.
	byHand string
	// planMode is the prompt or command after which it may ask questions and offer plans.
	planMode, plan string
	stashes        bool
	// transcript is a pattern, below HOME, for the file of the session %s.
	transcript string
	// settings is the user's own file, and marker a variable that it sets for its tools.
	settings, marker string
}

var dialects = map[string]dialect{
	"copilot": {
		fresh: []string{"/new", "/clear"}, fork: "/fork", resume: []string{"--resume"}, byHand: "copilot", stashes: true,
		planMode: "/plan", plan: "[plan]", transcript: ".copilot/session-state/%s/events.jsonl", settings: ".copilot/settings.json", marker: "COPILOT_AGENT_SESSION_ID",
	},
	"claude": {
		fresh: []string{"/clear"}, fork: "/branch", resume: []string{"--resume"}, byHand: "claude", stashes: true,
		planMode: "/plan", plan: "[tool ExitPlanMode {}]", transcript: ".claude/projects/*/%s.jsonl", settings: ".claude/settings.json", marker: "CLAUDE_CODE_CHILD_SESSION",
	},
	"codex": {
		fresh: []string{"/new", "/clear"}, fork: "/fork", asking: []string{"-a", "on-request"}, resume: []string{"--no-daemon", "resume"}, byHand: "codex --no-daemon",
		planMode: "/plan", plan: "[plan]", transcript: ".codex/sessions/*/*/*/*%s.jsonl", settings: ".codex/config.toml", marker: "CODEX_THREAD_ID",
	},
}

// bed has one program installed, so that is the default.
type bed struct {
	*testbed.Bed
	dialect
	t *testing.T
}

func programs(t *testing.T, kinds ...string) []testbed.Program {
	t.Parallel()
	all := slices.Concat(tools.Real[:min(len(tools.Real), 1)], tools.Others)
	if all = slices.DeleteFunc(all, func(p testbed.Program) bool { return len(kinds) > 0 && !slices.Contains(kinds, p.Kind) }); len(all) < max(len(kinds), 1) {
		t.Skip("needs the real programs; run scripts/test")
	}
	return all
}

// each runs a test on every program, or for a trap that only some have, on those.
func each(t *testing.T, test func(bed), kinds ...string) {
	for _, p := range programs(t, kinds...) {
		t.Run(p.Kind, func(t *testing.T) {
			t.Parallel()
			b := bed{testbed.New(t, tools, p), dialects[p.Kind], t}
			b.Config("allow_all = true\n")
			test(b)
		})
	}
}

func equal[V comparable](b bed, what string, got, want V) {
	b.t.Helper()
	if got != want {
		b.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// ca runs a command that must exit with the code, and print the texts.
func (b bed) ca(code int, command string, texts ...string) string {
	b.t.Helper()
	words, err := shell.Fields(command, b.Env.Get)
	b.Must(err)
	r := b.Expect(b.Run("ca", words...), code, texts...)
	return r.Out + r.Err
}

// remembers checks the prompts that the model is given with the next.
func (b bed) remembers(agent string, prompts ...string) {
	b.t.Helper()
	history := strings.TrimSpace(strings.TrimPrefix(b.Ask(agent, "[history]"), "history:"))
	got := slices.DeleteFunc(strings.Split(history, " | "), func(p string) bool { return p == "[history]" })
	equal(b, agent+"'s history", strings.Join(got, " | "), strings.Join(prompts, " | "))
}

// await returns an agent once it passes a test.
func (b bed) await(agent, what string, holds func(testbed.Agent) bool) (a testbed.Agent) {
	b.t.Helper()
	b.Eventually(func() error {
		if a = b.Agents()[agent]; !holds(a) {
			return fmt.Errorf("still waiting until %s: %+v", what, a)
		}
		return nil
	})
	return a
}

// enter types a line as a person would, without ca's help.
func (b bed) enter(pane, line string) {
	b.t.Helper()
	b.Type(pane, line+" ")
	b.See(pane, line)
	// An Enter that comes with the text is taken as a part of a paste.
	time.Sleep(400 * time.Millisecond)
	b.Keys(pane, "Enter")
}

// switchBy types a command, and returns the session that the pin has followed it to.
func (b bed) switchBy(agent, command string) string {
	b.t.Helper()
	old := b.Await(agent, "idle").Session
	b.enter(agent, command)
	return b.await(agent, "the pin follows "+command, func(a testbed.Agent) bool {
		return a.State == "idle" && a.Session != old && a.Session != "" && a.Pin == a.Session
	}).Session
}

// working returns the program's interactive processes, without wrappers or daemons.
func (b bed) working() []testbed.Process {
	return slices.DeleteFunc(b.Processes(), func(p testbed.Process) bool {
		return filepath.Base(p.Argv[0]) != b.Program.Kind || p.TTY == 0 || slices.Contains(p.Argv, "--version")
	})
}

func (b bed) transcriptOf(session string) string {
	b.t.Helper()
	paths, _ := filepath.Glob(b.Home + "/" + fmt.Sprintf(b.transcript, session))
	equal(b, "transcripts of "+session, len(paths), 1)
	return paths[0]
}

func (b bed) exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
