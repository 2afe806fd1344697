// Package machines tests one fleet on two beds, which a real sshd on loopback joins.
package machines

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"ca/e2e/internal/testbed"
)

var tools testbed.Tools

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "3")
	flag.Parse()
	os.Exit(testbed.WithTools(func(built testbed.Tools) int {
		tools = built
		return m.Run()
	}))
}

// pair is this machine, and box.
type pair struct {
	*testbed.Bed
	box *testbed.Far
	t   *testing.T
}

// patient keeps a loaded machine from being taken for a silent one.
const patient = "timeout = '1m'"

func newPair(t *testing.T, program testbed.Program) pair {
	t.Parallel()
	p := pair{testbed.New(t, tools, program), testbed.New(t, tools, program).Serve("box"), t}
	p.box.Config("allow_all = true\n")
	p.configure(patient)
	return p
}

// configure writes this machine's config, with lines for box's table.
func (p pair) configure(lines ...string) { p.Config("allow_all = true\n" + p.box.Table(lines...)) }

func standIn(t *testing.T) pair { return newPair(t, tools.StandIn) }

// on runs a test on each of the programs.
func on(t *testing.T, programs []testbed.Program, test func(pair)) {
	t.Parallel()
	for _, program := range programs {
		t.Run(program.Kind+"-"+program.Name, func(t *testing.T) { test(newPair(t, program)) })
	}
}

// copilots are the stand-in and the newest real one.
func copilots() []testbed.Program {
	return append([]testbed.Program{tools.StandIn}, tools.Real[:min(len(tools.Real), 1)]...)
}

func equal[V comparable](p pair, what string, got, want V) {
	p.t.Helper()
	if got != want {
		p.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (p pair) start(command string) *testbed.Job {
	p.t.Helper()
	words, err := shell.Fields(command, p.Env.Get)
	p.Must(err)
	return p.Start("", "ca", words...)
}

// ca runs a command that must exit with the code, and print the texts.
func (p pair) ca(code int, command string, texts ...string) string {
	p.t.Helper()
	r := p.Expect(p.start(command).Wait(), code, texts...)
	return r.Out + r.Err
}

// states sums `ca ls` up, as in "alpha@local idle, alpha@box stopped".
func (p pair) states(args ...string) string {
	p.t.Helper()
	var all []string
	for _, a := range testbed.Decode[[]struct{ Name, Machine, State string }](p.Bed, p.CA(append([]string{"ls", "--json"}, args...)...)) {
		all = append(all, a.Name+"@"+a.Machine+" "+a.State)
	}
	return strings.Join(all, ", ")
}

func (p pair) awaitStates(want string) {
	p.t.Helper()
	p.Eventually(func() error {
		if got := p.states(); got != want {
			return fmt.Errorf("ls has %q, not %q", got, want)
		}
		return nil
	})
}

// remembers checks the prompts that the model is given with the next.
func (p pair) remembers(agent string, prompts ...string) {
	p.t.Helper()
	history := strings.TrimSpace(strings.TrimPrefix(p.Ask(agent, "[history]"), "history:"))
	got := slices.DeleteFunc(strings.Split(history, " | "), func(prompt string) bool { return prompt == "[history]" })
	equal(p, agent+"'s history", strings.Join(got, " | "), strings.Join(prompts, " | "))
}

// logins counts the connections that box has let in.
func (p pair) logins() int { return strings.Count(p.box.SSHLog(), "Accepted publickey") }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
