package contract

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ca/e2e/internal/testbed"
)

// eachRelease runs a test in a bed whose ca is an earlier release, until the test calls install
// with another. Only the upgrade takes the real Copilot in every run.
func eachRelease(t *testing.T, test func(b *testbed.Bed, install func(ca string))) {
	releasesFrom(t, 0, test)
}

// lastRelease is for hosts, since only those of the last release are still driven.
func lastRelease(t *testing.T, test func(b *testbed.Bed, install func(ca string))) {
	releasesFrom(t, len(tools.Releases)-1, test)
}

func releasesFrom(t *testing.T, first int, test func(b *testbed.Bed, install func(ca string))) {
	t.Parallel()
	if len(tools.Releases) == 0 {
		t.Skip("needs the released ca; run scripts/test")
	}
	for _, copilot := range append([]testbed.Program{tools.StandIn}, tools.Real[:min(len(tools.Real), 1)]...) {
		if copilot.Real && !tools.Thorough && t.Name() != "TestUpgradingReleasedHosts" {
			continue
		}
		for i, release := range tools.Releases[first:] {
			t.Run(fmt.Sprint(copilot.Name, "/format-", first+i+1), func(t *testing.T) {
				b := testbed.New(t, tools, copilot)
				install := func(ca string) {
					b.Must(os.Remove(b.Root + "/bin/ca"))
					b.Must(os.Symlink(ca, b.Root+"/bin/ca"))
				}
				install(release)
				test(b, install)
			})
		}
	}
}

func expect(b *testbed.Bed, what, got, want string) {
	b.T.Helper()
	if got != want {
		b.T.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

// driveHost starts an agent with the release, and does all the rest with today's ca.
func driveHost(b *testbed.Bed, install func(string)) {
	b.Config("hooks.on_idle = 'echo reason=$CA_REASON >~/idle'\n")
	b.CA("up", "alpha", "--", "--add-dir", b.Root)
	b.CA("up", "beta", "gamma")
	host := b.Format("alpha", "#{pane_pid}")
	install(tools.CA)

	b.CA("send", "alpha", "[gate go]")
	b.Expect(b.Run("ca", "stop", "alpha"), 3, "a turn is under way")
	b.Model.Open("go")
	b.Until("the host's hook has run", func() bool { return b.Read(b.Home+"/idle") != "" })
	expect(b, "what the hook was told", b.Read(b.Home+"/idle"), "reason=done\n")
	crashed := b.Await("alpha", "idle")
	b.Must(syscall.Kill(crashed.PID, syscall.SIGKILL))
	b.Until("its host has brought it back", func() bool {
		a := b.Agents()["alpha"]
		return a.State == "idle" && a.PID != crashed.PID && slices.ContainsFunc(b.Copilots(), func(p testbed.Process) bool { return p.PID == a.PID && b.Shown(p) != "" })
	})
	expect(b, "host", b.Format("alpha", "#{pane_pid}"), host)
	b.Expect(b.Run("ca", "doctor"), 0)

	pane := b.Format("alpha", "#{pane_id}")
	b.CA("restart", "alpha")
	expect(b, "pane", b.Format("alpha", "#{pane_id}"), pane)
	expect(b, "history", b.Ask("alpha", "[history]"), "history: [gate go]\n")
	b.Expect(b.Run("ca", "status", "alpha"), 0, "--add-dir "+b.Root)
	b.CA("stop", "beta")
	b.CA("drain")
	if left := slices.Concat(b.Natives(), b.Find("__host")); len(left) > 0 {
		b.T.Fatalf("left running: %v", left)
	}
	if crashes := strings.Count(b.CA("events", "--json"), `"kind":"crash"`); crashes != 1 {
		b.T.Fatalf("the journal has %d crashes, and only the SIGKILL was one", crashes)
	}
}

func TestDrivingAReleasedHost(t *testing.T) {
	lastRelease(t, driveHost)
}

func TestUpgradingReleasedHosts(t *testing.T) {
	lastRelease(t, func(b *testbed.Bed, install func(string)) {
		b.With("SECRET=kept").CA("up", "alpha", "beta")
		// An upgrade writes a new file.
		b.Expect(b.Run("cp", tools.CA, b.Root+"/ca"), 0)
		install(b.Root + "/ca")
		b.Expect(b.Run("ca", "doctor"), 0, "its host is an older ca", "2 notes")
		b.CA("sleep", "alpha")
		b.Expect(b.Run("ca", "restart", "--outdated"), 0, "beta: restarted")
		b.Expect(b.Run("ca", "doctor", "--json"), 0, `"findings":[]`)
		b.Expect(b.Run("ca", "send", "alpha", "[run echo $SECRET]", "--wait"), 0, "kept")
	})
}

func TestReleasedFilesOpenWhole(t *testing.T) {
	eachRelease(t, func(b *testbed.Bed, install func(string)) {
		from, to := b.Home+"/old", b.Home+"/new"
		b.Must(os.Mkdir(from, 0o700))
		b.Config("workspace_base = '~/old'\n")
		b.CA("up", "alpha", "--dir", from+"/own", "--", "--add-dir", b.Root)
		b.Ask("alpha", "first")
		b.CA("new", "alpha")
		b.Ask("alpha", "kept")
		b.CA("up", "off")
		b.CA("stop", "off")
		b.CA("drain")
		b.Must(os.Rename(from, to))
		b.CA("migrate", from, to)
		journal, listed := b.CA("events", "--json"), b.Agents()

		install(tools.CA)
		expect(b, "journal", b.CA("events", "--json"), journal)
		for name, a := range b.Agents() {
			released := func(a testbed.Agent) string {
				return fmt.Sprintln(a.State, a.Session, a.Pin, a.Workspace, a.PID, a.Hosted, a.RSS)
			}
			expect(b, name, released(a), released(listed[name]))
		}
		b.Expect(b.Run("ca", "sessions", "alpha"), 0, "retired", "pinned")
		b.Expect(b.Run("ca", "resume"), 0, "resumed", "left stopped")
		expect(b, "history", b.Ask("alpha", "[history]"), "history: kept\n")
		b.Expect(b.Run("ca", "send", "alpha", "[run pwd]", "--wait", "--timeout", "1m"), 0, to+"/own")
		b.Expect(b.Run("ca", "status", "alpha"), 0, "--add-dir "+b.Root)
	})
}

// A record of an earlier format has only flags, and does not say where the config's came from.
func TestReleasedRestrictionsHold(t *testing.T) {
	eachRelease(t, func(b *testbed.Bed, install func(string)) {
		b.Asking().Write(b.Root+"/strict.toml", "args = ['--deny-url', 'example.com']\n")
		b.CA("--config", b.Root+"/strict.toml", "up", "alpha", "--", "--allow-all")
		b.Ask("alpha", "first")
		b.CA("stop", "alpha")

		install(tools.CA)
		b.CA("up", "alpha")
		expect(b, "permission", b.Agents()["alpha"].Permission, "all")
		expect(b, "Copilots with the restriction", fmt.Sprint(len(b.Find("--deny-url example.com")) > 0), "true")
		b.CA("restart", "alpha", "--")
		b.CA("send", "alpha", "[run touch made]")
		b.Await("alpha", "waiting")
	})
}

func TestAReleasedExportOpensWhole(t *testing.T) {
	t.Parallel()
	if len(tools.Releases) < 2 {
		t.Skip("needs the released ca; run scripts/test")
	}
	// The first release has no export.
	release, there, here := tools.Releases[1], testbed.New(t, tools, tools.StandIn), testbed.New(t, tools, tools.StandIn)
	archive := there.Root + "/alpha.tar"
	there.Config("args = ['--deny-url', 'example.com']\n")
	for _, command := range [][]string{{"up", "alpha", "--", "--model", "m", "--allow-tool", "write"}, {"send", "alpha", "first", "--wait"}, {"export", "alpha", "-o", archive}} {
		there.Expect(there.Run(release, command...), 0)
	}
	here.Expect(here.Run("ca", "import", archive, "--dir", here.Home, "--trust-flags"), 0, "--allow-tool write")
	expect(here, "history", here.Ask("alpha", "[history]"), "history: first\n")
	here.Expect(here.Run("ca", "status", "alpha"), 0, "--model m", "--allow-tool write", "--deny-url example.com")
}
