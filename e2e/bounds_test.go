package e2e

import (
	"fmt"
	"strings"
	"testing"

	"ca/internal/proc"
)

// as has an agent's own process run a line of shell, and returns its output and its exit code.
func as(b *bed, agent, line string) string {
	b.T.Helper()
	out := fmt.Sprint(b.Root, "/out-", len(journal(b, "state")))
	b.Write(b.Root+"/line", fmt.Sprintf("#!/bin/sh\n{ %s; } >%s.new 2>&1; echo exit=$? >>%[2]s.new; mv %[2]s.new %[2]s\n", line, out))
	b.CA("send", agent, "[run "+b.Root+"/line]")
	b.Until("it has run", func() bool {
		if a := b.Agents()[agent]; a.Request.Answerable {
			b.CA("answer", agent, "yes")
		}
		return exists(out)
	})
	b.Await(agent, "idle")
	return b.Read(out)
}

func TestOnlyTheUserGrants(t *testing.T) {
	b := standIn(t).Asking()
	b.Config("[agents.deputy]\nmay_approve = true\n")
	b.Write(b.Root+"/mine.toml", "[agents.plain]\nmay_approve = true\n")
	b.CA("up", "plain", "deputy", "asker")
	b.CA("up", "free", "--", "--allow-all")
	b.Ask("free", "first")
	ask := func(file string) {
		b.CA("send", "asker", "[run touch "+b.Root+"/"+file+"]")
		b.Until("it asks", func() bool { return b.Agents()["asker"].Request.Answerable })
	}
	ask("refused")
	for _, line := range []string{
		"ca answer asker yes", "ca --config " + b.Root + "/mine.toml answer asker yes", "env -u CA_AGENT -u COPILOT_AGENT_SESSION_ID ca answer asker yes",
		"ca up more -- --allow-all", "CA_ALLOW_ALL=true ca up more", "ca up more -- --allow-tool shell", "ca fork free more", "ca send deputy --command '/allow-all on'",
	} {
		contains(t, as(b, "plain", line), "may_approve", "exit=2")
	}
	equal(t, "whether anything was started", b.Agents()["more"].PID, 0)
	contains(t, as(b, "plain", "ca answer asker no && ca up same"), "exit=0")
	for _, agent := range []string{"deputy", "free"} {
		b.Await("asker", "idle")
		ask(agent)
		contains(t, as(b, agent, "ca answer asker yes"), "exit=0")
		b.Until("the command has run", func() bool { return exists(b.Root + "/" + agent) })
	}
	equal(t, "whether the refused command ran", exists(b.Root+"/refused"), false)
}

func TestNothingLeaksSideways(t *testing.T) {
	b := standIn(t).Asking()
	b.Config("[agents.first]\nenv.TOKEN = 'hush'\nhooks.on_start = 'ca up hooked'\n")
	b.With("CA_ALLOW_ALL=true", "GIT_AUTHOR_NAME=me").CA("up", "first")
	contains(t, as(b, "first", "ca up second"), "exit=0")
	b.With("GIT_DIR=/x/.git", "GIT_INDEX_FILE=/x/i", "GIT_AUTHOR_NAME=me", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_VALUE_0=hush").CA("up", "third")
	leaks := func(what, env string) {
		for _, text := range []string{"hush", "CA_ALLOW_ALL", "GIT_"} {
			if strings.Contains(env, text) {
				t.Errorf("%s has %s in %s", what, text, env)
			}
		}
	}
	for _, name := range []string{"hooked", "second", "third"} {
		a := b.Await(name, "idle")
		leaks(name, strings.Join(proc.Environ(a.PID), " "))
		equal(t, name+"'s permission", a.Permission, "manual")
	}
	leaks("the tmux server", strings.ReplaceAll(b.Tmux("show-environment", "-g"), "GIT_AUTHOR_NAME=me", ""))
	b.CA("restart", "first")
	own := proc.Environ(b.Agents()["first"].PID)
	equal(t, "its own variables", own.Get("TOKEN")+" "+own.Get("GIT_AUTHOR_NAME"), "hush me")
}
