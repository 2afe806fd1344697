package copilot

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ca/internal/program"
)

func describeShown(s program.Shown) string {
	text := map[string]string{idA: "A", idB: "B", "": "none"}[s.Session] + " by " + []string{"nothing", "argv", "lock", "memory", "log"}[s.Rank]
	for flag, set := range map[string]bool{", changing": s.Changing, ", missing": s.Missing} {
		if set {
			text += flag
		}
	}
	return text
}

func TestShown(t *testing.T) {
	openA, openB, closeA, closeB := logLine("Registering", idA), logLine("Registering", idB), logLine("Unregistering", idA), logLine("Unregistering", idB)
	silent := func(p *process) { p.log("") }
	restarted := func(p *process) { p.env = append(p.env, restartMarker+"=1"); p.remove(p.home.lockOf(idA, pid).path) }
	for name, c := range map[string]struct {
		setUp func(*process)
		want  string
	}{
		"started":                 {func(*process) {}, "A by log"},
		"switched":                {func(p *process) { p.log(openA + closeA + openB) }, "B by log"},
		"the old one closed late": {func(p *process) { p.log(openA + openB + closeA) }, "B by log"},
		"exiting":                 {func(p *process) { p.log(openB + closeB) }, "B by log, changing"},
		"quoted in a debug line":  {func(p *process) { p.log(openA + "2026-01-01T00:00:01.000Z [DEBUG] prompt: " + openB) }, "A by log"},
		"truncated in place": {func(p *process) {
			p.log("later noise\n")
			write(t, keptTail(p.instance.Inner().Log), openA+openB)
		}, "B by log"},
		"its folder is gone": {func(p *process) { p.remove(p.home.session(idA)) }, "A by log, missing"},
		"forking": {func(p *process) {
			p.events(strings.ReplaceAll(eventLog("start prompt begin answer end fork"), "2026-01-01", now.Format(time.DateOnly)))
		}, "A by log, changing"},

		"no log, one lock":  {silent, "A by lock"},
		"no log, two locks": {func(p *process) { silent(p); p.open(idB) }, "none by nothing"},
		"no log, no lock":   {func(p *process) { silent(p); p.remove(p.home.lockOf(idA, pid).path) }, "A by argv"},

		"cleaned, and its host remembers": {func(p *process) { silent(p); p.trace = program.Trace{Session: idB, Hosted: true} }, "B by memory"},
		"cleaned, and a sweep remembers":  {func(p *process) { silent(p); p.trace = program.Trace{Session: idB} }, "B by memory"},
		"cleaned after a switch that no sweep saw": {func(p *process) {
			silent(p)
			p.open(idB)
			p.trace = program.Trace{Session: idA}
		}, "none by nothing"},

		"a restart's throwaway":          {func(p *process) { restarted(p); p.log(openB) }, "none by nothing, changing"},
		"a restart's throwaway, by lock": {func(p *process) { restarted(p); silent(p); p.open(idB) }, "none by nothing, changing"},
		"/new after a restart":           {func(p *process) { restarted(p); p.log(openA + closeA + openB) }, "B by log"},
	} {
		p := newProcess(t)
		write(t, p.home.workspaceFile(idB), "cwd: /ws\n")
		c.setUp(p)
		if got := p.status().Shown; describeShown(got) != c.want {
			t.Errorf("%s: got %s, want %s: %s", name, describeShown(got), c.want, got.Evidence)
		}
	}
}

func TestGoingBackBetweenTwoLooksIsUnclearOnceTheLogIsCleaned(t *testing.T) {
	p := newProcess(t)
	p.open(idB)
	p.log(logLine("Registering", idA) + logLine("Registering", idB))
	w := p.watch(nil)
	w.Poll(program.Look{Now: now})
	p.remove(p.instance.Inner().Log)
	for _, c := range []struct{ events, want string }{{"", "B by memory"}, {"start prompt begin answer end", "none by nothing"}} {
		p.events(strings.ReplaceAll(eventLog(c.events), "2026-01-01", now.Format(time.DateOnly)))
		if got, _ := p.watch(w.Cursor()).Poll(program.Look{Now: now}); describeShown(got.Shown) != c.want {
			t.Errorf("after %q in A: got %s, want %s", c.events, describeShown(got.Shown), c.want)
		}
	}
}

func TestWatcherOutlastsItsLog(t *testing.T) {
	p := newProcess(t)
	p.trace.Hosted = true
	p.open(idB)
	p.log(logLine("Registering", idA) + logLine("Registering", idB))
	w := p.watch(nil)
	w.Poll(program.Look{Now: now})
	expect := func(want string) {
		t.Helper()
		status, _ := w.Poll(program.Look{Now: now})
		resumed, _ := p.watch(w.Cursor()).Poll(program.Look{Now: now})
		if describeShown(status.Shown) != want || resumed.Shown != status.Shown {
			t.Fatalf("got %+v and %+v, want %s", status.Shown, resumed.Shown, want)
		}
	}
	p.remove(p.home.logs())
	expect("B by memory")
	if others := w.(program.Juggler).Others(now); len(others) != 1 || others[0].Session != idA {
		t.Errorf("the others are %v", others)
	}
	p.log("Copilot makes the log again\n")
	expect("B by memory")
	p.log("Copilot makes the log again\n" + logLine("Registering", idA))
	expect("A by log")
}

func TestCapturedRestart(t *testing.T) {
	for _, version := range versions {
		p := newProcess(t)
		p.log(captured(t, version, "logs/new-then-restart.log"))
		parent := readProcessLog(p.instance.Inner().Log)
		if parent.Version != version || len(parent.Seen) != 2 || parent.Seen[0] != sessionID(1) || parent.Foreground.Session != parent.Seen[1] || !parent.Foreground.Closed {
			t.Fatalf("%s: the parent's log gave %+v", version, parent)
		}
		// At no line of the child's log is any session but its target on screen.
		target, written := parent.Foreground.Session, ""
		p.remove(p.home.Dir())
		write(t, p.home.workspaceFile(target), "")
		p.instance.Inner().StartedOn, p.env = target, append(p.env, restartMarker+"=1")
		for line := range strings.Lines(captured(t, version, "logs/restarted-child.log")) {
			written += line
			if p.log(written); p.status().Shown.Session != target && p.status().Shown.Session != "" {
				t.Fatalf("%s: after %s it shows %+v", version, line, p.status().Shown)
			}
		}
		if shown := p.status().Shown; !shown.Settled() || shown.Rank != program.ByOwnWord {
			t.Errorf("%s: in the end it shows %+v", version, shown)
		}
	}
}

func TestLastShown(t *testing.T) {
	openA, openB := logLine("Registering", idA), logLine("Registering", idB)
	moved := strings.Replace(eventLog("start"), "{}", `{"context":{"cwd":"/moved"}}`, 1)
	for name, c := range map[string]struct{ log, events, recordedDir, want string }{
		"it stayed":                        {openA, moved, "/recorded", "A in /recorded, untouched"},
		"its host recorded no folder":      {openA, moved + eventLog("prompt"), "", "A in /moved"},
		"it switched, and died unseen":     {openA + openB, "", "/recorded", "B in /b"},
		"it died on a restart's throwaway": {openB, "", "", "none in "},
	} {
		p := newProcess(t)
		write(t, p.home.workspaceFile(idB), "cwd: /b\n")
		p.log(c.log)
		p.events(c.events)
		shown, dir := p.home.LastShown(program.Trace{Log: p.instance.Inner().Log, Session: idA, Dir: c.recordedDir})
		got := strings.Fields(describeShown(shown))[0] + " in " + dir
		if shown.Untouched {
			got += ", untouched"
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAnEarlierProcessesPromptLeavesTheLastSessionUntouched(t *testing.T) {
	p := newProcess(t)
	p.events(eventLog("start prompt begin answer end"))
	log := fmt.Sprintf("%s/process-%d-%d.log", p.home.logs(), now.UnixMilli(), pid)
	write(t, log, logLine("Registering", idA))
	if shown, _ := p.home.LastShown(program.Trace{Log: log, Session: idB}); shown.Session != idA || !shown.Untouched {
		t.Errorf("got %+v", shown)
	}
}

func TestFindingTheLog(t *testing.T) {
	for name, c := range map[string]struct {
		processAge, logAge time.Duration
		text               string
		want               bool
	}{
		"made at the start":                    {time.Hour, time.Hour, "", true},
		"an earlier process's, with that pid":  {time.Second, time.Hour, logLine("Registering", idA), false},
		"its own, after a step of the clock":   {time.Hour, 5 * time.Hour, logLine("Registering", idA), true},
		"one that ended, and its own was lost": {time.Hour, 5 * time.Hour, logLine("Unregistering", idA), false},
	} {
		p := newProcess(t)
		p.remove(p.home.logs())
		m := p.instance.Inner()
		m.Started = time.Now().Add(-c.processAge)
		path := fmt.Sprintf("%s/process-%d-%d.log", p.home.logs(), time.Now().Add(-c.logAge).UnixMilli(), pid)
		write(t, path, c.text)
		if got := p.home.logFinder(p).find(*m, true); (got == path) != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func FuzzProcessLog(f *testing.F) {
	f.Add(logLine("Registering", idA) + logLine("Unregistering", idA) + "Registering foreground session: \xff")
	path := f.TempDir() + "/process-1-2.log"
	f.Fuzz(func(t *testing.T, junk string) {
		write(t, path, junk)
		followed := readProcessLog(path)
		if id, _ := program.ParseID(followed.Foreground.Session); id != followed.Foreground.Session {
			t.Fatalf("%q is no session id", followed.Foreground.Session)
		}
		write(t, path, junk+"\n"+logLine("Registering", idB))
		followed.poll(path)
		if read := readProcessLog(path); read.Foreground.Session != idB || followed.Foreground != read.Foreground {
			t.Fatalf("read %+v, and followed %+v", read, followed)
		}
	})
}
