package conformance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

// mixed returns a bed that has all three programs.
func mixed(t *testing.T) bed {
	all := programs(t, "copilot", "claude", "codex")
	b := bed{Bed: testbed.New(t, tools, all[0]), t: t}
	for _, p := range all[1:] {
		b.Install(p)
	}
	return b
}

func TestAMixedFleetMigrates(t *testing.T) {
	b := mixed(t)
	from, to := b.Home+"/old", b.Root+"/My Drive/v2.0_work"
	b.Must(os.MkdirAll(from, 0o700))
	b.Must(os.MkdirAll(filepath.Dir(to), 0o700))
	// Copilot's flags would keep the others from starting.
	b.Config("workspace_base = '~/old'\nallow_all = true\nargs = ['--no-color']\n[programs.codex]\nargs = ['--search']\n[agents.three]\nprogram = 'Codex'\n")
	b.ca(0, "up two --program claude")
	b.ca(0, "up one three")
	b.ca(0, "status three", "--dangerously-bypass-approvals-and-sandbox --search")
	b.ca(0, "send --all first --wait")
	b.ca(2, "restart --all -- --model x", "whose flags differ")
	before := b.Agents()
	b.ca(0, "drain")
	equal(b, "what is left", len(b.Find("copilot"))+len(b.Find("claude"))+len(b.Find("codex")), 0)

	b.Must(os.Rename(from, to))
	b.CA("migrate", from, to)
	b.ca(0, "resume --trust")
	for name, kind := range map[string]string{"one": "copilot", "two": "claude", "three": "codex"} {
		a := b.Await(name, "idle")
		equal(b, name, a.Program+" "+a.Session, kind+" "+before[name].Session)
		b.remembers(name, "first")
		b.ca(0, "send "+name+" '[run pwd]' --wait", to+"/agent-"+name)
	}
	b.ca(0, "doctor", "no faults")
	pins, _ := filepath.Glob(b.Home + "/.c*/agents/*")
	equal(b, "pins in the programs' own folders", strings.Join(pins, " "), b.PinPath("one"))

	if len(tools.Releases) == 0 {
		t.Skip("the rest needs the released ca; run scripts/test")
	}
	b.ca(0, "stop one two")
	b.Config("workspace_base = '" + to + "'\n")
	for _, command := range [][]string{{"up", "two"}, {"restart", "two"}, {"send", "two", "hello"}, {"new", "two"}, {"up", "three"}, {"stop", "three"}} {
		b.Expect(b.Run(tools.Releases[0], command...), 1, "newer ca")
	}
	b.Run(tools.Releases[0], "doctor", "--fix")
	equal(b, "Copilots that the release has started", len(b.Natives()), 0)
	equal(b, "three", b.Agents()["three"].State, "idle")
}

func TestTheShellLaunchersNames(t *testing.T) {
	each(t, func(b bed) {
		kind := b.Program.Kind
		for _, name := range []string{"agent-stack", kind + "-agent"} {
			b.Must(os.Symlink(tools.CA, b.Root+"/bin/"+name))
		}
		// The launcher could not find a conversation in such a path.
		base, agent := b.Home+"/My Work/v1.0_x", kind+"-web"
		b.Write(b.Home+"/.config/remote-agent-stack/config", strings.ToUpper(kind)+"_WORKSPACE_BASE='"+base+"'\r\nAGENT_DIR_PREFIX=a-\r\n")
		pane := b.Shell(agent, base+"/a-web")
		b.Line(pane, b.byHand)
		b.await(agent, "it is listed", func(a testbed.Agent) bool { return a.State == "idle" && a.Session != "" && a.Program == kind })
		b.enter(pane, "from before")
		b.See(pane, "echo: from before")
		b.Await(agent, "idle")
		b.enter(pane, "/exit")
		b.Await(agent, "stopped")

		b.Expect(b.Run(kind+"-agent", "web"), 0, agent+": started", "the workspace's latest session")
		b.Expect(b.Run("agent-stack", kind, "web"), 0, agent+": already running")
		b.remembers(agent, "from before")
		b.Expect(b.Run("agent-stack", kind, "ls"), 0, kind+"-ls: started", "a-ls")
		b.Expect(b.Run("agent-stack", "cc", "web"), 2, "usage")

		// Short ids tell apart two that began in the same minute.
		for line := range strings.Lines(b.CA("ls")) {
			if row := strings.Fields(line); strings.HasPrefix(line, kind) {
				b.ca(0, "who "+row[slices.IndexFunc(row, func(word string) bool { return len(word) >= 8 && strings.HasPrefix(b.Agents()[row[0]].Session, word) })], "it is "+row[0]+"'s pin")
			}
		}
	}, "claude", "codex")
}
