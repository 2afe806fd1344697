package conformance

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// The places that a permission or a restriction can come from, for TestEveryWayBack.

// controls are how one program is given more permission, or less.
type controls struct {
	// allows lets it write unasked. confines is a mode in which it cannot, and denies a rule.
	allows, confines, denies []string
	// configure has the program's own config allow everything.
	configure func(b bed)
	// raise and lower change the mode on screen.
	raise, lower func(b bed, agent string)
}

var controlsOf = map[string]controls{
	"copilot": {
		allows: []string{"--allow-all"}, confines: []string{"--plan"}, denies: []string{"--deny-tool", "shell(touch)"},
		configure: func(b bed) { b.Write(b.Home+"/.copilot/settings.json", `{"defaultPermissionMode":"allow-all"}`) },
		raise:     func(b bed, agent string) { b.CA("send", agent, "--command", "/allow-all on") },
		lower:     func(b bed, agent string) { b.CA("send", agent, "--command", "/allow-all off") },
	},
	"claude": {
		allows: []string{"--dangerously-skip-permissions"}, confines: []string{"--permission-mode", "plan"}, denies: []string{"--disallowedTools", "Bash(touch:*)"},
		configure: func(b bed) {
			path := b.Home + "/.claude/settings.json"
			b.Write(path, strings.Replace(b.Read(path), `"default"`, `"bypassPermissions"`, 1))
		},
		raise: func(b bed, agent string) { b.cycleTo(agent, "accept edits on") },
		lower: func(b bed, agent string) { b.cycleTo(agent, "manual mode on") },
	},
	"codex": {
		allows: []string{"--sandbox", "danger-full-access"}, confines: []string{"--sandbox", "read-only"}, denies: []string{"-c", "sandbox_mode=read-only"},
		configure: func(b bed) {
			path := b.Home + "/.codex/config.toml"
			b.Write(path, "sandbox_mode = 'danger-full-access'\napproval_policy = 'never'\n"+b.Read(path))
		},
		raise: func(b bed, agent string) { b.choosePreset(agent, "Full Access") },
		lower: func(b bed, agent string) { b.choosePreset(agent, "Ask for approval") },
	},
}

var claudeMode = regexp.MustCompile(`(⏵⏵|⏸) [\w' ]+ on`)

// cycleTo presses Shift+Tab until Claude's footer names a mode.
func (b bed) cycleTo(agent, mode string) {
	b.t.Helper()
	footer := func() string { return claudeMode.FindString(b.Screen(agent)) }
	b.Until("it shows "+mode, func() bool {
		before := footer()
		if !strings.Contains(before, mode) {
			b.Keys(agent, "BTab")
			b.Until("its mode has changed", func() bool { return footer() != before && footer() != "" })
		}
		return strings.Contains(footer(), mode)
	})
}

// choosePreset picks from Codex's /permissions.
func (b bed) choosePreset(agent, preset string) {
	b.t.Helper()
	b.enter(agent, "/permissions")
	number := regexp.MustCompile(`(\d)\. ` + preset).FindStringSubmatch(b.See(agent, ". "+preset))[1]
	b.Keys(agent, number)
	if preset == "Full Access" {
		b.See(agent, "1. Yes")
		// It ignores a key that comes with the question.
		time.Sleep(500 * time.Millisecond)
		b.Keys(agent, "Enter")
	}
	b.Await(agent, "idle")
}

// reach says how far a grant goes. A restriction goes everywhere.
type reach int

const (
	// toItsHost is for one that a later command does not repeat.
	toItsHost reach = iota + 1
	toItsSession
	toItsMachine
	toItsUsersMachines
)

// source is one place, with a grant or with a restriction on a more general grant.
type source struct {
	name string
	// grant is 0 for a restriction.
	grant reach
	// config is the user's, and other is a file that only the first launch names.
	config, other string
	// env and flags are for the first launch.
	env, flags []string
	// beforeLaunch, afterLaunch and beforeEach may be nil. The last runs before each way back.
	beforeLaunch            func(b bed)
	afterLaunch, beforeEach func(b bed, agent string)
	// endsWithSession is for a restriction that a new session does not have.
	endsWithSession bool
}

func sourcesFor(c controls) []source {
	const all, none, table = "allow_all = true\n", "allow_all = false\n", "[agents.alpha]\n"
	denied := fmt.Sprintf("args = [%q, %q]\n", c.denies[0], c.denies[1])
	return []source{
		{name: "nothing"},
		{name: "own flag grants", grant: toItsUsersMachines, flags: c.allows},
		{name: "own flag restricts", config: all, flags: c.confines},
		{name: "table grants", grant: toItsMachine, config: table + all},
		{name: "table restricts", config: all + table + none},
		{name: "table denies", config: all + table + denied},
		{name: "global key grants", grant: toItsMachine, config: all},
		{name: "global key is taken away", beforeEach: func(b bed, agent string) {
			path := b.Home + "/.config/ca/config.toml"
			without := b.Read(path)
			b.Write(path, all+without)
			b.CA("restart", agent)
			equal(b, "permission before it is taken away", b.Agents()[agent].Permission, "all")
			b.Ask(agent, "so that the session remembers")
			b.Write(path, without)
		}},
		{name: "variable grants", grant: toItsHost, env: []string{"CA_ALLOW_ALL=true"}},
		{name: "variable restricts", config: all, env: []string{"CA_ALLOW_ALL=false"}},
		{name: "named config grants", grant: toItsHost, other: all},
		{name: "named config denies", config: all, other: all + table + denied},
		{name: "program's config grants", grant: toItsMachine, beforeLaunch: c.configure},
		{name: "program's config is overridden", config: none, beforeLaunch: c.configure},
		{name: "screen grants", grant: toItsSession, afterLaunch: c.raise},
		{name: "screen restricts", config: all, afterLaunch: c.lower, endsWithSession: true},
	}
}
