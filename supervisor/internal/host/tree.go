package host

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"ca/internal/environ"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// tree is what the host knows of the program's processes in its group. It reads
// the process table only when a log or an exit says that they have changed.
type tree struct {
	// stack is nil until the program has been found. liveEnv is its innermost's.
	stack   *fleet.Stack
	liveEnv environ.List
	// toReap is true while superseded processes wait to be killed.
	toReap bool
	// dying is true while only the wrappers of a dead process are left.
	dying    bool
	rootGone bool
	// status is how the outermost process ended, or nil if it was not the
	// host's child.
	status *syscall.WaitStatus
}

// wrapperLimit is how long wrappers may outlive what they wrapped.
const wrapperLimit = 15 * time.Second

// reapChildren collects dead children, which for a subreaper include strays,
// and reports whether one was the program's.
func (r *run) reapChildren() (lostMember bool) {
	reapEach(func(pid int, status syscall.WaitStatus) {
		isRoot := pid == r.root && !r.rootGone
		if isRoot || r.stack != nil && slices.Contains(proc.PIDs(r.stack.IDs()), pid) {
			r.status, r.rootGone, lostMember = &status, r.rootGone || isRoot, true
		}
	})
	return lostMember
}

func reapEach(visit func(pid int, status syscall.WaitStatus)) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if err != nil || pid <= 0 {
			return
		}
		visit(pid, status)
	}
}

// followProcesses scans if there is reason to, and reports whether the run goes on.
func (r *run) followProcesses(lostMember bool, now time.Time) bool {
	alive := r.stack != nil && r.stack.Inner().Alive()
	if alive && !lostMember && !r.toReap && r.stack.Shown.Rank >= program.ByMemory && !r.stack.Closed {
		r.unsettled = time.Time{}
		return true
	}
	if r.unsettled.IsZero() {
		r.unsettled, r.nextScan = now, time.Time{}
	}
	justDied := r.stack != nil && !alive && !r.dying
	if now.Before(r.nextScan) && !justDied {
		return true
	}
	r.nextScan = now.Add(pace(r.unsettled) - quickInterval/2)
	return r.scan(now)
}

// group returns the other members of the host's process group.
func group(table *proc.Table) []proc.Process {
	self := os.Getpid()
	return slices.DeleteFunc(slices.Clone(table.All()), func(p proc.Process) bool { return p.Group != self || p.PID == self })
}

// find returns the instance that this run started, or nil. If its live process is
// the one being watched, the stack goes on from there.
func (r *run) find(table *proc.Table) *fleet.Stack {
	finder := r.home.Finder(table, proc.Local)
	for _, in := range finder.Instances(group(table), filepath.Base(r.Bin)) {
		if in.Nested || !in.Interactive {
			continue
		}
		trace, view := program.Trace{Hosted: true}, state.View{}
		if r.stack != nil && r.stack.Inner().ID == in.Inner().ID {
			view = r.stack.View()
			trace.Log = view.Log
		}
		s := fleet.NewStack(r.home, finder, table, in, trace, view)
		s.Pane.ID = r.pane
		if r.stack != nil {
			s.Pane.Title = r.stack.Pane.Title
		}
		return s
	}
	return nil
}

// scan finds the live process, and reports whether the run goes on.
func (r *run) scan(now time.Time) bool {
	table, err := proc.Read()
	if r.swallow("reading the process table", err); err != nil {
		return true
	}
	s := r.find(table)
	if s == nil {
		r.dying = r.stack != nil
		r.reapChildren()
		return !r.rootGone
	}
	// A wrapper is innermost for a moment as it starts or replaces its child,
	// and as it exits after it.
	r.dying = r.stack != nil && slices.Contains(r.stack.Above(), s.Inner().ID)
	if r.dying {
		r.watchWrappers(s, now)
		return true
	}
	r.adopt(s, now)
	// The process that answers a request for a restart needs no loader either.
	r.toReap = len(s.Superseded()) > 0 || r.askedForRestart && len(s.Members) > 1
	if r.toReap && s.Shown.Settled() && s.Shown.Rank > program.ByArgv {
		r.reap(table)
	}
	return true
}

// watchWrappers ends wrappers that outlive their child. One can even go on to
// become the program itself, on a stale session.
func (r *run) watchWrappers(s *fleet.Stack, now time.Time) {
	s.Poll(now)
	tookOver := s.Inner().Script && s.Shown.Rank == program.ByOwnWord
	if tookOver || r.up && now.Sub(r.unsettled) > wrapperLimit {
		r.swallow("ending wrappers", r.ender("it outlived the process that it wrapped").Reap(s.IDs()...))
	}
}

// adopt makes s the stack that the host follows.
func (r *run) adopt(s *fleet.Stack, now time.Time) {
	if r.stack == nil || r.stack.Inner().ID != s.Inner().ID {
		r.liveEnv, r.stashes, r.boxSince, r.screenStale = proc.Environ(s.Inner().PID), stashes{}, now, true
	}
	r.stack, r.status = s, nil
	r.poll(now)
}

func (r *run) reap(table *proc.Table) {
	s := r.stack
	evidence := fmt.Sprintf("superseded by pid %d: %s", s.Inner().PID, s.Shown.Evidence)
	r.swallow("ending superseded processes", r.ender(evidence).Superseded(s.Instance, table))
	r.reapChildren()
	s.Members = s.Members[len(s.Members)-1:]
	r.status, r.toReap = nil, false
	debug.FreeOSMemory()
}
