package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

// install puts another executable in Copilot's place, as an upgrade does.
func install(b *bed, bin string) {
	b.Must(os.Remove(b.Root + "/bin/copilot"))
	b.Must(os.Symlink(bin, b.Root+"/bin/copilot"))
}

// script returns a Copilot that runs a line of shell, and then the stand-in.
func script(b *bed, name, line string) string {
	path := b.Root + "/" + name + "/copilot"
	b.Write(path, "#!/bin/sh\n"+line+"\nexec "+tools.StandIn.Bin+` "$@"`+"\n")
	return path
}

func pids(b *bed) map[string]int {
	byName := map[string]int{}
	for name, a := range b.Agents() {
		byName[name] = a.PID
	}
	return byName
}

func TestRollOntoANewCopilot(t *testing.T) {
	// The bed has the older of the two real Copilots.
	on(t, tools.Real[min(len(tools.Real), 1):], func(t *testing.T, b *bed) {
		oldest, newest := b.Program, tools.Real[0]
		b.With("SECRET=kept").CA("up", "alpha", "beta")
		b.Ask("beta", "before")
		turn(b, "alpha", "go")
		equal(t, "version", b.Agents()["alpha"].Version, oldest.Name)
		contains(t, b.CA("restart", "--all", "--outdated"), "alpha: up to date", "beta: up to date")

		// The agents keep their environment, and each version has a cache of its own.
		b.Write(b.Root+"/new/copilot", "#!/bin/sh\nexec env "+strings.Join(newest.Unpacked(), " ")+" "+newest.Bin+` "$@"`+"\n")
		install(b, b.Root+"/new/copilot")
		contains(t, b.CA("doctor"), "note outdated", "it runs Copilot "+oldest.Name+", and "+newest.Name+" is installed")
		roll := b.Start("", "ca", "restart", "--all", "--outdated", "--when-idle")
		b.Until("beta has gone first", func() bool { return strings.Contains(roll.Output(), "beta: restarted") })
		contains(t, roll.Output(), "alpha: waiting: a turn is under way")
		b.Model.Open("go")
		b.Expect(roll.Wait(), 0, "alpha: restarted")
		for name, a := range b.Agents() {
			equal(t, name, []string{a.Version, a.Outcome}, []string{newest.Name, "done"})
		}
		equal(t, "history", b.Ask("alpha", "[history]"), "history: [gate go]\n")
		equal(t, "surroundings", surroundings(b, "beta"), b.Workspace("beta")+",kept,beta")
		contains(t, b.CA("doctor", "--json"), `"findings":[]`)

		before := pids(b)
		b.Write(b.Root+"/broken/copilot", "#!/bin/sh\necho cannot load the session >&2; exit 1\n")
		install(b, b.Root+"/broken/copilot")
		b.Expect(b.Run("ca", "restart", "--all"), 1, "alpha did not start", "cannot load the session", "left as they were: beta")
		b.Expect(b.Run("ca", "restart", "--all"), 1, "alpha did not start")
		equal(t, "beta's process", pids(b)["beta"], before["beta"])
		b.Await("alpha", "crashed")
		install(b, b.Root+"/new/copilot")
		equal(t, "surroundings after the failure", surroundings(b, "alpha"), b.Workspace("alpha")+",kept,alpha")
	})
}

func TestRollHarmsOneAgentAtMost(t *testing.T) {
	for name, c := range map[string]struct {
		line, said string
		spared     []string
	}{
		"dies soon after its start": {"export STAND_IN_DIES_AFTER=3s", "left as they were: beta, gamma", []string{"beta", "gamma"}},
		"refuses one session":       {`case $PWD in *beta) echo too large >&2; exit 1; esac`, "beta did not start", []string{"gamma"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := standIn(t)
			b.CA("up", "alpha", "beta", "gamma")
			before := pids(b)
			install(b, script(b, "new", c.line))
			b.Expect(b.Run("ca", "restart", "--all"), 1, c.said, "halted")
			for _, name := range c.spared {
				equal(t, name+"'s process", pids(b)[name], before[name])
			}
		})
	}
}

func TestRollTriesAnExecutableBeforeSleepersGetIt(t *testing.T) {
	b := standIn(t)
	b.CA("up", "alpha", "beta", "gamma")
	b.CA("sleep", "--all")
	b.Config("copilot_bin = '" + script(b, "broken", "exit 1") + "'")
	b.Expect(b.Run("ca", "restart", "--outdated"), 1, "alpha did not start", "left as they were: beta, gamma")
	b.Config("copilot_bin = '" + script(b, "new", "export STAND_IN_VERSION=1.0.103") + "'")
	starts := len(journal(b, "start"))
	b.Expect(b.Run("ca", "restart", "--outdated"), 0)
	asleep(b, "beta")
	asleep(b, "gamma")
	asleep(b, "alpha")
	equal(t, "starts", len(journal(b, "start")), starts+1)
	equal(t, "version", awake(b, up(b, "gamma")).Version, "1.0.103")

	// Another installation on the caller's PATH counts only if it is newer.
	b.Config("")
	contains(t, b.CA("restart", "gamma", "--outdated"), "up to date")
	newer := b.With("PATH=" + filepath.Dir(script(b, "newer", "export STAND_IN_VERSION=1.0.104")) + ":" + b.Env.Get("PATH"))
	newer.CA("restart", "gamma", "--outdated")
	equal(t, "version from the caller's PATH", b.Agents()["gamma"].Version, "1.0.104")
}

func TestRollTakesOnlyWhatItShould(t *testing.T) {
	b := standIn(t)
	b.With("SECRET=kept").CA("up", "busy", "off", "sleeper", "free")
	b.CA("stop", "off")
	b.CA("sleep", "sleeper")
	turn(b, "busy", "never")
	before, host := pids(b), one(b, "__host sleeper")
	results := func(code int, args ...string) (all []string) {
		t.Helper()
		r := b.Expect(b.Run("ca", append([]string{"restart", "--json"}, args...)...), code)
		for _, o := range testbed.Decode[[]struct{ Name, Result string }](b, r.Out) {
			all = append(all, o.Name+" "+o.Result)
		}
		return all
	}
	equal(t, "a roll that times out", results(3, "--all", "--when-idle", "--timeout", "1s"), []string{"busy failed", "free restarted", "sleeper restarted"})
	equal(t, "the busy one's process", pids(b)["busy"], before["busy"])
	equal(t, "the sleeper's old host lives", host.Alive(), false)
	asleep(b, "sleeper")
	equal(t, "named agents", results(0, "off", "free", "--outdated"), []string{"off left stopped", "free up to date"})

	install(b, script(b, "broken", "exit 1"))
	b.Expect(b.Run("ca", "restart", "--outdated"), 1, "nothing was restarted")
	install(b, script(b, "new", "export STAND_IN_VERSION=1.0.103"))
	equal(t, "a forced roll", results(0, "--outdated", "--when-idle", "--timeout", "1s", "--force"), []string{"busy restarted", "free restarted", "sleeper up to date"})
	equal(t, "surroundings", surroundings(b, "sleeper"), b.Workspace("sleeper")+",kept,sleeper")
	equal(t, "version", b.Agents()["sleeper"].Version, "1.0.103")
}
