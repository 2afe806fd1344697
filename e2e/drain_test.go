package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"ca/e2e/internal/testbed"
)

func TestMigration(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		from, to := b.Home+"/copilot-workspace", b.Home+"/One Drive, Inc/ws"
		stubbornServer(b)
		b.Write(b.PinPath("old"), id(1))
		shown := drift(b, "old", id(1), "--add-dir "+b.Root)
		turn(b, up(b, "alpha"), "go")
		editor := b.Tmux("new-window", "-d", "-t", "=alpha:", "-c", b.Workspace("alpha"), "-P", "-F", "#{pane_id}", "sleep 999")
		b.Expect(b.Run("ca", "drain", "--dry-run"), 3, "a turn is under way", shown[:8], id(1)[:8])
		b.Expect(b.Run("ca", "migrate", from, b.Home), 3, "still running")

		drain := b.Start("", "ca", "drain")
		b.Until("the idle one is drained", func() bool { return strings.Contains(drain.Output(), "old: drained") })
		contains(t, drain.Output(), "alpha: waiting: a turn is under way")
		b.Model.Open("go")
		b.Expect(drain.Wait(), 0, "alpha: drained", "(sleep) is still working in alpha's workspace")
		equal(t, "replies", b.Events(alphaID, "assistant.message"), []string{"echo: [gate go]"})
		equal(t, "left", fmt.Sprint(b.Find("--session-id"), b.Find("stubborn"), b.Find("__host"), locks(b, alphaID), locks(b, shown)), "[] [] [] [] []")
		equal(t, "panes", b.Tmux("list-panes", "-a", "-F", "#{pane_id}"), editor)
		b.Expect(b.Run("ca", "alpha"), 1, "ca resume")
		b.Expect(b.Run("ca", "send", "old", "poke"), 1, "ca resume")

		b.Expect(b.Run("sh", "-c", `mkdir -p "${1%/*}" && cp -R "$0" "$1"`, from, to), 0)
		b.Expect(b.Run("ca", "migrate", from, to), 0, "agent-alpha", "agent-old")
		b.Expect(b.Run("ca", "resume"), 0, "resumed", alphaID[:8], shown[:8])
		for name, session := range map[string]string{"alpha": alphaID, "old": shown} {
			a := b.Agents()[name]
			equal(t, name, []string{a.Session, a.Pin}, []string{session, session})
			contains(t, b.Ask(name, "[run pwd]"), to+"/agent-"+name+"\n")
		}
		contains(t, b.Ask("old", "[history]"), "on the second")
		contains(t, strings.Join(one(b, shown).Argv, " "), "--add-dir "+b.Root)
	})
}

func TestDrainTimeoutForceAndInterrupt(t *testing.T) {
	b := standIn(t)
	b.CA("up", "busy", "idle", "off")
	b.CA("stop", "off")
	b.With("COPILOT_ALLOW_ALL=").CA("up", "asking")
	turn(b, "busy", "never")

	drain := b.Start("", "ca", "drain")
	b.Until("the others are drained", func() bool { return strings.Count(drain.Output(), ": drained") == 2 })
	contains(t, drain.Output(), "asking: waiting: it is waiting at a dialog (folder trust)")
	b.Must(drain.Cmd.Process.Signal(syscall.SIGINT))
	b.Expect(drain.Wait(), 1, "interrupted with 2 of 4 drained")
	b.Expect(b.Run("ca", "drain", "--timeout", "300ms"), 3, "left running: asking, busy")
	equal(t, "Copilots", len(b.Copilots()), 2)
	b.CA("drain", "--force")
	equal(t, "Copilots", len(b.Copilots()), 0)

	b.Expect(b.Run("ca", "resume", "--login"), 0, "left drained")
	b.Must(os.Remove(b.Workspace("busy")))
	b.Expect(b.With("COPILOT_ALLOW_ALL=").Run("ca", "resume"), 1, "busy's workspace", "idle: resumed", "waiting at a dialog (folder trust)")
	var states []string
	for _, name := range []string{"asking", "busy", "idle", "off"} {
		states = append(states, b.Agents()[name].State)
	}
	equal(t, "states", states, []string{"waiting", "drained", "waiting", "stopped"})
}

func TestDrainListsOtherOpenSessions(t *testing.T) {
	each(t, func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		shown := slashNew(b, "alpha")
		out := b.CA("drain")
		if contains(t, out, shown); b.Program.Name != "1.0.63" {
			contains(t, out, "also has session "+alphaID+" open (idle)")
		}
		equal(t, "locks", len(locks(b, alphaID))+len(locks(b, shown)), 0)
		b.Expect(b.Run("ca", "resume"), 0, shown[:8])
	})
}

func TestDrainWaitsForAnotherOpenSession(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha"), "first")
	slashNew(b, "alpha")
	log := func(kind string) {
		path := b.Session(alphaID) + "/events.jsonl"
		b.Write(path, b.Read(path)+fmt.Sprintf(`{"type":%q,"timestamp":%q}`+"\n", kind, time.Now().Format(time.RFC3339Nano)))
	}
	log("assistant.turn_start")
	drain := b.Start("", "ca", "drain")
	b.Until("it waits", func() bool { return strings.Contains(drain.Output(), "other open session "+alphaID[:8]+" is working") })
	equal(t, "Copilots", len(b.Copilots()), 1)
	log("abort")
	b.Expect(drain.Wait(), 0, "alpha: drained")
}

func TestResumeAfterAReboot(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha", "stopped", "drained")
	b.Adoptee("adopted", "copilot --session-id="+id(1))
	b.CA("doctor", "--fix")
	b.CA("stop", "stopped")
	b.CA("drain", "drained")
	shown := slashNew(b, "adopted")
	killServer(b)
	b.Write(b.Home+"/.bash_profile", b.Read(b.Home+"/.bash_profile")+"echo welcome\nexport TOKEN=from-login\n")
	b.CA("resume", "--login")
	agents := b.Agents()
	equal(t, "agents", []string{agents["alpha"].Session, agents["adopted"].Session, agents["stopped"].State, agents["drained"].State}, []string{alphaID, shown, "stopped", "drained"})
	contains(t, b.Ask("alpha", "[run echo $TOKEN]"), "from-login")
}

func TestMigrateRepointsEverySource(t *testing.T) {
	b := standIn(t)
	from, to := b.Home+"/old", b.Home+"/new $place"
	legacy, config := b.Home+"/.config/remote-agent-stack/config", b.Home+"/.config/ca/config.toml"
	legacyText, configText := "# mine\nexport WORKSPACE_BASE=\"$HOME/old/ws\" # the base\n", "# mine\n[agents.table]\ndir = '~/old/table' # here\n"
	b.Write(legacy, legacyText)
	b.Config(configText)
	b.Must(os.MkdirAll(from+"/ws", 0o700))
	b.CA("up", "alpha", "table")
	b.CA("up", "flag", "--dir", from+"/flag")
	pastSession(b, id(1), from+"/ws/agent-unpinned", 0, "2026-01-01T00:00:00Z")
	b.Must(os.Mkdir(from+"/ws/agent-unpinned", 0o700))
	b.CA("drain")
	b.Must(os.Rename(from, to))
	b.Must(os.Rename(to+"/flag", b.Home+"/aside"))
	b.Expect(b.Run("ca", "migrate", from, to), 1, "nothing was changed", "flag's workspace")
	b.Must(os.Rename(b.Home+"/aside", to+"/flag"))
	b.Expect(b.Run("ca", "migrate", from, to, "--dry-run"), 0, "would edit", "unpinned")
	equal(t, "configs", b.Read(legacy)+b.Read(config), legacyText+configText)

	b.Expect(b.With("COPILOT_WORKSPACE_BASE="+from+"/ws").Run("ca", "migrate", from, to), 0, "$COPILOT_WORKSPACE_BASE", "overrides")
	equal(t, "configs", b.Read(legacy)+b.Read(config), strings.Replace(legacyText, "old", `new \$place`, 1)+strings.Replace(configText, "old", "new $place", 1))
	b.CA("resume")
	b.Expect(b.Run("ca", "up", "unpinned"), 0, id(1))
	for name, dir := range map[string]string{"alpha": "/ws/agent-alpha", "table": "/table", "flag": "/flag"} {
		equal(t, name, b.Agents()[name].Workspace, to+dir)
	}

	b.CA("drain")
	b.Must(os.Rename(to, from))
	b.CA("migrate", to, from)
	equal(t, "configs", b.Read(legacy)+b.Read(config), legacyText+configText)
	equal(t, "workspace", b.Agents()["flag"].Workspace, from+"/flag")
}

// killedUntilDone runs ca again and again, and kills it a little later each
// time, until a run gets to its end. It returns how many were killed.
func killedUntilDone(b *bed, check func(), args ...string) (kills int) {
	b.T.Helper()
	for delay := time.Millisecond; ; delay += delay/8 + 200*time.Microsecond {
		job := b.Start("", "ca", args...)
		select {
		case <-job.Done():
		case <-time.After(delay):
			_ = job.Cmd.Process.Kill()
		}
		r := job.Wait()
		if check(); r.Code != -1 {
			b.Expect(r, 0)
			return kills
		}
		kills++
	}
}

func TestMigrationSurvivesSIGKILL(t *testing.T) {
	b := standIn(t)
	dirs := []string{b.Home + "/copilot-workspace", b.Home + "/moved"}
	want := map[string]string{"stacked": drift(b, "stacked", id(1), "")}
	b.CA("up", "stacked", "a", "b", "c")
	want["a"], want["b"], want["c"] = slashNew(b, "a"), b.Pin("b"), b.Pin("c")
	b.Until("the pin has moved", func() bool { return b.Pin("a") == want["a"] })
	whole := func() {
		for name, session := range want {
			equal(t, name+"'s pin", b.Read(b.PinPath(name)), session+"\n")
			equal(t, "its record", testbed.Decode[struct{ Name string }](b, b.Read(b.State("agents/"+name+".json"))).Name, name)
		}
	}
	kills := 0
	for round := range 2 {
		from, to := dirs[round], dirs[1-round]
		kills += killedUntilDone(b, whole, "drain")
		equal(t, "Copilots", len(b.Natives()), 0)
		equal(t, "panes", b.Run("tmux", "list-panes", "-a").Out, "")
		b.Must(os.Rename(from, to))
		kills += killedUntilDone(b, whole, "migrate", from, to)
		kills += killedUntilDone(b, whole, "resume")
		equal(t, "Copilots", len(b.Natives()), len(want))
		for name, session := range want {
			a := b.Await(name, "idle")
			equal(t, name, []string{a.Session, a.Workspace}, []string{session, to + "/agent-" + name})
		}
	}
	t.Logf("ca was killed %d times", kills)
}

func TestDrainEndsWhatAServerStartsDuringTheShutdown(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("its MCP server is a shell script, whose environment macOS hides")
	}
	light(t, func(t *testing.T, b *bed) {
		stubbornServer(b, `(trap '' TERM; while :; do sleep 777 & sleep 0.1; done) &`)
		b.Adoptee("alpha", "STAND_IN_EXIT_DELAY=500ms copilot --session-id="+alphaID)
		b.Until("the server starts things", func() bool { return len(b.Find("sleep 777")) > 0 })
		other := b.Shell("other", b.Home)
		b.Line(other, "sleep 777")
		b.CA("drain", "alpha")
		b.Until("only the bystander's is left", func() bool { return len(b.Find("sleep 777")) == 1 })
		equal(t, "panes", b.Tmux("list-panes", "-a", "-F", "#{pane_id}"), other)
	})
}

func TestResumeNeedsNoPin(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha"), "hello")
	session := slashNew(b, "alpha")
	b.CA("drain")
	b.Must(os.Remove(b.PinPath("alpha")))
	b.CA("resume")
	equal(t, "session", b.Agents()["alpha"].Session, session)
}
