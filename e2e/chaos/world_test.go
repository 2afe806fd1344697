package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

// world is one run. Only its own goroutine touches the agents and the random source.
type world struct {
	*testbed.Bed
	dialect
	random *rand.Rand
	disk   *disk
	agents []*agent
	ledger *ledger
	// bystanders last for the whole run, and neighbour is mostly nil.
	bystanders []testbed.Process
	neighbour  *neighbour

	mu sync.Mutex
	// history is what was done, and tally counts it by kind.
	history []string
	tally   map[string]int
}

// agent is what the run knows of one agent, from what it did to it.
type agent struct {
	name string
	// root holds all of its folders, which tells its processes from the others'.
	root, workspace string
	// dirs are the folders that it may be working in. A command that was cut short leaves two.
	dirs  []string
	flags []string
	// wandered is the process that was last given a /cwd. A real one does not follow it itself.
	wandered proc.ID
	// granted is true while a process that was given /allow-all may still run.
	allowsAll, granted bool
	// mayHaveDropped is true once the program may have left allow-all and autopilot by itself, which ca then keeps.
	mayHaveDropped bool
	// grantedUntil is when a kill ended that, and restartedAt when it was last sent a /restart.
	grantedUntil, restartedAt time.Time
	// mayBeDrained is true from a drain until the person has resumed it.
	mayBeDrained bool
	// work is what must not be lost, oldest first.
	work []*work
	// unapproved are the files that only a command which nobody approved would make.
	unapproved []string
}

func newWorld(b *testbed.Bed, seed uint64) *world {
	w := &world{Bed: b, dialect: dialects[b.Program.Kind], random: rand.New(rand.NewPCG(seed, 0)), disk: newDisk(b), ledger: newLedger(b), tally: map[string]int{}}
	b.T.Cleanup(w.report)
	w.setUp(seed)
	for i, flags := range w.flags {
		a := &agent{name: string(rune('a' + i)), root: fmt.Sprint(b.Home, "/work/", i), flags: flags, allowsAll: slices.ContainsFunc(flags, allowsAll)}
		a.workspace = a.root + "/one"
		a.dirs = []string{a.workspace}
		for _, dir := range []string{"one/below", "two/below", "outside"} {
			b.Must(os.MkdirAll(a.root+"/"+dir, 0o700))
		}
		w.agents = append(w.agents, a)
		b.CA(slices.Concat([]string{"up", a.name, "--dir", a.workspace, "--"}, flags)...)
	}
	w.startChecker()
	return w
}

func (w *world) run(steps int) {
	for step := 1; step <= steps && !w.T.Failed(); step++ {
		w.note(fmt.Sprint("step ", step))
		w.ledger.begin(step)
		w.step()
		w.check()
		w.count("steps")
	}
	if !w.T.Failed() {
		w.ledger.begin(steps + 1)
		w.recover()
	}
}

// step has a person act on one agent, or not, beside a crowd of commands and accidents.
func (w *world) step() {
	var person func()
	others := w.agents
	if a := pick(w, w.agents); w.random.IntN(2) == 0 {
		var needsAlone bool
		if person, needsAlone = w.choosePerson(a); needsAlone {
			others = slices.DeleteFunc(slices.Clone(others), func(other *agent) bool { return other == a })
		}
	}
	size := 1 + w.random.IntN(3)
	if person != nil {
		size--
	}
	wait := w.startCrowd(size, others)
	if person != nil {
		person()
	}
	wait()
}

// recover shows that ca's own commands get the fleet out of wherever it ended.
func (w *world) recover() {
	for _, a := range w.agents {
		for len(a.work) > 0 {
			w.takeWork(a).finish()
		}
		w.ready(a)
		text := w.ledger.prompt(a, "")
		w.Ask(a.name, text)
		w.ledger.accept(text)
	}
	w.check()
	w.CA("doctor", "--fix")
	w.checkBystanders()
}

func pick[V any](w *world, among []V) V { return among[w.random.IntN(len(among))] }

// option is something that can be drawn, with a weight that is 0 while it cannot.
type option[V any] struct {
	weight int
	value  V
}

func when(possible bool, weight int) int {
	if possible {
		return weight
	}
	return 0
}

func draw[V any](w *world, options []option[V]) V {
	var tickets []V
	for _, o := range options {
		tickets = append(tickets, slices.Repeat([]V{o.value}, o.weight)...)
	}
	return pick(w, tickets)
}

// scaled stretches a time for the real programs, which are slower.
func (w *world) scaled(d time.Duration) time.Duration {
	if w.Program.Real {
		return 8 * d
	}
	return d
}

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(w.scaled(limit))))
}

var particulars = regexp.MustCompile(`/tmp/\S*|\S*\d\S*|\b[abc]{1,2}\b`)

// ca runs a command, and kills it after a time unless that is 0.
func (w *world) ca(killAfter time.Duration, args ...string) testbed.Result {
	job := w.Start("", "ca", args...)
	if killAfter > 0 {
		defer time.AfterFunc(killAfter, func() { _ = job.Cmd.Process.Kill() }).Stop()
	}
	return w.ended(job.Wait(), killAfter > 0)
}

func (w *world) ended(r testbed.Result, mayBeKilled bool) testbed.Result {
	w.note(fmt.Sprintf("%.300s", strings.Join(strings.Fields(r.String()), " ")))
	// A command may name an agent that another has just renamed.
	isBadUsage := r.Code == 2 && !strings.Contains(r.Out+r.Err, "renamed")
	if isBadUsage || r.Code > 5 || r.Code < 0 && !mayBeKilled {
		w.T.Errorf("ca crashed, hung or found its own files bad: %s", r)
	}
	_, cause, _ := strings.Cut(r.Err, "ca: ")
	if cause, _, _ = strings.Cut(cause, "\n"); r.Code != 1 {
		cause = ""
	}
	w.count(fmt.Sprintf("ca %s exited %d %.110s", r.Args[0], r.Code, particulars.ReplaceAllString(cause, "_")))
	return r
}

func (w *world) note(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history = append(w.history, time.Now().Format("15:04:05.000 ")+line)
}

func (w *world) count(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally[what]++
}

// did notes and counts something that was done to an agent.
func (w *world) did(what, agent string) {
	w.note(what + " " + agent)
	w.count(what)
}

func (w *world) report() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.T.Failed() {
		w.T.Logf("the last steps:\n%s", strings.Join(w.history[max(len(w.history)-120, 0):], "\n"))
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(w.tally)) {
		lines = append(lines, fmt.Sprintf("%5d %s", w.tally[key], key))
	}
	w.T.Logf("%s\n%s", w.disk.method(), strings.Join(lines, "\n"))
}
