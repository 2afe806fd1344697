package resolver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/internal/state"
)

// Past is every session that has been an agent's pin, by agent. A session may be listed more than once.
type Past map[string][]state.Past

// ReadPast reads the agents' histories, and the journal, which is all that the first release kept.
// With an error it still returns what it could read.
func ReadPast(dir state.Dir, j journal.Journal) (Past, error) {
	past, entries, renames := Past{}, j.Reader(), j.Renames()
	defer entries.Close()
	entries.Next(func(e journal.Entry) {
		if e.Kind == journal.Pin || e.Kind == journal.Forget {
			agent := renames.AgentOf(e)
			past[agent] = append(past[agent], state.Past{Session: e.Session}, state.Past{Session: e.Previous})
		}
	})
	agents, err := dir.WithHistory()
	for _, agent := range agents {
		history, readErr := dir.History(agent)
		past[agent], err = append(past[agent], history...), errors.Join(err, readErr)
	}
	return past, err
}

// ExcludedFor returns the sessions that ranking must not give an agent, each with the reason: those
// that it has retired, and those that were ever another's.
func (p Past) ExcludedFor(name string) map[string]string {
	excluded := map[string]string{}
	for _, agent := range slices.Sorted(maps.Keys(p)) {
		for _, past := range p[agent] {
			if agent != name {
				excluded[past.Session] = "once " + agent + "'s"
			} else if past.Retired {
				excluded[past.Session] = "retired"
			}
		}
	}
	return excluded
}

// SessionsOf returns each agent's present and past sessions that have been active since a time,
// oldest first. Besides its pins, they are those in its folders that no other agent or app has had,
// as from before ca. The sessions are read once, however many agents there are.
func (s Store) SessionsOf(agents []Agent, past Past, since time.Time) (map[string][]string, error) {
	pinned, pinErr := s.Pinners()
	own, taken, agentIn := map[string][]string{}, map[string]bool{}, map[string]string{}
	take := func(agent, session string) { own[agent], taken[session] = append(own[agent], session), true }
	for agent, sessions := range past {
		for _, p := range sessions {
			take(agent, p.Session)
		}
	}
	// Of the agents that share a folder, the first gets its sessions.
	for _, a := range slices.Backward(agents) {
		for _, session := range a.Present {
			take(a.Name, session)
		}
		for _, folder := range a.folders() {
			agentIn[folder] = a.Name
		}
	}
	infos, err := s.Sessions.InFolders(slices.Collect(maps.Keys(agentIn)))
	for id, info := range infos {
		if info.Client == "" && pinned[id] == nil && !taken[id] {
			take(agentIn[info.Folder], id)
		}
	}
	found := map[string][]string{}
	for _, a := range agents {
		found[a.Name] = s.oldestFirst(own[a.Name], since)
	}
	return found, cmp.Or(err, pinErr)
}

func (s Store) oldestFirst(ids []string, since time.Time) (sorted []string) {
	active := map[string]time.Time{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if !s.Sessions.Has(id) {
			continue
		}
		// A session that cannot be read is kept, so that the reader says so.
		active[id] = s.Sessions.LastActivity(id)
		if active[id].IsZero() || !active[id].Before(since) {
			sorted = append(sorted, id)
		}
	}
	slices.SortStableFunc(sorted, func(x, y string) int { return active[x].Compare(active[y]) })
	return sorted
}

// maxRetiredSize has room for about 28,000 ids.
const maxRetiredSize = 1 << 20

// readRetired reads the list that the shell launcher keeps in a workspace. ca never writes it.
func readRetired(workspace string) (ids []string, _ error) {
	path := filepath.Join(workspace, ".ca-retired-sessions")
	data, err := files.Within(files.Patience, func() ([]byte, error) { return files.Read(path, maxRetiredSize) })
	if files.Missing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the retired list %s: %w; mend or remove it", path, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(files.Text(data))
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		// Skipping a mistyped line would bring a retired session back.
		id, ok := program.ParseID(line)
		if !ok {
			return nil, fmt.Errorf("%s line %d: %.60q is not a session id; mend or remove the line", path, i+1, line)
		}
		ids = append(ids, id)
	}
	return ids, nil
}
