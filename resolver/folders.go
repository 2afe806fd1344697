package resolver

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/copilot"
)

// sessionsIn returns the sessions that are recorded in any of the folders,
// however those are spelled. It keeps no cache to go stale.
func (s Store) sessionsIn(dirs []string) (map[string]program.Info, error) {
	byEntry, err := s.byCwdEntry()
	if err != nil {
		return nil, err
	}
	entries := slices.Collect(maps.Keys(byEntry))
	// Another session's folder may be on a drive that no longer answers.
	matches := files.Each(entries, 2*files.Patience, func(entry string) bool {
		info, _ := copilot.ParseInfo([]byte(entry))
		return filepath.IsAbs(info.Cwd) && (slices.Contains(dirs, filepath.Clean(info.Cwd)) || slices.ContainsFunc(dirs, func(dir string) bool { return files.Same(dir, info.Cwd) }))
	}, func(string) bool { return false })
	found := map[string]program.Info{}
	for i, entry := range entries {
		if !matches[i] {
			continue
		}
		for _, id := range byEntry[entry] {
			if info, err := s.home().Info(id); err == nil {
				found[id] = info
			}
		}
	}
	return found, nil
}

// livesElsewhere reports whether a session is known to be recorded in a folder
// that is not the agent's. One whose record is damaged may well be its own.
func (s Store) livesElsewhere(session string, a Agent) bool {
	info, err := s.home().Info(session)
	return err == nil && info.Cwd != "" && !slices.ContainsFunc(a.folders(), func(dir string) bool { return !files.Differ(dir, info.Cwd) })
}

// byCwdEntry groups all sessions by the text that records their folder. Parsing
// a file costs far more than reading it, so each such text is parsed only once.
func (s Store) byCwdEntry() (map[string][]string, error) {
	ids, err := s.home().List()
	if err != nil {
		return nil, fmt.Errorf("cannot list Copilot's sessions: %w", err)
	}
	var mu sync.Mutex
	var wg sync.WaitGroup
	groups := map[string][]string{}
	for part := range slices.Chunk(ids, len(ids)/runtime.GOMAXPROCS(0)+1) {
		wg.Go(func() {
			for _, id := range part {
				data, _ := s.home().InfoFile(id)
				entry := string(copilot.CwdEntry(data))
				mu.Lock()
				groups[entry] = append(groups[entry], id)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	return groups, nil
}
