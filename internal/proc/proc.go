// Package proc reads the process table and signals processes safely.
package proc

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"

	"ca/internal/environ"
)

// ID names one process for good: pids are reused, but not with the same
// start time within one boot.
type ID struct {
	PID int `json:"pid"`
	// Start is in the kernel's own units, and does not move with the clock.
	Start uint64 `json:"start"`
}

// Process is one row of the table.
type Process struct {
	ID
	Parent  int
	Group   int
	Session int
	// TTY is the controlling terminal's device, or 0 for none.
	TTY uint64
	// TTYGroup is the process group in that terminal's foreground.
	TTYGroup int
	Stopped  bool
	// Runnable is true while its main thread runs or waits for a processor. macOS does not tell.
	Runnable bool
	// Forked is true between fork and exec, while it has its parent's argv.
	Forked  bool
	Started time.Time

	rss  uint64
	dead bool // a zombie or a kernel thread
}

// Foreground reports whether keys typed at its terminal reach the process.
func (p Process) Foreground() bool { return p.TTY != 0 && p.Group == p.TTYGroup && !p.Stopped }

// Table is the live processes at one moment. It holds no zombies, so nothing
// that is decided from it can count or signal one.
type Table struct {
	list     []Process
	byPID    map[int]int
	children map[int][]int
}

// NewTable indexes processes.
func NewTable(list []Process) *Table {
	list = slices.DeleteFunc(list, func(p Process) bool { return p.dead || p.PID == 0 })
	t := &Table{list, make(map[int]int, len(list)), make(map[int][]int, len(list))}
	for i, p := range list {
		t.byPID[p.PID] = i
		t.children[p.Parent] = append(t.children[p.Parent], i)
	}
	return t
}

// Read takes a snapshot of the process table.
func Read() (*Table, error) {
	list, err := readAll()
	if err != nil {
		return nil, err
	}
	return NewTable(list), nil
}

// All returns every process. The caller must not change the slice.
func (t *Table) All() []Process { return t.list }

// Get looks a process up by pid.
func (t *Table) Get(pid int) (Process, bool) {
	i, ok := t.byPID[pid]
	if !ok {
		return Process{}, false
	}
	return t.list[i], true
}

// Has reports whether that very process is in the table.
func (t *Table) Has(id ID) bool {
	p, ok := t.Get(id.PID)
	return ok && p.ID == id
}

// Descendants returns everything below pid, parents before their children.
func (t *Table) Descendants(pid int) []Process {
	var found []Process
	add := func(parent int) {
		for _, i := range t.children[parent] {
			// A table read while pids are being reused can hold a cycle.
			if t.list[i].PID != pid {
				found = append(found, t.list[i])
			}
		}
	}
	add(pid)
	for i := 0; i < len(found); i++ {
		add(found[i].PID)
	}
	return found
}

// Children returns the processes directly below pid.
func (t *Table) Children(pid int) []Process {
	var found []Process
	for _, i := range t.children[pid] {
		found = append(found, t.list[i])
	}
	return found
}

// Ancestors returns the processes above p, nearest first.
func (t *Table) Ancestors(p Process) []Process {
	var found []Process
	for len(found) < len(t.list) {
		parent, ok := t.Get(p.Parent)
		if !ok || parent.PID == p.PID {
			break
		}
		found, p = append(found, parent), parent
	}
	return found
}

// Lookup reads one live process without reading the table.
func Lookup(pid int) (Process, bool) {
	p, err := readOne(pid)
	return p, err == nil && !p.dead
}

// CPUTime returns the processor time that a process has used, or 0.
func CPUTime(pid int) time.Duration {
	times, err := (&process.Process{Pid: int32(pid)}).Times()
	if err != nil {
		return 0
	}
	return time.Duration((times.User + times.System) * float64(time.Second))
}

// IDs returns the identities of processes.
func IDs(list []Process) []ID {
	ids := make([]ID, len(list))
	for i, p := range list {
		ids[i] = p.ID
	}
	return ids
}

// PIDs returns the pids of ids, and never nil.
func PIDs(ids []ID) []int {
	pids := make([]int, len(ids))
	for i, id := range ids {
		pids[i] = id.PID
	}
	return pids
}

// System answers questions about single processes. Code that decides what is
// whose asks through it, so that it can be tested on a made-up machine.
type System interface {
	Argv(pid int) []string
	Environ(pid int) environ.List
	Mine(pid int) bool
	// Cwd returns a process's working folder, or "".
	Cwd(pid int) string
	OpenFiles(pid int) []string
}

// Local is the System of this machine.
var Local System = local{}

type local struct{}

func (local) Argv(pid int) []string        { return Argv(pid) }
func (local) Environ(pid int) environ.List { return Environ(pid) }
func (local) Mine(pid int) bool            { return Mine(pid) }
func (local) Cwd(pid int) string           { return Cwds([]int{pid})[pid] }
func (local) OpenFiles(pid int) []string   { return OpenFiles(pid) }

// IsShell reports whether argv is an interactive shell's.
func IsShell(argv []string) bool {
	if len(argv) == 0 {
		return false
	}
	for _, arg := range argv[1:] {
		if !strings.HasPrefix(arg, "-") || !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c") {
			return false
		}
	}
	switch strings.TrimPrefix(filepath.Base(argv[0]), "-") {
	case "sh", "bash", "zsh", "dash", "fish", "ksh", "tcsh", "csh", "nu":
		return true
	}
	return false
}

// HasUnreadInput reports whether a terminal holds keys that nothing has read yet.
// While it takes input by the line, only whole lines count.
func HasUnreadInput(tty string) bool {
	fd, err := unix.Open(tty, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	return HasInput(fd)
}

// HasInput is HasUnreadInput for a terminal that is open.
func HasInput(fd int) bool {
	count, err := unix.IoctlGetInt(fd, countInput)
	return err == nil && count > 0
}
