package dashboard

import (
	"slices"
	"time"

	"ca/cmd/ca/internal/view"
	"ca/internal/api"
)

// Who needs the user, and what the user has seen.

const (
	// steadyTime is how long after a key no row moves down, so that the list stays
	// put while the user works through it.
	steadyTime = 10 * time.Second
	// A result is read once it has been shown for readTime to someone who has pressed
	// a key within presentTime, or for glanceTime before their next key.
	readTime, glanceTime, presentTime = time.Second, 300 * time.Millisecond, 30 * time.Second
	// noticeTime is how long a new request must have been shown before a digit is
	// taken to be meant for it.
	noticeTime = 700 * time.Millisecond
)

// setRows takes a new listing, which is in order of name.
func (m *model) setRows(rows []api.Agent) {
	ranks := map[string]int{}
	for i, r := range rows {
		m.noteRequest(r)
		// The listing may have been taken before the result was marked.
		rows[i].Unread = r.Unread && m.read[r.Name] != r.Result
		ranks[r.Name] = view.Rank(rows[i])
		if earlier, known := m.ranks[r.Name]; known && time.Since(m.lastKey) < steadyTime {
			ranks[r.Name] = min(ranks[r.Name], earlier)
		}
	}
	slices.SortStableFunc(rows, func(a, b api.Agent) int { return ranks[a.Name] - ranks[b.Name] })
	m.rows, m.ranks = rows, ranks
}

// asked is what the dashboard knows of an agent's request.
type asked struct {
	id string
	// since is when it appeared, and is zero if it was there from the start.
	since time.Time
	// answered is true from a digit or a text on, unless that failed.
	answered bool
}

func (m *model) noteRequest(r api.Agent) {
	var now asked
	if r.Request != nil {
		now.id = r.Request.ID
	}
	// A listing may catch a dialog half drawn.
	if isUnclear := r.Request == nil && r.State == api.Waiting; isUnclear || now.id == m.asked[r.Name].id {
		return
	}
	if m.ranks != nil {
		now.since = time.Now()
	}
	m.asked[r.Name] = now
	if r.Name == m.selected {
		m.scroll = 0
	}
}

func (m *model) setAnswered(agent, id string, answered bool) {
	if known := m.asked[agent]; known.id == id {
		known.answered = answered
		m.asked[agent] = known
	}
}

// markRead marks the selected agent's result, if it has been on screen for that long.
func (m *model) markRead(shownFor time.Duration) {
	i := m.index(m.rows)
	if i < 0 || m.mode == helping {
		return
	}
	r, p := &m.rows[i], m.preview
	isShown := r.Request == nil && p.agent == r.Name && p.result == r.Result && p.err == nil
	if !r.Unread || !isShown || time.Since(m.previewSince) < shownFor {
		return
	}
	r.Unread, m.read[r.Name] = false, r.Result
	// It is done at once, since the key that led here may be the one that quits.
	if err := m.fleet.MarkRead(r.Name, string(r.Result)); err != nil {
		m.status = err.Error()
	}
}

// nextInNeed selects the next agent that needs the user, going round.
func (m *model) nextInNeed() {
	shown := m.shown()
	for step := range shown {
		r := shown[(m.index(shown)+1+step)%len(shown)]
		if view.NeedsYou(r) && !m.asked[r.Name].answered {
			m.selected = r.Name
			return
		}
	}
	m.status = "nothing else needs you"
}
