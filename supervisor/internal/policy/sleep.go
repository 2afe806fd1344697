package policy

import (
	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/render"
)

// Wakefulness is what decides, beyond its verdict, whether an agent may sleep.
type Wakefulness struct {
	program.Duties
	// Err is why some of this is not known.
	Err error
	// Viewed is true if an attached client has its pane on screen.
	Viewed, Mailbox bool
	Others          []program.Other
	// Asked is the command that it has run on itself and that is still to take
	// effect, or "".
	Asked string
	// LogLimit is 0 if there is none.
	LogBytes, LogLimit int64
}

// KeepsAwake returns what sleep would strand, or might not come back from.
func KeepsAwake(w Wakefulness) api.Blockers {
	all := api.Blockers{}
	add := func(holds bool, kind api.BlockerKind, detail string) {
		if holds {
			all = append(all, api.Blocker{Kind: kind, Detail: detail})
		}
	}
	add(w.Viewed, api.Viewer, "")
	add(w.Schedules > 0, api.Schedule, render.Count(w.Schedules, "schedule"))
	add(w.Asked != "", api.Schedule, "scheduled `"+w.Asked+"`")
	for _, other := range w.Others {
		add(true, api.OpenSession, other.Session)
	}
	add(w.Remote, api.Remote, "")
	add(w.Mailbox, api.Mailbox, "")
	add(w.KeepAlive, api.KeepAlive, "")
	add(w.LogLimit > 0 && w.LogBytes > w.LogLimit, api.LargeLog, render.Bytes(w.LogBytes))
	if w.Err != nil {
		all = append(all, unseen("what keeps it awake cannot be seen: "+w.Err.Error())...)
	}
	return all
}
