package e2e

import (
	"os"
	"strings"
	"testing"

	"ca/internal/proc"
)

func TestSimilarNamesStayApart(t *testing.T) {
	b := standIn(t)
	b.Write(b.Home+"/.tmux.conf", "set -g base-index 3\nset -g pane-base-index 2\nset -g remain-on-exit on\n")
	b.CA("up", "echo-2")
	other := only(b)
	b.Expect(b.Run("ca", "up", "echo", "Echo2", "0"), 0, "echo: started")
	b.Ask("echo", "for echo")
	b.CA("stop", "echo", "Echo2", "0")
	equal(t, "sessions", b.Tmux("list-sessions", "-F", "#{session_name}"), "echo-2")
	alive(t, other)
	equal(t, "its prompts", len(b.Events(b.Pin("echo-2"), "user.message")), 0)
}

func TestAwkwardWorkspaces(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		names := []string{`My Drive: #1 'é'`, "#{pane_id} ##[x] #(touch x) $HOME\t;", `back\slash "q" ~ *`}
		if b.Program.Real {
			names = names[:1]
		}
		// With cron's locale, tmux prints all that is not ASCII as "_".
		b.Env = b.Env.Without("LANG")
		for i, name := range names {
			agent, dir, link := "a"+id(i)[7:8], b.Root+"/real/"+name, b.Root+"/link/"+name
			b.Must(os.MkdirAll(dir, 0o700))
			_ = os.Symlink(b.Root+"/real", b.Root+"/link")
			b.CA("up", agent, "--dir", link)
			a := b.Agents()[agent]
			equal(t, "workspace", a.Workspace, link)
			equal(t, "working folder", proc.Cwds([]int{a.PID})[a.PID], dir)
			session := slashNew(b, agent)
			b.Ask(agent, "hello")
			// The tmux session, left with only a shell, is still the agent's.
			b.Tmux("new-window", "-d", "-t", "="+agent+":")
			b.CA("stop", agent)
			b.Must(os.Remove(b.PinPath(agent)))
			b.Expect(b.Run("ca", "up", agent), 0, session)
		}
	})
}

func TestExistingTmuxSession(t *testing.T) {
	b := standIn(t)
	pane := b.Shell("alpha", b.Workspace("alpha"))
	b.Line(pane, "sleep 555")
	job := one(b, "sleep 555")
	// An rc file that eats keys must not matter.
	b.Write(b.Home+"/.bash_profile", b.Read(b.Home+"/.bash_profile")+"read -t 1 -r eaten\n")
	b.CA("up", "alpha")
	alive(t, job)
	equal(t, "current pane", b.Format("alpha", "#{pane_id} #{session_windows}"), pane+" 2")

	b.Tmux("rename-session", "-t", "=alpha:", "renamed")
	b.Expect(b.Run("ca", "up", "alpha"), 0, "already running")

	b.Shell("beta", b.Home)
	b.Expect(b.Run("ca", "up", "beta"), 1, "not in the agent's workspace")
	equal(t, "Copilots", len(b.Natives()), 1)
}

func TestShellLauncherDropIn(t *testing.T) {
	b := standIn(t)
	base := b.Home + "/Drop box"
	b.Write(b.Home+"/.config/remote-agent-stack/config", "# launcher\r\nexport WORKSPACE_BASE=\"$HOME/Drop box\"\r\nAGENT_DIR_PREFIX='bot-'\r\nALLOW_ALL=true\r\ntouch $HOME/executed\r\n")
	b.Must(os.Symlink(tools.CA, b.Root+"/bin/copilot-agent"))
	b.Write(base+"/bot-doctor/.ca-retired-sessions", id(1)+"\n")
	pastSession(b, id(1), base+"/bot-doctor", 5, "2026-03-01T00:00:00Z")
	pastSession(b, id(2), base+"/bot-doctor", 1, "2026-01-01T00:00:00Z")
	pastSession(b, id(3), base+"/bot-doctor", 0, "2026-02-01T00:00:00Z")
	b.Expect(b.Run("copilot-agent"), 2, "usage")
	b.Expect(b.Run("copilot-agent", "doctor"), 0, id(2), "line 5")
	contains(t, strings.Join(only(b).Argv, " "), "--allow-all")
	equal(t, "config executed", exists(b.Home+"/executed"), false)

	pane := b.Shell("copilot-alpha", base+"/bot-alpha")
	b.Line(pane, "copilot --session-id="+id(4))
	running := b.Await("alpha", "idle")
	b.Expect(b.Run("copilot-agent", "alpha"), 0, "already running")
	running.Pin, running.RSS = id(4), 0
	after := b.Agents()["alpha"]
	after.RSS = 0
	equal(t, "the adopted agent", after, running)
	b.CA("restart", "alpha")
	equal(t, "hosted in its pane", []bool{b.Agents()["alpha"].Hosted, b.Format("copilot-alpha", "#{pane_id}") == pane}, []bool{true, true})
}
