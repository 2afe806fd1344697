package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/state"
)

// Spec is what a launch tells a new host. The two may be different versions of
// ca, if it was upgraded in between, so a field never changes its meaning.
type Spec struct {
	// Dir is the workspace, and Cwd is the folder to start in, if that is another.
	Agent, Dir, Cwd, Bin string
	// Session is the one to start on, and Why is the reason for that. It is "" if
	// the program is to choose a new one.
	Session, Why string
	Cause        Cause
	// Prompt is submitted after the first start.
	Prompt string
	// Recipe is that of the first start. Fallback, unless nil, is tried if that fails.
	Recipe   recipe.Recipe
	Fallback *recipe.Recipe `json:"FallbackRecipe"`
	Env      Env
	// Asleep makes the host wait to be woken before it starts anything.
	Asleep bool
	// SleepsOnFailure makes a first start that fails end as a failed wake does.
	SleepsOnFailure bool
	// OldShell, if set, is what an earlier host became after /exit. Its pane is
	// closed once nobody is using it.
	OldShell proc.ID
	// Locators lead to the settings that the launch had, and Config is their file.
	Locators []string
	Config   string
	// Home is the Program's data folder.
	Program            program.Kind
	Home               string `json:"CopilotHome"`
	StateDir           string
	Self, Tmux, Socket string
}

// Env is an environment that survives JSON even if it is not UTF-8.
type Env []byte

// NewEnv packs an environment.
func NewEnv(list environ.List) Env { return Env(strings.Join(list, "\x00")) }

func (e Env) list() environ.List { return strings.Split(string(e), "\x00") }

// Offer is the named pipe that a new host waits at for its Spec. It is a pipe
// because an environment holds secrets: tmux would show it on a command line, and
// a file would keep it. If the launch dies first, the host reads nothing and exits.
type Offer struct {
	Path string
	pipe *os.File
}

// NewOffer makes an agent's pipe. Launches of one agent hold its lock, so the
// name is free.
func NewOffer(dir state.Dir, agent string) (Offer, error) {
	o := Offer{Path: filepath.Join(dir.RunDir(), agent+".pipe")}
	err := os.MkdirAll(dir.RunDir(), 0o700)
	if err == nil {
		err = files.Remove(o.Path)
	}
	if err == nil {
		err = unix.Mkfifo(o.Path, 0o600)
	}
	if err == nil {
		// Opening both ends does not wait for the host.
		o.pipe, err = os.OpenFile(o.Path, os.O_RDWR, 0)
	}
	if err != nil {
		return Offer{}, fmt.Errorf("cannot make the pipe %s: %w; check its folder's space and permissions", o.Path, err)
	}
	return o, nil
}

// Hand lets the host go ahead.
func (o Offer) Hand(spec Spec) { go func() { _ = json.NewEncoder(o.pipe).Encode(spec) }() }

// HandForGood is Hand for a host that is about to replace another, which has the only
// other copy of the environment. A keeper holds the pipe open for a while if the launch
// dies, so that the new host still gets its spec. release ends the keeper.
func (o Offer) HandForGood(spec Spec) (release func(), _ error) {
	keeper := exec.Command("/bin/sh", "-c", "read -r _ || exec sleep 10")
	keeper.Dir, keeper.ExtraFiles, keeper.SysProcAttr = "/", []*os.File{o.pipe}, &syscall.SysProcAttr{Setsid: true}
	tether, err := keeper.StdinPipe()
	if err == nil {
		err = keeper.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep the pipe %s open: %w", o.Path, err)
	}
	o.Hand(spec)
	return func() {
		_, _ = io.WriteString(tether, "\n")
		_ = keeper.Wait()
	}, nil
}

// Withdraw removes the pipe. A host that is still waiting exits.
func (o Offer) Withdraw() {
	_ = os.Remove(o.Path)
	// Close waits for the write where the pipe cannot be polled.
	go o.pipe.Close()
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
	if err == nil && spec.Recipe.Launch == nil {
		return spec, errors.New("the launch is that of an older ca, and gives no recipe; run the command again")
	}
	if err != nil {
		return spec, fmt.Errorf("no launch is waiting for this host (%w); start the agent with `ca <agent>`", err)
	}
	return spec, nil
}
