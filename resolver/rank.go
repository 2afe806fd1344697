package resolver

import (
	"cmp"
	"maps"
	"slices"

	"ca/internal/api"
	"ca/internal/files"
)

// Agent is what ranking needs to know of an agent.
type Agent struct {
	Name, Workspace string
	// Former are other folders whose sessions are the agent's.
	Former []string
	// Present are its pin and the session on its screen, either of which may be empty.
	Present []string
	// Excluded are further sessions not to choose, each with the reason.
	Excluded map[string]string
}

func (a Agent) folders() []string {
	return slices.Compact(append([]string{a.Workspace, files.Real(a.Workspace)}, a.Former...))
}

// Choose returns the session for an agent that has no pin, and the reason. It is "" for a
// new one whose id the program will choose.
func (s Store) Choose(a Agent) (session, reason string, err error) {
	ranked, excluded, err := s.rank(a)
	if err != nil {
		return "", "", err
	}
	if len(ranked) > 0 && ranked[0].Excluded == "" {
		if ranked[0].Summaries > 0 {
			return ranked[0].ID, "the workspace's latest session that has a summary", nil
		}
		return ranked[0].ID, "the workspace's latest session", nil
	}
	derived := s.Sessions.FirstID(a.Name)
	if derived != "" && (excluded[derived] != "" || s.livesElsewhere(derived, a)) {
		// It is spoken for, or an earlier agent of this name had it in another folder.
		derived = s.Sessions.NewID()
	}
	return derived, "the workspace has none to resume", nil
}

// Rank lists an agent's sessions, best first, and the excluded ones last.
func (s Store) Rank(a Agent) ([]api.Session, error) {
	ranked, _, err := s.rank(a)
	return ranked, err
}

func (s Store) rank(a Agent) ([]api.Session, map[string]string, error) {
	excluded, err := s.exclusions(a)
	if err != nil {
		return nil, nil, err
	}
	infos, err := s.Sessions.InFolders(a.folders())
	if err != nil {
		return nil, nil, err
	}
	ranked := []api.Session{}
	for id, info := range infos {
		if info.Client != "" && excluded[id] == "" {
			excluded[id] = "made by " + info.Client
		}
		why := excluded[id]
		// Plain `copilot` followed by /resume leaves one behind, and it is the newest.
		if why == "" && info.Summaries == 0 && s.Sessions.Unprompted(id) {
			why = "never prompted"
		}
		ranked = append(ranked, api.Session{
			ID: id, Title: info.Title, Summaries: info.Summaries, Updated: info.Updated, Excluded: why,
		})
	}
	slices.SortFunc(ranked, compare)
	return ranked, excluded, nil
}

// compare is the shell launcher's order: sessions long enough to have been
// summarised, then the most recent.
func compare(a, b api.Session) int {
	return cmp.Or(
		cmp.Compare(min(len(a.Excluded), 1), min(len(b.Excluded), 1)),
		cmp.Compare(min(b.Summaries, 1), min(a.Summaries, 1)),
		b.Updated.Compare(a.Updated),
		cmp.Compare(a.ID, b.ID),
	)
}

func (s Store) exclusions(a Agent) (map[string]string, error) {
	retired, err := readRetired(a.Workspace)
	if err != nil {
		return nil, err
	}
	excluded := map[string]string{}
	maps.Copy(excluded, a.Excluded)
	for _, id := range retired {
		excluded[id] = "retired"
	}
	pinners, err := s.Pinners()
	for id, agents := range pinners {
		for _, other := range agents {
			if other != a.Name {
				excluded[id] = "pinned by " + other
			}
		}
	}
	return excluded, err
}

// livesElsewhere reports whether a session is known to be recorded in a folder
// that is not the agent's. One whose record is damaged may well be its own.
func (s Store) livesElsewhere(session string, a Agent) bool {
	info, err := s.Sessions.Info(session)
	mayBeThere := func(dir string) bool { return !files.Differ(dir, info.Cwd) }
	return err == nil && info.Cwd != "" && !slices.ContainsFunc(a.folders(), mayBeThere)
}
