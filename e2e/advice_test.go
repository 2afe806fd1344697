package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
	"ca/internal/render"
)

// impasse is a state in which ca gives advice.
type impasse struct {
	// reach makes the state, and asks are the commands that then advise, with $HOME for the bed's.
	reach func(*bed)
	asks  []string
}

func running(b *bed) { b.Ask(up(b, "alpha"), "first") }

func stopped(b *bed) { running(b); b.CA("stop", "alpha") }

// after returns the state that follows from another by a change.
func after(first, change func(*bed)) func(*bed) { return func(b *bed) { first(b); change(b) } }

func cutShort(verb, to, more string) func(*bed) {
	return after(stopped, func(b *bed) {
		b.Must(os.Mkdir(b.Home+"/next", 0o700))
		intent := fmt.Sprintf(`{"version":1,"verb":%q,"from":"alpha","to":%q%s}`, verb, to, more)
		b.Write(b.State("reshaping/"+to+".json"), strings.ReplaceAll(intent, "$HOME", b.Home))
	})
}

func openElsewhere(b *bed) {
	b.Line(b.Shell("mine", b.Workspace("alpha")), "copilot --session-id="+alphaID)
	b.Until("it is open", func() bool { return strings.Contains(b.CA("who", alphaID), "has "+alphaID+" open: ") })
}

var impasses = map[string]impasse{
	"no such agent": {func(*bed) {}, []string{"status alpha"}},
	"it runs": {running, []string{
		"up alpha --fresh --json", "up alpha --dir $HOME --json", "forget alpha", "repair alpha", "up alpha --program claude --json",
	}},
	"it is named like a command": {func(b *bed) {
		b.CA("up", "status")
		b.Enter("status", "/exit")
		b.See("status", "`ca attach status` brings it back")
	}, []string{"wait status --timeout 1s"}},
	"it is stopped": {stopped, []string{"wait alpha --timeout 1s", "up alpha --program claude --json"}},
	"it is drained": {
		after(running, func(b *bed) { b.CA("drain") }), []string{"up alpha --json", "ls", "doctor --json", "wait alpha --timeout 1s"},
	},
	"its pin changed in a drain": {after(running, func(b *bed) {
		b.CA("drain")
		pastSession(b, id(1), b.Workspace("alpha"), 0, "2026-01-01T00:00:00Z")
		b.Write(b.PinPath("alpha"), id(1))
	}), []string{"resume --json"}},
	"a reboot took it down": {after(running, killServer), []string{"ls", "doctor --json"}},
	"it is at a dialog": {
		after(running, func(b *bed) { b.CA("send", "alpha", "[ask which?]"); b.Await("alpha", "waiting") }),
		[]string{"send alpha more --timeout 1s", "status alpha"},
	},
	"its session is open elsewhere": {after(stopped, openElsewhere), []string{"up alpha --json", "restart alpha --json"}},
	"a new agent's session is open elsewhere": {
		after(stopped, after(func(b *bed) { b.CA("forget", "alpha") }, openElsewhere)),
		[]string{"up beta --session " + alphaID + " --dir $HOME --json", "up alpha --json -- --model m"},
	},
	"a running agent pins the session": {running, []string{"up beta --session " + alphaID + " --json"}},
	"a stopped agent pins the session": {stopped, []string{"up beta --session " + alphaID + " --json"}},
	"its conversation is gone": {
		after(stopped, func(b *bed) { b.Must(os.RemoveAll(b.Session(alphaID))) }), []string{"up alpha --json", "doctor --json"},
	},
	"its pin is garbage": {
		after(running, func(b *bed) { b.Write(b.PinPath("alpha"), "garbage") }), []string{"doctor --json"},
	},
	"the socket is gone": {
		after(running, func(b *bed) { b.Must(os.Remove(b.Format("alpha", "#{socket_path}"))) }), []string{"ls", "up alpha --json"},
	},
	"a migration was cut short": {after(stopped, func(b *bed) {
		b.Write(b.State("migration.json"), fmt.Sprintf(`{"version":1,"old":"%s/old","new":"%[1]s/new"}`, b.Home))
	}), []string{"up alpha --json", "ls", "status alpha", "doctor --json", "wait alpha --timeout 1s"}},
	"a rename was cut short": {cutShort("rename", "beta", ""), []string{"up alpha --json", "ls", "doctor --json", "forget alpha"}},
	"a fork was cut short":   {cutShort("fork", "beta", ""), []string{"up beta --json", "doctor --json"}},
	"a move was cut short":   {cutShort("move", "alpha", `,"dir":"$HOME/next"`), []string{"up alpha --json", "doctor --json"}},
}

func distinct(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }

// advised matches a command in a message, unless the user has to fill a part of it in.
var advised = regexp.MustCompile("`(ca [^`<]+)`")

// adviceOf runs a command, and returns the command lines that it advises. Its JSON must have them as data too.
func adviceOf(t *testing.T, b *bed, ask string) (lines []string) {
	r := b.Run("ca", strings.Fields(strings.ReplaceAll(ask, "$HOME", b.Home))...)
	for _, match := range advised.FindAllStringSubmatch(r.Out+r.Err, -1) {
		lines = append(lines, match[1])
	}
	if len(lines) == 0 {
		t.Fatalf("there is no advice: %s", r)
	}
	if strings.Contains(ask, "--json") && r.Out != "" {
		var data []string
		type row struct{ Advice [][]string }
		rows := r.Out
		if strings.HasPrefix(ask, "doctor") {
			rows = rows[strings.Index(rows, "[") : strings.LastIndex(rows, "]")+1]
		}
		for _, row := range testbed.Decode[[]row](b, rows) {
			for _, command := range row.Advice {
				data = append(data, render.Shell(command...))
			}
		}
		equal(t, "the advice in the JSON of "+ask, distinct(data), distinct(lines))
	}
	return lines
}

func TestEachAdvisedCommandWorksInTheStateThatGaveIt(t *testing.T) {
	for name, c := range impasses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Each command gets the state afresh, since the one before may have ended it.
			for next, total := 0, 1; next < total; next++ {
				t.Run(fmt.Sprint(next), func(t *testing.T) {
					b := testbed.New(t, tools, tools.StandIn)
					c.reach(b)
					var all []string
					for _, ask := range c.asks {
						all = append(all, adviceOf(t, b, ask)...)
					}
					all = distinct(all)
					total = len(all)
					b.Expect(b.Run("/bin/sh", "-c", all[next]), 0)
				})
			}
		})
	}
}
