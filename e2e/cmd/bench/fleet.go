package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
	"ca/internal/program/registry"
	"ca/resolver"
)

func agentNames(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("a%03d", i))
	}
	return names
}

func sessionID(n int) string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", n) }

func pastSession(b *testbed.Bed, n int, agent string) {
	b.Write(b.Session(sessionID(n))+"/workspace.yaml", fmt.Sprintf(
		"id: %s\ncwd: %s\nclient_name: github/cli\nname: Past session %d\nsummary_count: 1\ncreated_at: %[4]s\nupdated_at: %[4]s\n",
		sessionID(n), b.Workspace(agent), n, "2026-01-01T00:00:00.000Z"))
}

// addHistory writes past sessions, spread over 150 workspaces, and an old
// process log for every second one.
func addHistory(b *testbed.Bed, from, to int) {
	for i := from; i < to; i++ {
		pastSession(b, i, fmt.Sprintf("a%03d", i%150))
		if i%2 == 0 {
			b.Write(fmt.Sprintf("%s/.copilot/logs/process-%d-%d.log", b.Home, 1_700_000_000_000+i, 300+i), "2026-01-01T00:00:00.000Z [INFO] Registering foreground session: "+sessionID(i)+"\n")
		}
	}
}

// growLog adds a gigabyte of finished turns to a session.
func growLog(b *testbed.Bed, session string) {
	f, err := os.OpenFile(b.Session(session)+"/events.jsonl", os.O_APPEND|os.O_WRONLY, 0)
	b.Must(err)
	line := func(kind, content string) string {
		return fmt.Sprintf(`{"type":%q,"data":{"content":%q},"id":"x","timestamp":%q}`+"\n", kind, content, time.Now().UTC().Format(time.RFC3339Nano))
	}
	small := line("user.message", "go on") + line("assistant.turn_start", "") + line("assistant.message", strings.Repeat("word ", 400)) + line("assistant.turn_end", "")
	chunk := line("tool.execution_complete", strings.Repeat("x", 3<<20)) + strings.Repeat(small, 2000)
	out := bufio.NewWriter(f)
	for size := 0; size < 1<<30; size += len(chunk) {
		_, _ = out.WriteString(chunk)
	}
	b.Must(out.Flush())
	b.Must(f.Sync())
	b.Must(f.Close())
}

var (
	queries  = [][]string{{"ca", "ls", "--json"}, {"ca", "doctor"}, {"ca", "up", "a000"}}
	baseline = [][]string{{"tmux", "list-panes", "-a"}, {"ps", "-eo", "pid,ppid,args"}}
)

// queryTimes returns the time of each query, and last the baseline's.
func queryTimes(b *testbed.Bed) []time.Duration {
	return inTurn(101, commands(b, queries[0]), commands(b, queries[1]), commands(b, queries[2]), commands(b, baseline...))
}

func (r *bench) reportQueries(times []time.Duration, targets ...float64) {
	for i, query := range queries {
		r.report(strings.Join(query, " "), ratio(times[i], times[3]), "x", targets[i], against(times[i], times[3]))
	}
}

func (r *bench) fleets() {
	start := func(b *testbed.Bed, count int) {
		addHistory(b, 0, 1000)
		for i, name := range agentNames(count) {
			pastSession(b, 1<<20+i, name)
			b.Write(b.PinPath(name), sessionID(1<<20+i))
		}
		b.CA(append([]string{"up"}, agentNames(count)...)...)
		for _, name := range agentNames(count) {
			b.Enter(name, "hello")
		}
		b.CA(append([]string{"wait"}, agentNames(count)...)...)
	}
	r.inBed("15 hosted stand-ins, 1,000 past sessions, 500 old logs", r.tools.StandIn, func(b *testbed.Bed) {
		start(b, 15)
		r.reportQueries(queryTimes(b), 0, 0, 1)
		r.subprocesses(b)
		r.hostsAtRest(b)
	})
	r.inBed("150 hosted stand-ins, 1,000 past sessions, 500 old logs", r.tools.StandIn, func(b *testbed.Bed) {
		start(b, 150)
		r.subprocesses(b)
		r.hostsAtRest(b)
		before := queryTimes(b)
		r.reportQueries(before, 0.7, 2, 1)
		growth := func(title string) {
			fmt.Println(title)
			after := queryTimes(b)
			r.reportQueries(after, 0.7, 2, 1)
			for i, query := range queries {
				r.report(strings.Join(query, " ")+", against before", ratio(after[i], after[3])/ratio(before[i], before[3]), "x", 1.2, "each relative to its baseline")
				r.report(strings.Join(query, " ")+", peak memory", peakMB(b, query...), " MB", 40, "")
			}
		}
		addHistory(b, 1000, 10_000)
		growth("with 10,000 past sessions and 5,000 old logs")
		growLog(b, b.Pin("a000"))
		growth("and with a 1 GB event log")
		r.repair(b)
	})
}

func (r *bench) shellPanes() {
	r.inBed("150 stand-ins in shell panes that no sweep has seen, 10,000 past sessions, 5,000 old logs", r.tools.StandIn, func(b *testbed.Bed) {
		addHistory(b, 0, 10_000)
		for i, name := range agentNames(150) {
			b.Line(b.Shell(name, b.Workspace(name)), "copilot --session-id="+sessionID(1<<20+i))
			b.Enter(name, "hello")
		}
		// A screen that has changed within the second is always read afresh.
		time.Sleep(2 * time.Second)
		times := inTurn(101, commands(b, queries[0]), commands(b, baseline...))
		r.report("ca ls --json", ratio(times[0], times[1]), "x", 1, against(times[0], times[1]))
		fmt.Println("and after one")
		b.CA("doctor", "--fix")
		r.reportQueries(queryTimes(b), 1, 2, 1)
	})
}

func (r *bench) subprocesses(b *testbed.Bed) {
	b.Write(b.Root+"/counting/tmux", fmt.Sprintf("#!/bin/sh\necho >>%[1]s/calls\nexec %[1]s/bin/tmux \"$@\"\n", b.Root))
	b.With("PATH="+b.Root+"/counting:"+b.Env.Get("PATH")).CA("ls", "--json")
	r.report("tmux calls in ca ls", float64(len(b.Read(b.Root+"/calls"))), "", 2, "")
}

func (r *bench) hostsAtRest(b *testbed.Bed) {
	const window = time.Minute
	var hosts []proc.Process
	for _, p := range b.Find("__host") {
		hosts = append(hosts, p.Process)
	}
	used := func() (total time.Duration) {
		for _, h := range hosts {
			total += proc.CPUTime(h.PID)
		}
		return total
	}
	time.Sleep(5 * time.Second)
	before := used()
	time.Sleep(window)
	r.report("a host at rest, mean share of a core", 100*ratio(used()-before, window)/float64(len(hosts)), "%", 0.1, "over "+window.String())
	r.report("a host at rest, largest resident size", largestMB(b.Find("__host")), " MB", 15, "")
}

func (r *bench) repair(b *testbed.Bed) {
	b.CA("stop", "a000")
	b.Expect(b.Run("sh", "-c", `printf '{"type":"user.mes' >>"$0"`, b.Session(b.Pin("a000"))+"/events.jsonl"), 0)
	began := time.Now()
	r.report("ca repair of the 1 GB log, peak memory", peakMB(b, "ca", "repair", "a000"), " MB", 64, "in "+time.Since(began).Round(time.Second).String())
}

func (r *bench) resolve() {
	r.inBed("A first resolve among 10,000 sessions", r.tools.StandIn, func(b *testbed.Bed) {
		addHistory(b, 0, 10_000)
		times := inTurn(15, timed(func() {
			p := registry.Open(registry.Default, b.Home+"/.copilot")
			session, _, err := resolver.Store{Dir: p.DataDir + "/" + p.PinFolder, Sessions: p.Sessions()}.Choose(resolver.Agent{Name: "a007", Workspace: b.Workspace("a007")})
			if b.Must(err); session != sessionID(7) {
				b.T.Fatalf("it chose %s", session)
			}
		}), timed(func() {
			sessions, err := os.ReadDir(b.Session(""))
			b.Must(err)
			for _, s := range sessions {
				_, err := os.ReadFile(b.Session(s.Name()) + "/workspace.yaml")
				b.Must(err)
			}
		}))
		r.report("against reading every workspace.yaml", ratio(times[0], times[1]), "x", 2, against(times[0], times[1]))
	})
}
