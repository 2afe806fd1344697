package e2e

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

type finding struct {
	Kind, Severity, Agent, Session, Evidence, Action, Outcome string
	PIDs                                                      []int
}

func parseFindings(b *bed, text string) []finding {
	b.T.Helper()
	return testbed.Decode[struct{ Findings []finding }](b, text).Findings
}

func doctor(b *bed, code int, args ...string) []finding {
	b.T.Helper()
	return parseFindings(b, b.Expect(b.Run("ca", append([]string{"doctor", "--json"}, args...)...), code).Out)
}

func kinds(found []finding) []string {
	lines := []string{}
	for _, f := range found {
		lines = append(lines, strings.TrimSpace(f.Agent+" "+f.Kind+" "+f.Outcome))
	}
	return lines
}

func TestStackInAShellPane(t *testing.T) {
	eachVersion(t, func(t *testing.T, b *bed) {
		b.Write(b.PinPath("alpha"), id(1))
		shown := drift(b, "alpha", id(1), "--allow-all --add-dir "+b.Root)
		pane, stack := b.Format("alpha", "#{pane_id}"), b.Natives()
		outer, inner := stack[0], stack[len(stack)-1]
		equal(t, "native processes", len(stack), 2)

		found := doctor(b, 3)
		equal(t, "findings", kinds(found), []string{"alpha pin-drift reported", "alpha stacked reported"})
		equal(t, "at fault", found[1].PIDs, []int{outer.PID})
		equal(t, "session", found[1].Session, shown)
		b.Expect(b.Run("ca", "doctor"), 3, "superseded", "live", id(1)[:8], shown[:8], " MB", "active", "on the session shown\n")
		equal(t, "pin after a mere report", b.Pin("alpha"), id(1))

		b.Enter("alpha", "[gate go]")
		b.Await("alpha", "working")
		found = doctor(b, 3, "--fix")
		equal(t, "findings", kinds(found), []string{"alpha pin-drift fixed", "alpha stacked deferred"})
		contains(t, found[1].Action, "a turn is under way")
		b.Model.Open("go")
		b.See("alpha", "echo: [gate go]")
		b.Await("alpha", "idle")
		alive(t, outer, inner)

		equal(t, "findings", kinds(doctor(b, 0, "--fix")), []string{"alpha stacked fixed"})
		live := only(b)
		equal(t, "session", b.Shown(live), shown)
		equal(t, "pane", b.Format("alpha", "#{pane_id} #{session_windows}"), pane+" 1")
		equal(t, "hosted", b.Agents()["alpha"].Hosted, true)
		equal(t, "environment", proc.Environ(live.PID).Get("SECRET"), "kept")
		contains(t, strings.Replace(strings.Join(live.Argv, " "), "--yolo", "--allow-all", 1), "--allow-all", "--add-dir "+b.Root)
		equal(t, "history", b.Ask("alpha", "[history]"), "history: on the second | [gate go]\n")
		equal(t, "a second sweep", kinds(doctor(b, 0, "--fix")), []string{})
		signal := journal(b, "signal")[0]
		equal(t, "first signal", fmt.Sprint(signal.Signal, signal.PID), fmt.Sprint("SIGTERM", inner.PID))
		contains(t, signal.Evidence, "stacked", shown)
	})
}

func TestStackUnderAHostIsKilledInPlace(t *testing.T) {
	b := standIn(t)
	// With no log and no lock, the host does not act on argv alone.
	wrap(b, `set -- --log-level=none "$@"`)
	b.CA("up", "alpha")
	slashRestart(b, "alpha")
	stack := b.Natives()
	equal(t, "findings", kinds(doctor(b, 0, "--fix")), []string{"alpha stacked fixed"})
	equal(t, "left", only(b).ID, stack[1].ID)
	chat(b, "alpha", "still here")
	equal(t, "crashes", len(journal(b, "crash")), 0)
}

func TestFleetOfFifteen(t *testing.T) {
	b := standIn(t)
	b.Write(b.Root+"/npm/copilot", fmt.Sprintf("#!/bin/sh\n'%s' \"$@\"\nexit $?\n", b.Program.Bin))
	var want []string
	for i := range 15 {
		name := fmt.Sprintf("a%02d", i)
		b.Write(b.PinPath(name), id(i+1))
		switch {
		case i < 4:
			drift(b, name, id(i+1), "")
			want = append(want, name+" pin-drift", name+" stacked")
		case i < 6:
			b.Adoptee(name, "copilot --session-id="+id(i+1))
			slashNew(b, name)
			want = append(want, name+" pin-drift")
		case i < 9:
			b.Adoptee(name, b.Root+"/npm/copilot --session-id="+id(i+1))
		case i < 12:
			b.With("CA_COPILOT_BIN="+b.Root+"/npm/copilot").CA("up", name)
		default:
			b.CA("up", name)
		}
	}
	with := func(outcome string) (lines []string) {
		for _, w := range want {
			lines = append(lines, w+" "+outcome)
		}
		return lines
	}
	untouched := slices.DeleteFunc(b.Find("--session-id"), func(p testbed.Process) bool {
		return proc.Cwds([]int{p.PID})[p.PID] < b.Workspace("a04")
	})
	equal(t, "processes of the other eleven", len(untouched), 11+6)
	before := b.Agents()
	equal(t, "findings", kinds(doctor(b, 3)), with("reported"))

	// Two sweeps at once make each fix once between them.
	other := b.Start("", "ca", "doctor", "--fix", "--json")
	fixed := kinds(append(doctor(b, 0, "--fix"), parseFindings(b, b.Expect(other.Wait(), 0).Out)...))
	slices.Sort(fixed)
	equal(t, "fixes", fixed, with("fixed"))
	alive(t, untouched...)
	equal(t, "Copilots", len(b.Copilots()), 15)
	for name, a := range b.Agents() {
		equal(t, name, []string{a.State, a.Session, a.Pin}, []string{"idle", before[name].Session, before[name].Session})
	}
	equal(t, "a quiet sweep", b.Expect(b.Run("ca", "doctor", "--fix", "--quiet"), 0), testbed.Result{Args: []string{"doctor", "--fix", "--quiet"}})
}

// detach leaves the inner Copilot of a stack alive with no terminal, as the
// obvious fix for a stack does.
func detach(b *bed, agent string, inner int) testbed.Process {
	b.T.Helper()
	table, err := proc.Read()
	b.Must(err)
	p, _ := table.Get(inner)
	for _, above := range slices.Backward(table.Ancestors(p)) {
		if above.Group == p.Group {
			kill(b, testbed.Process{Process: above})
		}
	}
	b.Until("the shell has the terminal", func() bool { now, _ := proc.Lookup(inner); return !now.Foreground() })
	b.Tmux("kill-session", "-t", "="+agent+":")
	b.Until("its terminal is gone", func() bool { now, ok := proc.Lookup(inner); return ok && now.TTY == 0 })
	return testbed.Process{Process: p}
}

func TestDetachedIsEndedAndBystandersSurvive(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		b.Config(fmt.Sprintf("tmux_socket = %q\n", b.Socket))
		// Copilot keeps the provider's variables from its tools.
		b.Write(b.Root+"/tool", "#!/bin/sh\nexec env "+strings.Join(b.Env.Only("COPILOT_OFFLINE", "COPILOT_MODEL", "COPILOT_PROVIDER_BASE_URL"), " ")+" copilot -p '[gate never]'\n")
		b.CA("send", up(b, "beta"), "[bg "+b.Root+"/tool]")
		b.Line(b.Shell("mine", b.Home), "copilot --session-id="+id(9))
		b.See("mine", "/ commands")
		if b.Program.Real {
			startSDK(b, "")
		}
		one(b, "-p [gate never]")
		bystanders := slices.Concat(b.Find("-p [gate never]"), b.Find("--stdio"), b.Find("--session-id"))

		b.Adoptee("alpha", "copilot --session-id="+alphaID)
		b.Ask(up(b, "alpha"), "first")
		slashRestart(b, "alpha")
		orphan := detach(b, "alpha", b.Agents()["alpha"].PID)
		b.Expect(b.Run("ca", "up", "alpha"), 4, fmt.Sprint("pid ", orphan.PID), "ca doctor --fix alpha")
		equal(t, "findings", kinds(doctor(b, 3)), []string{"alpha detached reported", "alpha down reported"})

		cron := *b
		cron.Env = b.Env.Only("HOME", "GORACE", "GOCOVERDIR").With("PATH=/usr/bin:/bin")
		if tmux, _ := os.Readlink(b.Root + "/bin/tmux"); tmux != "/usr/bin/tmux" {
			cron.Set("PATH=" + strings.TrimSuffix(tmux, "/tmux") + ":/usr/bin:/bin")
		}
		equal(t, "findings", kinds(doctor(&cron, 0, "--fix")), []string{"alpha detached fixed", "alpha down reported"})
		equal(t, "orphan alive", orphan.Alive(), false)
		alive(t, bystanders...)
		equal(t, "state", b.Agents()["alpha"].State, "stopped")
	})
}

func TestLeftoversAndDeadLocks(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("its MCP server is a shell script, whose environment macOS hides")
	}
	each(t, func(t *testing.T, b *bed) {
		stubbornServer(b)
		b.Adoptee("alpha", "copilot --session-id="+alphaID)
		b.Ask(up(b, "alpha"), `[run perl -MPOSIX -e 'fork and exit; setsid; fork and exit; exec "sleep", 888' >/dev/null 2>&1; sleep 0.3]`)
		server, daemon, live := one(b, "stubborn"), one(b, "sleep 888"), only(b)
		kill(b, live)
		b.Until("its wrappers are gone", func() bool { return len(b.Find("--session-id")) == 0 })
		alive(t, server)
		equal(t, "findings", kinds(doctor(b, 0, "--fix")), []string{"alpha leftover fixed", "alpha stale-lock fixed", "alpha down reported"})
		equal(t, "server alive", server.Alive(), false)
		alive(t, daemon)
		equal(t, "locks", locks(b, alphaID), []string(nil))
		equal(t, "Copilots", len(b.Natives()), 0)
	})
}

func locks(b *bed, session string) (names []string) {
	entries, _ := os.ReadDir(b.Session(session))
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), "inuse.") {
			names = append(names, e.Name())
		}
	}
	return names
}

func TestSuspendedDuplicate(t *testing.T) {
	light(t, func(t *testing.T, b *bed) {
		pane := b.Adoptee("alpha", "copilot --session-id="+id(1))
		first := only(b)
		b.Keys(pane, "C-z")
		b.See(pane, "Stopped")
		b.Expect(b.Run("ca", "up", "alpha"), 0, "already running", "suspended")
		b.Line(pane, "clear; copilot --session-id="+id(2))
		b.Until("the second is ready", func() bool { a := b.Agents()["alpha"]; return a.State == "idle" && a.Session == id(2) })
		second := b.Agents()["alpha"].PID
		chat(b, "alpha", "this one")
		found := doctor(b, 3, "--fix")
		equal(t, "findings", kinds(found), []string{"alpha pin-drift fixed", "alpha duplicate deferred"})
		contains(t, found[1].Action, "a draft cannot be ruled out")
		equal(t, "at fault", slices.Contains(found[1].PIDs, first.PID), true)
		equal(t, "findings", kinds(doctor(b, 0, "--fix", "--force")), []string{"alpha duplicate fixed"})
		equal(t, "left", only(b).PID, second)
		chat(b, "alpha", "still here")
	})
}

func TestUnclearEvidenceKillsNothing(t *testing.T) {
	b := standIn(t)
	b.Adoptee("alpha", "copilot --log-level=none --session-id="+id(1))
	b.Enter("alpha", "/restart")
	b.Until("it has stacked", func() bool { return len(b.Natives()) == 2 })
	b.Await("alpha", "idle")
	found := doctor(b, 0, "--fix")
	equal(t, "findings", kinds(found), []string{"alpha pin-missing fixed", "alpha stacked reported"})
	contains(t, found[1].Severity+found[1].Evidence, "note", "argv names")

	chat(b, "alpha", "take a lock")
	b.Enter("alpha", "/new")
	b.Until("it holds two locks", func() bool { return b.Agents()["alpha"].Session == "" })
	found = doctor(b, 3, "--fix", "--force")
	contains(t, found[0].Kind+found[0].Action, "stacked", "nothing is killed")
	b.Expect(b.Run("ca", "drain", "--timeout", "0"), 3, "unclear")
	equal(t, "Copilots", len(b.Natives()), 2)
}

func TestRecentKeystrokeDefersAndForceDoesNot(t *testing.T) {
	b := standIn(t)
	drift(b, "alpha", id(1), "")
	terminal, pane := b.Terminal(120, 40)
	terminal.Line(pane, "ca alpha")
	terminal.See(pane, "/ commands")
	terminal.Keys(pane, "C-u")
	contains(t, doctor(b, 3, "--fix")[0].Action, "just typed")
	equal(t, "findings", kinds(doctor(b, 0, "--fix", "--force")), []string{"alpha stacked fixed"})
	terminal.See(pane, "/ commands")
}

func TestBlindSweepsKillNothing(t *testing.T) {
	b := standIn(t)
	drift(b, "alpha", id(1), "")
	b.CA("up", "alpha", "beta")
	all := b.Find("--session-id")
	b.Write(b.Root+"/failing/tmux", "#!/bin/sh\necho 'protocol version mismatch' >&2\nexit 1\n")
	b.Write(b.Root+"/hanging/tmux", "#!/bin/sh\nexec sleep 60\n")
	var jobs []*testbed.Job
	for _, setting := range []string{"PATH=" + b.Root + "/failing:" + b.Env.Get("PATH"), "PATH=" + b.Root + "/hanging:" + b.Env.Get("PATH"), "CA_TMUX_SOCKET=" + b.Root + "/other"} {
		for _, args := range [][]string{{"doctor", "--fix", "--force"}, {"up", "alpha"}, {"up", "beta"}} {
			jobs = append(jobs, b.With(setting).Start("", "ca", args...))
		}
	}
	for i, job := range jobs {
		b.Expect(job.Wait(), []int{3, 1, 1}[i%3], "tmux")
	}
	alive(t, all...)
	equal(t, "Copilots", len(b.Find("--session-id")), len(all))
	equal(t, "signals", len(journal(b, "signal", "reap")), 0)
	// cron has another socket folder, and still finds the fleet.
	equal(t, "state", b.With("TMUX_TMPDIR=" + b.Root + "/cron").Agents()["beta"].State, "idle")
}

func TestReportedFindings(t *testing.T) {
	b := standIn(t)
	for _, name := range []string{"bad", "fifo", "lost", "twin1", "twin2"} {
		b.Must(os.MkdirAll(b.Workspace(name), 0o700))
	}
	pastSession(b, id(1), b.Workspace("twin1"), 0, "2026-01-01T00:00:00Z")
	pastSession(b, id(3), b.Workspace("moved"), 0, "2026-01-01T00:00:00Z")
	for name, pin := range map[string]string{"bad": "latest", "lost": id(2), "twin1": id(1), "twin2": id(1), "moved": id(3)} {
		b.Write(b.PinPath(name), pin)
	}
	b.Must(syscall.Mkfifo(b.PinPath("fifo"), 0o600))
	b.Must(os.Remove(b.Session(id(1)) + "/events.jsonl"))
	b.Must(syscall.Mkfifo(b.Session(id(1))+"/events.jsonl", 0o600))
	store, err := os.Create(b.Home + "/.copilot/session-store.db")
	b.Must(err)
	defer store.Close()
	b.Must(syscall.FcntlFlock(store.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK, Start: 1 << 30, Len: 512}))

	found := doctor(b, 3, "--fix")
	equal(t, "findings", kinds(found), []string{
		"store-locked reported", "bad pin-invalid reported", "fifo pin-invalid reported", "lost pin-invalid reported",
		"moved workspace reported", "twin1 pin-shared reported", "twin2 pin-shared reported",
	})
	equal(t, "the store's holder", found[0].PIDs, []int{os.Getpid()})
	contains(t, found[1].Action, "ca pin bad")
	equal(t, "bad pin", b.Pin("bad"), "latest")
	equal(t, "Copilots", len(b.Natives()), 0)
}

func TestSweepEvery(t *testing.T) {
	b := standIn(t)
	sweeper := b.Start("", "ca", "doctor", "--fix", "--every", "1s", "--quiet")
	b.Adoptee("alpha", "copilot --session-id="+id(1))
	b.Until("a sweep has pinned it", func() bool { return b.Pin("alpha") == id(1) })
	shown := slashNew(b, "alpha")
	b.Until("a later sweep has moved the pin", func() bool { return strings.Contains(sweeper.Output(), "pin "+shown) })
	b.Must(sweeper.Cmd.Process.Signal(syscall.SIGINT))
	b.Expect(sweeper.Wait(), 0, "pin-missing", "pin-drift")
}
