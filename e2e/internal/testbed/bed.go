// Package testbed runs the ca binary in real tmux, with a scratch HOME and a
// private tmux server, for the end-to-end tests, the chaos run and the benchmark.
package testbed

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"ca/e2e/internal/model"
	"ca/internal/environ"
	"ca/internal/proc"
)

// T is the part of testing.T that a bed needs.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Bed is one scratch machine.
type Bed struct {
	T       T
	Program Program
	Model   *model.Server
	// Root holds everything, and Home is inside it.
	Root, Home, Socket string
	// Env is the environment of every command.
	Env environ.List

	modelURL string
}

// New makes a bed that has one program, and that ends its processes and removes itself afterwards.
func New(t T, tools Tools, program Program) *Bed {
	t.Helper()
	// A socket's path may have only about 100 bytes.
	root, err := os.MkdirTemp("/tmp", "ca-")
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	b := &Bed{T: t, Program: program, Model: &model.Server{}, Root: root, Home: root + "/home", Socket: fmt.Sprintf("%s/tmux-%d/default", root, os.Getuid())}
	b.Must(err)
	server := httptest.NewServer(b.Model)
	t.Cleanup(func() {
		b.close()
		server.CloseClientConnections()
		server.Close()
	})
	for _, dir := range []string{b.Home, root + "/bin", filepath.Dir(b.Socket)} {
		b.Must(os.MkdirAll(dir, 0o700))
	}
	// The real Copilot leaves the race detector no processor time, and the stand-in's tests run
	// the same code with it.
	if program.Real && program.Kind == "copilot" {
		tools.CA = tools.Plain
	}
	b.Must(os.Symlink(tools.CA, root+"/bin/ca"))
	for _, tool := range []string{"tmux", "node"} {
		if path, err := exec.LookPath(tool); err == nil {
			b.Must(os.Symlink(path, root+"/bin/"+tool))
		} else if tool == "tmux" {
			t.Fatalf("tmux is missing; scripts/test installs it")
		}
	}
	b.Env = environ.List{
		"HOME=" + b.Home, "PATH=" + root + "/bin:/usr/bin:/bin", "TMUX_TMPDIR=" + root, "SHELL=/bin/bash", "TERM=xterm-256color", "LANG=C.UTF-8",
		"GORACE=atexit_sleep_ms=0 log_path=" + root + "/race",
	}
	if tools.Coverage != "" {
		b.Env = b.Env.With("GOCOVERDIR=" + tools.Coverage)
	}
	b.modelURL = server.URL
	b.Install(program)
	// A login shell's profile resets PATH.
	b.Write(b.Home+"/.bash_profile", "PS1='shell$ '\nPATH="+b.Env.Get("PATH")+"\n")
	return b
}

func (b *Bed) close() {
	if b.T.Failed() {
		b.T.Logf("%s", b.Dump())
	}
	// A host that is killed writes no counters.
	if b.Env.Get("GOCOVERDIR") != "" {
		var hosts []proc.ID
		for _, p := range b.Find("__host") {
			hosts = append(hosts, p.ID)
			_ = p.Signal(syscall.SIGTERM)
		}
		proc.Wait(hosts, 5*time.Second)
	}
	// A process may start another between the listing and its death.
	for range 50 {
		left := b.Processes()
		if len(left) == 0 {
			break
		}
		for _, p := range left {
			_ = p.Signal(syscall.SIGKILL)
		}
		for _, p := range left {
			proc.Wait([]proc.ID{p.ID}, time.Second)
		}
	}
	races, _ := filepath.Glob(b.Root + "/race.*")
	for _, path := range races {
		b.T.Errorf("ca has a data race:\n%s", b.Read(path))
	}
	_ = os.RemoveAll(b.Root)
}

// Dump describes the processes, the panes and the end of the journal.
func (b *Bed) Dump() string {
	var out strings.Builder
	for _, p := range b.Processes() {
		fmt.Fprintf(&out, "pid %d parent %d group %d tty %d: %.160s\n", p.PID, p.Parent, p.Group, p.TTY, strings.Join(p.Argv, " "))
	}
	panes := b.Run("tmux", "list-panes", "-a", "-F", "#{pane_id}").Out
	for _, pane := range strings.Fields(panes) {
		fmt.Fprintf(&out, "pane %s:\n", pane)
		for line := range strings.Lines(b.Screen(pane)) {
			if strings.Trim(line, " │┃\n") != "" {
				out.WriteString("    " + line)
			}
		}
	}
	journal := b.Read(b.State("journal.jsonl"))
	return out.String() + journal[max(len(journal)-6000, 0):]
}

// Must fails the test on an error.
func (b *Bed) Must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatalf("%v", err)
	}
}

// Patience is how long anything may take on a loaded machine.
const Patience = time.Minute

// Eventually polls until check passes, and otherwise reports its last error.
func (b *Bed) Eventually(check func() error) {
	b.T.Helper()
	for began := time.Now(); ; time.Sleep(min(20*time.Millisecond+time.Since(began)/4, 400*time.Millisecond)) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(began) > Patience {
			b.T.Fatalf("after %s: %v", Patience, err)
		}
	}
}

// Until is Eventually for a condition that has only a name.
func (b *Bed) Until(what string, holds func() bool) {
	b.T.Helper()
	b.Eventually(func() error {
		if !holds() {
			return fmt.Errorf("still waiting until %s", what)
		}
		return nil
	})
}

// Set changes the environment of later commands.
func (b *Bed) Set(entries ...string) { b.Env = b.Env.With(entries...) }

// With returns a view of the bed that has more variables.
func (b *Bed) With(entries ...string) *Bed {
	view := *b
	view.Set(entries...)
	return &view
}
