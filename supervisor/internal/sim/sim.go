// Package sim is a machine for testing features in-process, on virtual time. ca's own files and locks
// are real, in a scratch home. tmux, the hosts and the programs are made up. It is not linked into ca.
package sim

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/poll"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/launch"
)

// World is one machine.
type World struct {
	*testing.T
	Home string
	// Confirm, if set, answers the questions of later commands.
	Confirm func(question string) bool

	background sync.WaitGroup

	mu    sync.Mutex
	panes map[string]*Pane
	// log has a line for each start and each end, as "start a".
	log []string
}

// Run runs a test in a new world. Time passes only while every goroutine waits.
func Run(t *testing.T, test func(*World)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &World{T: t, Home: t.TempDir(), panes: map[string]*Pane{}}
		w.Must(os.Mkdir(w.Home+"/bin", 0o700))
		// Every program passes for one that does not tell its version.
		exe, err := exec.LookPath("true")
		w.Must(errors.Join(err, os.Symlink(exe, w.Home+"/bin/copilot")))
		defer w.background.Wait()
		test(w)
	})
}

// Each runs a test in a new world for each row of a table.
func Each[Row any](t *testing.T, table map[string]Row, test func(*World, Row)) {
	for name, row := range table {
		t.Run(name, func(t *testing.T) { Run(t, func(w *World) { test(w, row) }) })
	}
}

// Command is what one run of ca hands to a feature.
type Command struct {
	*core.Core
	Gate     *gate.Gate
	Launcher *launch.Launcher
}

// Command begins one.
func (w *World) Command() Command {
	cfg, err := configs.Load(w.env())
	w.Must(err)
	f := fleet.New(cfg)
	f.Tmux.Bin = ""
	c, err := core.New(f, sight{w, f}, poll.System, api.User{Confirm: w.Confirm})
	w.Must(err)
	g := gate.New(c, w.end)
	return Command{c, g, launch.New(c, g, hosts{w, c})}
}

func (w *World) env() []string {
	return []string{"HOME=" + w.Home, "PATH=" + w.Home + "/bin", "CA_TMUX_SOCKET=" + w.Home + "/tmux", "CA_WORKSPACE_BASE=" + w.Home}
}

// Up starts agents, and leaves that out of what has Happened.
func (w *World) Up(agents ...string) {
	w.Helper()
	outcomes, err := w.Command().Launcher.Up(w.Context(), agents, api.Launch{}, func(api.Outcome) {})
	for _, o := range outcomes {
		err = errors.Join(err, o.Err)
	}
	w.Must(err)
	w.Happened()
}

// Stop ends an agent as `ca stop --force` does.
func (w *World) Stop(name string) {
	w.Edit(name, func(r *state.Record) { r.Running = false })
	w.Die(name, state.Stopped)
}

// Edit changes an agent's record.
func (w *World) Edit(name string, change func(*state.Record)) {
	dir := w.Command().State
	r, err := dir.Record(name)
	change(&r)
	w.Must(errors.Join(err, dir.SaveRecord(r)))
}

// Agent returns an agent as it is now.
func (w *World) Agent(name string) *fleet.Agent {
	a, err := w.Command().Glance(w.Context(), name)
	w.Must(err)
	return a
}

// After does something later, while the test goes on. That is never in the very instant of a command's
// look, which could then see half of it.
func (w *World) After(d time.Duration, do func()) {
	w.background.Go(func() {
		time.Sleep(d + 7*time.Nanosecond)
		do()
	})
}

// Happened returns the starts and ends since it was last called, in order.
func (w *World) Happened() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	log := w.log
	w.log = nil
	return strings.Join(log, ", ")
}

// Must fails the test on an error.
func (w *World) Must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// Expect checks what has Happened.
func (w *World) Expect(happened string) {
	w.Helper()
	if got := w.Happened(); got != happened {
		w.Errorf("%q happened, want %q", got, happened)
	}
}

// Fails checks an error's exit code, and that it has the text.
func (w *World) Fails(err error, code api.Code, text string) {
	w.Helper()
	if api.CodeOf(err) != code || !strings.Contains(fmt.Sprint(err), text) {
		w.Errorf("got exit %d (%v), want %d with %q", api.CodeOf(err), err, code, text)
	}
}

// Takes checks that what the test does until the returned function is called takes a length of time,
// or up to two seconds more.
func (w *World) Takes(want time.Duration) func() {
	began := time.Now()
	return func() {
		w.Helper()
		if took := time.Since(began); took < want || took > want+2*time.Second {
			w.Errorf("it took %s, want %s", took, want)
		}
	}
}
