package fleet

import (
	"ca/internal/proc"
	"ca/tmux"
)

// Snapshot is the fleet at one moment.
type Snapshot struct {
	Agents []*Agent
	Table  *proc.Table
	Panes  []tmux.Pane
	// TmuxErr is why tmux gave no answer. It is then every agent's ObserveErr.
	TmuxErr error
	// Lost is nil unless the fleet's tmux server has lost its socket. Unless a
	// second server has answered in its place, it is also TmuxErr.
	Lost *LostServer
	// ListErr is why some agents may be missing.
	ListErr error
	// Outside and Leftovers are filled in for Scope.Everyone.
	Outside   []Outsider
	Leftovers []Leftover
}

// Memory returns the resident bytes of every agent's host and programs, by pid.
func (s *Snapshot) Memory() Memory {
	var all []proc.Process
	for _, a := range s.Agents {
		if a.Hosted() {
			all = append(all, *a.Host)
		}
		for _, stack := range a.Stacks {
			for _, m := range stack.Members {
				all = append(all, m.Process)
			}
		}
	}
	return proc.Memory(all)
}

// Memory is resident bytes by pid.
type Memory map[int]uint64

// Of sums a stack, which may be nil.
func (m Memory) Of(s *Stack) (total uint64) {
	if s != nil {
		for _, member := range s.Members {
			total += m[member.PID]
		}
	}
	return total
}
