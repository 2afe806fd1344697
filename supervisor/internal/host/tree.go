package host

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"ca/internal/fleet"
	"ca/internal/proc"
)

// tree is what the host knows of the Copilots in its process group. It reads
// the process table only when the log or an exit says that they have changed.
type tree struct {
	live *fleet.Copilot
	// above are the live one's wrappers, and loader is the one that it asks
	// for a restart.
	above  []proc.ID
	loader int
	// fallback is the session by locks or argv, for a Copilot that logs none.
	fallback fleet.Shown
	// pending is true while superseded Copilots wait to be reaped.
	pending bool
	// dying is true while only the wrappers of a dead Copilot are left.
	dying    bool
	rootGone bool
	// status is how the outermost process ended, or nil if it was not the
	// host's child.
	status *syscall.WaitStatus
}

// wrapperLimit is how long wrappers may outlive their Copilot.
const wrapperLimit = 15 * time.Second

// reapChildren collects dead children, which for a subreaper include strays,
// and reports whether one was a Copilot.
func (w *watch) reapChildren() (lostMember bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if err != nil || pid <= 0 {
			return lostMember
		}
		isRoot := pid == w.root && !w.rootGone
		if isRoot || w.live != nil && pid == w.live.PID || slices.Contains(proc.PIDs(w.above), pid) {
			w.status, w.rootGone, lostMember = &status, w.rootGone || isRoot, true
		}
	}
}

// impatient skips the search of every session for locks while a Copilot may
// simply not have logged its session yet.
type impatient struct{ fleet.Probe }

func (i impatient) LockedBy(p proc.Process) []string {
	if time.Since(p.Started) < 5*time.Second {
		return nil
	}
	return i.Probe.LockedBy(p)
}

func (h *host) finder() (fleet.Finder, error) {
	table, err := proc.Read()
	return fleet.Finder{Table: table, Probe: impatient{fleet.NewProbe(h.home)}, Aliases: []string{filepath.Base(h.Bin)}}, err
}

// group returns the other members of the host's process group.
func group(table *proc.Table) []proc.Process {
	self := os.Getpid()
	return slices.DeleteFunc(slices.Clone(table.All()), func(p proc.Process) bool { return p.Group != self || p.PID == self })
}

// own returns the stack that this run started, or nil.
func (w *watch) own(finder fleet.Finder) *fleet.Stack {
	for _, s := range finder.Stacks(group(finder.Table)) {
		if !s.Nested && s.Members[0].Interactive() {
			return &s
		}
	}
	return nil
}

// scan finds the live Copilot, and reports whether the run goes on.
func (w *watch) scan() bool {
	finder, err := w.finder()
	if err != nil {
		return true
	}
	s := w.own(finder)
	if s == nil {
		w.dying = w.live != nil
		w.reapChildren()
		return !w.rootGone
	}
	finder.Read(s)
	inner := *s.Inner()
	// A wrapper is innermost for a moment as it starts or replaces its child,
	// and as it exits after it.
	if w.dying = slices.Contains(w.above, inner.ID); w.dying {
		// 1.0.63's wrapper can go on to become a Copilot itself, on a stale id.
		if inner.Script && inner.Foreground.Session != "" || time.Since(w.unsettled) > wrapperLimit && w.up {
			_ = w.signaller("it outlived the Copilot that it wrapped").Reap(s.IDs()...)
		}
		return true
	}
	w.status, w.above, w.fallback = nil, s.Above(), s.Shown
	w.adopt(inner)
	// The fresh Copilot that answers a restart request is a restarted child
	// too, and its loader is not needed.
	w.pending = len(s.Superseded()) > 0 || w.cause == "restart" && len(w.above) > 0
	if w.pending && s.Shown.Settled() && s.Shown.Confirmed {
		w.reap(s, finder.Table)
	}
	return true
}

func (w *watch) reap(s *fleet.Stack, table *proc.Table) {
	signaller := w.signaller(fmt.Sprintf("superseded by pid %d: %s", s.Inner().PID, s.Shown.Evidence))
	_, servers := s.Servers(table)
	_ = signaller.Reap(s.Above()...)
	_ = signaller.End(ServerGrace, servers, nil)
	w.reapChildren()
	w.status, w.above, w.pending = nil, nil, false
	debug.FreeOSMemory()
}
