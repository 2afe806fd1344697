package chaos

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"ca/internal/proc"
)

// resident is a process that has or had a terminal, and works in some run's folder.
type resident struct {
	proc.Process
	dir  string
	argv []string
}

// census is shared by the runs, since each reading visits every process.
var census struct {
	sync.Mutex
	at        time.Time
	residents []resident
}

// residents returns a reading that began after a time.
func residents(after time.Time) []resident {
	census.Lock()
	defer census.Unlock()
	if census.at.After(after) {
		return census.residents
	}
	census.at = time.Now()
	table, err := proc.Read()
	if err != nil {
		panic(err)
	}
	var found []resident
	for _, p := range table.All() {
		isKnown := func(r resident) bool { return r.ID == p.ID }
		// Between fork and exec, a process has its parent's argv.
		if p.Forked || p.TTY == 0 && !slices.ContainsFunc(census.residents, isKnown) {
			continue
		}
		if dir := proc.Cwds([]int{p.PID})[p.PID]; strings.Contains(dir, "/home/work/") {
			if argv := proc.Argv(p.PID); len(argv) > 0 {
				found = append(found, resident{p, dir, argv})
			}
		}
	}
	census.residents = found
	return found
}

func (a *agent) among(all []resident, wanted func(resident) bool) (found []resident) {
	for _, r := range all {
		if strings.HasPrefix(r.dir, a.root+"/") && wanted(r) {
			found = append(found, r)
		}
	}
	return found
}

func (w *world) hosts(a *agent) []resident {
	return a.among(residents(time.Now()), func(r resident) bool { return slices.Contains(r.argv, "__host") })
}

// live returns an agent's programs that have none below them.
func (w *world) live(a *agent) []resident { return w.liveAmong(a, residents(time.Now())) }

func (w *world) liveAmong(a *agent, all []resident) []resident {
	programs := a.among(all, func(r resident) bool {
		return filepath.Base(r.argv[0]) == w.Program.Kind && !slices.Contains(r.argv, "--version")
	})
	return slices.DeleteFunc(slices.Clone(programs), func(r resident) bool {
		return slices.ContainsFunc(programs, func(child resident) bool { return child.Parent == r.PID })
	})
}
