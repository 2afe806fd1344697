package fleet

import (
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program/copilot"
)

// Probe answers questions about processes and Copilot's files. The decisions
// about what is whose ask nothing else, so they can be tested on made-up trees.
type Probe interface {
	Argv(pid int) []string
	Environ(pid int) environ.List
	// Ours reports whether a process with that environment is this user's and
	// uses this fleet's $COPILOT_HOME.
	Ours(pid int, env environ.List) bool
	Log(c *Copilot) (string, copilot.Foreground)
	HasSession(id string) bool
	// Throwaway reports whether the session that c last registered is only
	// the one that a restarted Copilot opens on its way to the real one.
	Throwaway(c *Copilot) bool
	// LockedBy returns the sessions on which a process holds a lock.
	LockedBy(p proc.Process) []string
}

// system is the Probe of the real machine, for one observation.
type system struct {
	home     copilot.Home
	logs     *copilot.Logs
	sessions func() ([]string, error)
}

// NewProbe returns a probe that may cache folder listings, so it is good for
// one look only.
func NewProbe(home copilot.Home) Probe {
	return system{home, &copilot.Logs{Home: home}, sync.OnceValues(home.List)}
}

func (system) Argv(pid int) []string        { return proc.Argv(pid) }
func (system) Environ(pid int) environ.List { return proc.Environ(pid) }
func (s system) HasSession(id string) bool  { return s.home.Has(id) }

func (s system) Ours(pid int, env environ.List) bool {
	if !proc.Mine(pid) {
		return false
	}
	// For an instant, a process that starts or exits has no environment.
	for try := 0; env == nil && try < 5; try++ {
		time.Sleep(2 * time.Millisecond)
		if env = proc.Environ(pid); env == nil && proc.Argv(pid) == nil {
			return false
		}
	}
	home := string(copilot.HomeOf(env))
	// An unreadable environment or a relative home leaves only the user to go by.
	return env == nil || !filepath.IsAbs(home) || files.Same(home, string(s.home))
}

func (s system) Log(c *Copilot) (string, copilot.Foreground) {
	path := c.Log
	if path == "" {
		path = s.logs.Find(c.Process, c.Command)
	}
	return path, copilot.ReadForeground(path)
}

// Throwaway cannot go by the folder, which such a session has for a moment.
func (s system) Throwaway(c *Copilot) bool {
	target, shown := c.Command.Session(), c.Foreground.Session
	return target != "" && shown != target && time.Since(c.Started) < 10*time.Minute && s.home.EventsSize(shown) == 0 &&
		copilot.OriginOf(proc.Environ(c.PID)).Restarted && !slices.Contains(copilot.Registered(c.Log), target)
}

func (s system) LockedBy(p proc.Process) []string {
	all, _ := s.sessions()
	return s.home.LockedBy(p.PID, p.Started, all)
}
