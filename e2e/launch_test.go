package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

func TestRacingLaunchesLeaveOneCopilot(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		var jobs []*testbed.Job
		for range 20 {
			jobs = append(jobs, b.Start("", "ca", "up", "alpha"))
		}
		for _, job := range jobs {
			b.Expect(job.Wait(), 0, alphaID)
		}
		equal(t, "Copilots", len(b.Copilots()), 1)
		equal(t, "starts", len(journal(b, "start")), 1)
		live := b.Copilots()[0]
		a := b.Agents()["alpha"]
		equal(t, "ls", a, testbed.Agent{Name: "alpha", Program: "copilot", State: "idle", Session: alphaID, Pin: alphaID, Workspace: b.Workspace("alpha"), PID: live.PID, Hosted: true, Version: a.Version, Cwd: a.Workspace, Permission: "all", Model: a.Model, RSS: max(a.RSS, 1)})
		equal(t, "pin file", b.Read(b.PinPath("alpha")), alphaID+"\n")
		if b.Program.Real {
			contains(t, b.Log(live), b.Program.Name)
		}

		terminal, pane := b.Terminal(120, 40)
		terminal.Line(pane, "ca alpha")
		terminal.See(pane, "/ commands")
		clients := func() string { return b.Tmux("list-clients", "-F", "#{client_session}") }
		equal(t, "attached to", clients(), "alpha")
		b.Shell("home", b.Home)
		b.Tmux("switch-client", "-c", b.Tmux("list-clients", "-F", "#{client_name}"), "-t", "=home:")
		terminal.See(pane, "shell$")
		terminal.Line(pane, "ca alpha")
		b.Until("the client is switched", func() bool { return clients() == "alpha" })
		equal(t, "the Copilot", only(b).ID, live.ID)
	})
}

func TestPinOutlivesTheServerAndOutranksRanking(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.CA("up", "alpha")
		chat(b, "alpha", "first")
		shown := slashNew(b, "alpha")
		chat(b, "alpha", "second")
		killServer(b)
		pastSession(b, id(1), b.Workspace("alpha"), 9, "2099-01-01T00:00:00.000Z")
		type candidate struct{ ID string }
		equal(t, "ranked first", testbed.Decode[[]candidate](b, b.CA("sessions", "alpha", "--json"))[0].ID, id(1))
		b.Expect(b.Run("ca", "alpha"), 0, shown, "no terminal")
		equal(t, "history", b.Ask("alpha", "[history]"), "history: second\n")
	})
}

func TestSessionOpenElsewhere(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.CA("up", "alpha")
		chat(b, "alpha", "first")
		b.CA("stop", "alpha")
		terminal, pane := b.Terminal(120, 40)
		terminal.Line(pane, "copilot --session-id="+alphaID)
		terminal.See(pane, "/ commands")
		other := only(b)
		pid := fmt.Sprint("pid ", other.PID)
		if r := b.Expect(b.Run("ca", "alpha"), 4, pid, "ca new alpha"); strings.Contains(r.Err, "corrupt") {
			t.Fatal(r)
		}
		contains(t, b.CA("who", alphaID[:6]), pid, "alpha's pin")
		equal(t, "findings", kinds(doctor(b, 3, "--fix")), []string{"alpha held reported"})
		b.Expect(b.Run("ca", "repair", "alpha"), 4, pid)
		alive(t, other)

		chat := func() bool { return len(b.Events(alphaID, "assistant.message")) == 2 }
		terminal.Enter(pane, "take the lock")
		b.Until("it has answered", chat)
		kill(b, other)
		bystander := b.Start("", "sleep", "600").Cmd.Process.Pid
		b.Write(fmt.Sprintf("%s/inuse.%d.lock", b.Session(alphaID), bystander), fmt.Sprintln(bystander))
		b.Until("its wrappers are gone", func() bool { return len(b.Find("--session-id")) == 0 })
		b.CA("up", "alpha")
		alive(t, one(b, "sleep 600"))
	})
}

const sdkClient = `
import { CopilotClient, approveAll } from "@github/copilot-sdk";
const client = new CopilotClient();
await client.start();
const options = { onPermissionRequest: approveAll, model: "local", provider: { type: "openai", baseUrl: process.env.COPILOT_PROVIDER_BASE_URL } };
await (process.argv[1] ? client.resumeSession(process.argv[1], options) : client.createSession(options));
console.log("session open");
setInterval(() => {}, 1000);
`

// startSDK opens a session with the real Copilot SDK: the given one, or a new one.
func startSDK(b *bed, session string) {
	b.T.Helper()
	job := b.With(testbed.UnpackIn(tools.SDK+"/unpacked")...).Start("", "sh", "-c", `cd "$0" && exec node --input-type=module -e "$1" "$2"`, tools.SDK, sdkClient, session)
	b.Eventually(func() error {
		if !strings.Contains(job.Output(), "session open") {
			return fmt.Errorf("the SDK client has not opened a session: %s", job.Output())
		}
		return nil
	})
}

func TestSessionHeldByTheSDK(t *testing.T) {
	on(t, usual(), func(t *testing.T, b *bed) {
		b.Ask(up(b, "alpha"), "first")
		b.CA("stop", "alpha")
		startSDK(b, alphaID)
		server := one(b, "--stdio")
		b.Expect(b.Run("ca", "alpha"), 4, fmt.Sprint("pid ", server.PID), "SDK")
		alive(t, server)
		equal(t, "pin", b.Pin("alpha"), alphaID)
	})
}

func up(b *bed, agent string, args ...string) string {
	b.T.Helper()
	b.CA(append([]string{"up", agent}, args...)...)
	return agent
}

func TestStates(t *testing.T) {
	eachVersion(t, func(t *testing.T, b *bed) {
		b.Env = b.Env.Without("COPILOT_ALLOW_ALL")
		b.Config(fmt.Sprintf("[hooks]\non_waiting = 'echo \"$CA_AGENT $CA_REASON\" >>%s/waits'\n", b.Root))
		b.Expect(b.Run("ca", "up", "alpha"), 0, "folder trust")
		equal(t, "state", b.Agents()["alpha"].State, "waiting")
		b.Keys("alpha", "Enter")
		b.Await("alpha", "idle")

		turn(b, "alpha", "go")
		b.Expect(b.Run("ca", "stop", "alpha"), 3, "a turn is under way")
		b.Expect(b.Run("ca", "wait", "alpha", "--timeout", "200ms"), 5, "alpha is working")
		b.Model.Open("go")
		b.Expect(b.Run("ca", "wait", "alpha"), 0, "alpha: idle")

		b.CA("send", "alpha", "[run touch approved]")
		b.CA("wait", "alpha", "--for", "waiting")
		b.Until("the hook has run", func() bool { return strings.Contains(b.Read(b.Root+"/waits"), "approval") })
		contains(t, b.CA("ls"), "waiting (approval)")
		equal(t, "summary", b.CA("ls", "--summary"), "1 waiting (alpha)\n")
		b.Expect(b.Run("ca", "send", "alpha", "yes", "--timeout", "2s"), 5, "nothing was sent", "approval")
		b.Expect(b.Run("ca", "restart", "alpha"), 3, "dialog")
		equal(t, "approved by a send", exists(b.Workspace("alpha")+"/approved"), false)
		b.See("alpha", "Do you want to")
		b.Keys("alpha", "Enter")
		b.Await("alpha", "idle")
		equal(t, "approved by the user", exists(b.Workspace("alpha")+"/approved"), true)

		b.CA("send", "alpha", "[ask which one?]")
		b.Await("alpha", "waiting")
		contains(t, b.CA("ls"), "waiting (question)")
		b.Until("the hook has run", func() bool { return strings.Contains(b.Read(b.Root+"/waits"), "question") })
		equal(t, "hook calls", b.Read(b.Root+"/waits"), "alpha folder trust\nalpha approval\nalpha question\n")
	})
}

func TestWorkIsNotInterrupted(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.CA("up", "alpha")
		live := only(b).PID
		b.Type("alpha", "half a thought")
		b.See("alpha", "half a thought")
		for _, verb := range []string{"stop", "restart", "new"} {
			b.Expect(b.Run("ca", verb, "alpha"), 3, "draft", "--force")
		}
		b.Keys("alpha", "C-u")
		b.See("alpha", "/ commands")
		b.CA("send", "alpha", "[bg sleep 777]")
		shell := one(b, "sleep 777")
		b.Until("the shell is what keeps it busy", func() bool { return strings.Contains(b.CA("status", "alpha"), "a background shell is running") })
		b.Expect(b.Run("ca", "stop", "alpha"), 3, "background shell")

		terminal, pane := b.Terminal(120, 40)
		terminal.Line(pane, "ca stop alpha; echo exit=$?")
		terminal.See(pane, "Stop it anyway? [y/N]")
		terminal.Keys(pane, "Enter")
		terminal.See(pane, "exit=3")
		equal(t, "pid", b.Agents()["alpha"].PID, live)
		terminal.Line(pane, "clear; ca stop alpha; echo exit=$?")
		b.Until("it asks again", func() bool {
			s := terminal.Screen(pane)
			return strings.Contains(s, "[y/N]") && !strings.Contains(s, "exit=3")
		})
		terminal.Line(pane, "y")
		terminal.See(pane, "alpha: stopped", "exit=0")
		equal(t, "Copilots", len(b.Natives()), 0)
		equal(t, "shell alive", shell.Alive(), false)
	})
}

func TestNewPinAndForget(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha", "--", "--model", "m1"), "first")
	b.CA("new", "alpha", "--carry-over")
	fresh := b.Pin("alpha")
	b.Until("the prompt is logged", func() bool { return len(b.Events(fresh, "user.message")) == 1 })
	contains(t, b.Events(fresh, "user.message")[0], b.Session(alphaID)+"/plan.md", "/checkpoints/", "/files/")
	contains(t, strings.Join(only(b).Argv, " "), "--model m1")
	contains(t, b.CA("sessions", "alpha"), "retired")
	equal(t, "files in the workspace", b.Run("ls", "-A", b.Workspace("alpha")).Out, "")
	b.Await("alpha", "idle")

	b.Expect(b.Run("ca", "pin", "alpha", alphaID[:4]), 3, "ca stop alpha")
	b.Expect(b.Run("ca", "forget", "alpha"), 3, "ca stop alpha")
	b.CA("stop", "alpha")
	b.Expect(b.Run("ca", "stop", "alpha"), 0, "already stopped")
	equal(t, "pin", b.CA("pin", "alpha", strings.ToUpper(alphaID[:8])), alphaID+"\n")
	equal(t, "history", b.Ask("alpha", "[history]"), "history: first\n")
	pins := journal(b, "pin")
	equal(t, "earlier pin in the journal", pins[len(pins)-1].Previous, fresh)

	b.CA("stop", "--all")
	b.CA("forget", "alpha")
	equal(t, "left", []bool{exists(b.PinPath("alpha")), exists(b.State("agents/alpha.json")), exists(b.Session(alphaID)), exists(b.Workspace("alpha"))}, []bool{false, false, true, true})
	b.Expect(b.Run("ca", "up", "alpha"), 0, fresh)
}

func TestLargeSessionOffer(t *testing.T) {
	b := standIn(t)
	b.Ask(up(b, "alpha"), "first")
	b.CA("stop", "alpha")
	b.Must(os.Truncate(b.Session(alphaID)+"/events.jsonl", 2<<20))
	b.Set("SESSION_WARN_MB=1")
	equal(t, "findings", kinds(doctor(b, 0)), []string{"alpha oversized reported"})
	terminal, pane := b.Terminal(120, 40)
	terminal.Line(pane, "ca alpha")
	terminal.See(pane, "grown to 2 MB", "[y/N]")
	terminal.Line(pane, "y")
	terminal.See(pane, "takes over from an earlier one, "+alphaID[:8])
}

func TestAgentGetsTheLaunchersEnvironment(t *testing.T) {
	b := standIn(t)
	b.With("WHO=server", "ONLY_SERVER=1").Shell("first", b.Home)
	b.Config("[env]\nSHARED = 'all'\n[agents.alpha.env]\nOWN = '$(touch x) #{pid};'\n")
	b.With("WHO=caller", "TOKEN=s3cret", "COPILOT_LOADER_PID=1", "COPILOT_AGENT_SESSION_ID="+id(1), "COPILOT_CLI=1", "CA_AGENT=parent", "TMUX=/nowhere,1,0", "TMUX_PANE=%99").CA("up", "alpha")
	check := func() {
		t.Helper()
		env := proc.Environ(only(b).PID)
		equal(t, "environment", []string(env.Only("WHO", "ONLY_SERVER", "TOKEN", "COPILOT_LOADER_PID", "COPILOT_AGENT_SESSION_ID", "COPILOT_CLI", "CA_AGENT", "TMUX_PANE", "SHARED", "OWN", "COPILOT_TASK_WAIT_TIMEOUT_SECONDS")),
			[]string{"WHO=caller", "TOKEN=s3cret", "CA_AGENT=alpha", "TMUX_PANE=" + b.Format("alpha", "#{pane_id}"), "SHARED=all", "OWN=$(touch x) #{pid};", "COPILOT_TASK_WAIT_TIMEOUT_SECONDS=3600"})
	}
	check()
	b.With("WHO=restarter").CA("restart", "alpha")
	check()
	for _, p := range b.Processes() {
		equal(t, "secret on a command line", slices.ContainsFunc(p.Argv, func(arg string) bool { return strings.Contains(arg, "s3cret") }), false)
	}
	b.Expect(b.Run("grep", "-r", "s3cret", b.Home), 1)
	b.Must(filepath.Walk(b.State(""), func(path string, info os.FileInfo, _ error) error {
		if info != nil && info.Mode().Perm()&0o077 != 0 {
			return fmt.Errorf("%s is not private: %s", path, info.Mode())
		}
		return nil
	}))
}

func TestACopilotUnderScriptIsTheAgents(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the options of script are util-linux's")
	}
	b := standIn(t)
	b.Line(b.Shell("alpha", b.Workspace("alpha")), "script -qc 'copilot --session-id="+id(1)+"' /dev/null")
	b.See("alpha", "/ commands")
	b.Run("ca", "up", "alpha")
	equal(t, "Copilots", len(b.Copilots()), 1)
	equal(t, "session", b.Agents()["alpha"].Session, id(1))
}
