package resolver

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/copilot"
)

// Agent is what ranking needs to know of an agent.
type Agent struct {
	Name, Workspace string
	// Former are other folders whose sessions are the agent's.
	Former []string
}

// Candidate is a session recorded in an agent's workspace.
type Candidate struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Summaries int       `json:"summary_count"`
	Updated   time.Time `json:"updated_at"`
	// Excluded says why ranking would not choose it, and is empty if it may.
	Excluded string `json:"excluded"`
}

// Choose returns the session for an agent that has no pin, and the reason.
func (s Store) Choose(a Agent) (session, reason string, err error) {
	ranked, excluded, err := s.rank(a)
	if err != nil {
		return "", "", err
	}
	if len(ranked) > 0 && ranked[0].Excluded == "" {
		return ranked[0].ID, "ranked first of the workspace's sessions", nil
	}
	// The shell launcher's derivation, so that both agree on a first session.
	derived := uuid.NewSHA1(uuid.NameSpaceURL, []byte("remote-agent-stack/"+a.Name)).String()
	if why := excluded[derived]; why != "" {
		return uuid.NewString(), "new, since the derived id is " + why, nil
	}
	return derived, "derived from the agent's name", nil
}

// Rank lists an agent's sessions, best first, and the excluded ones last.
func (s Store) Rank(a Agent) ([]Candidate, error) {
	ranked, _, err := s.rank(a)
	return ranked, err
}

func (s Store) rank(a Agent) ([]Candidate, map[string]string, error) {
	excluded, err := s.exclusions(a)
	if err != nil {
		return nil, nil, err
	}
	infos, err := s.sessionsIn(append([]string{a.Workspace, files.Real(a.Workspace)}, a.Former...))
	if err != nil {
		return nil, nil, err
	}
	ranked := []Candidate{}
	for id, info := range infos {
		if info.Client != "" && excluded[id] == "" {
			excluded[id] = "made by " + info.Client
		}
		ranked = append(ranked, Candidate{id, info.Title, info.Summaries, info.Updated, excluded[id]})
	}
	slices.SortFunc(ranked, compare)
	return ranked, excluded, nil
}

// compare is the shell launcher's order: sessions long enough to have been
// summarised, then the most recent.
func compare(a, b Candidate) int {
	return cmp.Or(
		cmp.Compare(min(len(a.Excluded), 1), min(len(b.Excluded), 1)),
		cmp.Compare(min(b.Summaries, 1), min(a.Summaries, 1)),
		b.Updated.Compare(a.Updated),
		cmp.Compare(a.ID, b.ID),
	)
}

func (s Store) exclusions(a Agent) (map[string]string, error) {
	_, retired, err := readRetired(a.Workspace)
	if err != nil {
		return nil, err
	}
	excluded := map[string]string{}
	for _, id := range retired {
		excluded[id] = "retired"
	}
	others, err := s.Pinned()
	for _, other := range others {
		// Another agent's bad pin is that agent's problem.
		if id, _ := s.Pin(other); id != "" && other != a.Name {
			excluded[id] = "pinned by " + other
		}
	}
	return excluded, err
}

// sessionsIn reads every workspace.yaml, and keeps no cache to go stale.
func (s Store) sessionsIn(dirs []string) (map[string]program.Info, error) {
	ids, err := s.home().List()
	if err != nil {
		return nil, fmt.Errorf("cannot list Copilot's sessions: %w", err)
	}
	var hints [][]byte
	for _, dir := range dirs {
		hints = append(hints, hint(dir))
	}
	var mu sync.Mutex
	var wg sync.WaitGroup
	found := map[string]program.Info{}
	for part := range slices.Chunk(ids, len(ids)/runtime.GOMAXPROCS(0)+1) {
		wg.Go(func() {
			for _, id := range part {
				data, _ := s.home().InfoFile(id)
				if !slices.ContainsFunc(hints, func(h []byte) bool { return bytes.Contains(data, h) }) {
					continue
				}
				if info, err := copilot.ParseInfo(data); err == nil && slices.Contains(dirs, filepath.Clean(info.Cwd)) {
					mu.Lock()
					found[id] = info
					mu.Unlock()
				}
			}
		})
	}
	wg.Wait()
	return found, nil
}

// hint returns a part of dir that YAML has no reason to escape or fold. A file
// without it need not be parsed, which costs far more than reading it.
func hint(dir string) []byte {
	runs := strings.FieldsFunc(filepath.Base(dir), func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`'"\/`, r) })
	return []byte(slices.MaxFunc(append(runs, ""), func(a, b string) int { return len(a) - len(b) }))
}
