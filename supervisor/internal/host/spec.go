package host

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/state"
)

// Spec is what a launch tells a new host. The two may be different versions of
// ca, if it was upgraded in between, so fields are only ever added.
type Spec struct {
	// Dir is the workspace, and Cwd is the folder to start in, if that is another.
	Agent, Dir, Cwd, Bin string
	// Session is the one to start on, and Why is the reason for that.
	Session, Why string
	Cause        Cause
	// Prompt is submitted after the first start.
	Prompt string
	// Flags are Chosen's, merged. Fallback, unless nil, are tried if they fail.
	Flags    []string
	Chosen   *state.Flags
	Fallback *[]string
	Env      Env
	// OldShell, if set, is what an earlier host became after /exit. Its pane is
	// closed once nobody is using it.
	OldShell proc.ID
	// Locators lead a hook to the settings that the launch had.
	Locators              []string
	CopilotHome, StateDir string
	Self, Tmux, Socket    string
}

// Env is an environment that survives JSON even if it is not UTF-8.
type Env []byte

// NewEnv packs an environment.
func NewEnv(list environ.List) Env { return Env(strings.Join(list, "\x00")) }

func (e Env) list() environ.List { return strings.Split(string(e), "\x00") }

// Offer makes the spec readable once at the path returned. It goes through a
// named pipe because an environment holds secrets: tmux would show it on a
// command line, and a file would keep it. If the launch dies first, the host
// reads nothing and exits.
func Offer(spec Spec) (path string, withdraw func(), err error) {
	dir := state.Dir(spec.StateDir).RunDir()
	// Launches of one agent hold its lock, so the name is free.
	path = filepath.Join(dir, spec.Agent+".pipe")
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = files.Remove(path)
	}
	if err == nil {
		err = unix.Mkfifo(path, 0o600)
	}
	var pipe *os.File
	if err == nil {
		// Opening both ends does not wait for the host.
		pipe, err = os.OpenFile(path, os.O_RDWR, 0)
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot make the pipe %s: %w; check its folder's space and permissions", path, err)
	}
	go func() { _ = json.NewEncoder(pipe).Encode(spec) }()
	return path, func() {
		_ = os.Remove(path)
		// Close waits for the write where the pipe cannot be polled.
		go pipe.Close()
	}, nil
}

func receive(path string) (Spec, error) {
	var spec Spec
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, false)
	}
	if err == nil {
		pipe := os.NewFile(uintptr(fd), path)
		defer pipe.Close()
		err = json.NewDecoder(pipe).Decode(&spec)
	}
	if err != nil {
		return spec, fmt.Errorf("no launch is waiting for this host (%w); start the agent with `ca <agent>`", err)
	}
	return spec, nil
}
