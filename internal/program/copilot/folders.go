package copilot

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"ca/internal/files"
	"ca/internal/program"
)

// InFolders implements program.Sessions. It keeps no cache to go stale.
func (h Home) InFolders(dirs []string) (map[string]program.Info, error) {
	byEntry, err := h.byCwdEntry()
	if err != nil {
		return nil, err
	}
	entries, folders := slices.Collect(maps.Keys(byEntry)), files.NewFolders(dirs)
	// Another session's folder may be on a drive that no longer answers.
	matches := files.Each(entries, 2*files.Patience, func(entry string) string {
		info, _ := ParseInfo([]byte(entry))
		return folders.Find(info.Cwd)
	}, func(string) string { return "" })
	found := map[string]program.Info{}
	for i, entry := range entries {
		if matches[i] == "" {
			continue
		}
		for _, id := range byEntry[entry] {
			if info, err := h.Info(id); err == nil {
				info.Folder = matches[i]
				found[id] = info
			}
		}
	}
	return found, nil
}

// byCwdEntry groups all sessions by the text that records their folder. Parsing
// a file costs far more than reading it, so each such text is parsed only once.
func (h Home) byCwdEntry() (map[string][]string, error) {
	ids, err := h.List()
	if err != nil {
		return nil, fmt.Errorf("cannot list Copilot's sessions: %w", err)
	}
	var mu sync.Mutex
	var wg sync.WaitGroup
	groups := map[string][]string{}
	for part := range slices.Chunk(ids, len(ids)/runtime.GOMAXPROCS(0)+1) {
		wg.Go(func() {
			for _, id := range part {
				data, _ := h.InfoFile(id)
				entry := string(CwdEntry(data))
				mu.Lock()
				groups[entry] = append(groups[entry], id)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	return groups, nil
}
