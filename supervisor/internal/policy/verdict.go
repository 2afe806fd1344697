// Package policy decides what an agent is doing, what stands in the way of each
// act, and whether its pin moves. Nothing else does. It is pure: it reads no
// file and no clock.
package policy

import (
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/program"
)

// The reasons for Working when no turn is under way.
const (
	ReasonSubagent = "subagent"
	ReasonShell    = "background shell"
)

// Facts are all that was observed of one running program.
type Facts struct {
	program.Status
	Others []program.Other
	// Stashes are the sessions last seen with a draft put aside.
	Stashes []string
	Pin     Pin

	Started time.Time
	// OnTerminal is true if keys reach it. If not, it is Suspended or in the
	// background, and is Recoverable if a shell's fg would bring it back.
	OnTerminal, Suspended, Recoverable bool
	// Shells are the pids of the commands that its tools still run.
	Shells []int
	// HostStarting is true until its host has seen it come up.
	HostStarting bool
	// HostBehind is true if that host has said so itself. Its silence may only mean a full disk.
	HostBehind bool

	// Screen is its pane's, and means nothing unless it is OnTerminal.
	Screen     program.Screen
	FullScreen bool
	// Drew is true if its input box has ever been seen.
	Drew bool
	// Typed is when someone who can see the pane last sent a key.
	Typed time.Time
	// UnreadKeys is true if it has left keys unread for a while. Only the gate looks.
	UnreadKeys bool
}

// Verdict is what an agent is doing. Its methods say what that means for an act.
type Verdict struct {
	State api.State
	// Reason adds to State, as "approval" does to waiting.
	Reason string

	// losses are what ending it would cost.
	losses api.Blockers
	// unready is why it cannot take text now, and unreadyToSwitch adds why it
	// cannot take a command that leaves the session.
	unready, unreadyToSwitch api.Blockers
	// unreadyToSteer is unready without the turn.
	unreadyToSteer api.Blockers
	// changing is true while a start or a switch is under way.
	changing bool
	// quietFor is how long nobody has typed, if anyone is watching.
	quietFor time.Duration
	watched  bool
}

// Judge gives the verdict on a running program.
func Judge(f Facts, now time.Time) Verdict {
	if !f.OnTerminal {
		f.Screen, f.Typed = program.Screen{}, time.Time{}
	}
	work := f.work(now)
	v := Verdict{quietFor: now.Sub(f.Typed).Abs(), watched: !f.Typed.IsZero()}
	v.State, v.Reason = f.state(work, now)
	v.changing = v.State == api.Starting
	v.losses = slices.Concat(work, f.drafts(), f.offScreen(now), f.unseen(v.State, now))
	v.unready, v.unreadyToSwitch = f.unready(v, work, api.Turn, api.Dialog), slices.Concat(work, f.drafts(), f.stashJustGone())
	v.unreadyToSteer = f.unready(v, work, api.Dialog)
	return v
}

// lapsed reports whether a turn that may have ended silently is taken to have.
func lapsed(a program.Activity, now time.Time) bool {
	return a.Lapse > 0 && now.Sub(a.Last).Abs() > a.Lapse
}

// logged returns the work that a session's records show.
func logged(a program.Activity, now time.Time) (work api.Blockers) {
	if a.Dialog != "" {
		work = append(work, api.Blocker{Kind: api.Dialog, Detail: string(a.Dialog), ID: a.DialogID})
	}
	if a.Turn && !lapsed(a, now) {
		work = append(work, api.Blocker{Kind: api.Turn, ID: a.TurnID})
	}
	for _, id := range a.Subagents {
		work = append(work, api.Blocker{Kind: api.Subagent, ID: id})
	}
	return work
}

// WorksUnattended reports whether any of the sessions has work that goes on without a key.
func WorksUnattended(others []program.Other, now time.Time) bool {
	return slices.ContainsFunc(others, func(o program.Other) bool {
		return o.Activity.Dialog == "" && len(logged(o.Activity, now)) > 0
	})
}

func has(blockers api.Blockers, kinds ...api.BlockerKind) bool {
	return slices.ContainsFunc(blockers, func(b api.Blocker) bool { return slices.Contains(kinds, b.Kind) })
}

// work returns what is going on in the session on screen. The screen is ahead
// of the records and shows dialogs that they lack, so either is believed.
func (f Facts) work(now time.Time) api.Blockers {
	work := logged(f.Activity, now)
	add := func(shows bool, b api.Blocker) {
		if shows && !has(work, b.Kind) {
			work = append(work, b)
		}
	}
	busy := f.Screen.Busy
	add(f.Screen.Dialog != "", api.Blocker{Kind: api.Dialog, Detail: string(f.Screen.Dialog)})
	explained := len(f.Shells) > 0 || has(work, api.Subagent)
	add(busy == program.BusyTurn || busy == program.BusyTurnOrShells && !explained, api.Blocker{Kind: api.Turn})
	add(busy == program.BusySubagents, api.Blocker{Kind: api.Subagent})
	// The commands of a turn or a subagent come and go, and are part of it.
	if !has(work, api.Turn, api.Subagent) {
		for _, pid := range f.Shells {
			work = append(work, api.Blocker{Kind: api.Shell, PID: pid})
		}
		add(busy == program.BusyShells || f.Activity.Shell, api.Blocker{Kind: api.Shell})
	}
	return work
}

func (f Facts) state(work api.Blockers, now time.Time) (api.State, string) {
	dialog := slices.IndexFunc(work, func(b api.Blocker) bool { return b.Kind == api.Dialog })
	switch {
	case f.Suspended:
		return api.Unknown, "suspended"
	case !f.OnTerminal:
		return api.Unknown, "in the background, where no key reaches it"
	case dialog >= 0:
		return api.Waiting, work[dialog].Detail
	case has(work, api.Turn):
		return api.Working, ""
	case has(work, api.Subagent):
		return api.Working, ReasonSubagent
	case has(work, api.Shell):
		return api.Working, ReasonShell
	case f.starting(now):
		return api.Starting, ""
	case f.Aside || f.HasAside && !f.Screen.Box:
		return api.Unknown, "in a side chat"
	case f.Screen.Box:
		return api.Idle, ""
	}
	return api.Unknown, "its screen is not recognised, as when an editor is open"
}

func (f Facts) drafts() (drafts api.Blockers) {
	if f.Screen.Draft {
		drafts = append(drafts, api.Blocker{Kind: api.Draft, Detail: api.InBox})
	}
	if f.Screen.Stashed {
		drafts = append(drafts, api.Blocker{Kind: api.Draft, Detail: api.Stashed})
	}
	return drafts
}

// stashJustGone holds a switch back until the host has seen that a stash is gone. It would
// otherwise take the stash to have stayed behind, for as long as the process lives.
func (f Facts) stashJustGone() api.Blockers {
	if len(f.drafts()) > 0 || !slices.Contains(f.Stashes, f.Shown.Session) {
		return nil
	}
	return api.Blockers{{Kind: api.Draft, Detail: api.Stashed}}
}

// offScreen returns what is going on in the other open sessions.
func (f Facts) offScreen(now time.Time) (all api.Blockers) {
	for _, other := range f.Others {
		own := logged(other.Activity, now)
		if other.Err != nil {
			own = append(own, api.Blocker{Kind: api.Unseen})
		}
		if slices.Contains(f.Stashes, other.Session) {
			own = append(own, api.Blocker{Kind: api.Draft, Detail: api.Stashed})
		}
		for _, b := range own {
			b.Session = other.Session
			all = append(all, b)
		}
	}
	return all
}

func unseen(detail string) api.Blockers { return api.Blockers{{Kind: api.Unseen, Detail: detail}} }

// unseen returns what keeps the program from being proved safe to end. The proof
// is an input box that is seen and empty, or a process that never drew one.
func (f Facts) unseen(state api.State, now time.Time) api.Blockers {
	neverDrew := !f.Opened && !f.Drew && !f.FullScreen && (f.young(now) || f.HostStarting)
	switch {
	case f.Err != nil:
		return unseen("its events cannot be read: " + f.Err.Error())
	case f.Shown.Missing:
		return unseen("its session's files are gone, so the conversation exists only in this process")
	case !f.OnTerminal && f.Recoverable:
		return unseen("it is suspended or in the background, so a draft cannot be ruled out")
	case !f.OnTerminal:
		// Nobody can get at its box again, whatever is in it.
		return nil
	case f.HasAside:
		return unseen("a side chat is open, so a draft cannot be ruled out")
	case !f.Screen.Recognised() && !neverDrew:
		return unseen("its input box is not on screen, so a draft cannot be ruled out")
	case f.UnreadKeys:
		return unseen("it has not read what was typed into it, so a draft cannot be ruled out")
	case state == api.Starting:
		return nil
	}
	return f.unclear()
}

func (f Facts) unclear() api.Blockers {
	if f.Pin.Unclear(f.Shown) {
		return unseen("it is unclear which session is on screen: " + f.Shown.Evidence)
	}
	return nil
}

// Absence is what is known of an agent in which no program was found.
type Absence struct {
	// Unseen, unless empty, is why there may be one all the same.
	Unseen string
	// Hosted is true if a host is about to start one, is Holding its pane, or is Asleep.
	Hosted, Holding, Asleep bool
	Drained, Failed         bool
	// MovedTo is the machine that it has left for, or "". Arrived is true once it is there.
	MovedTo string
	Arrived bool
	// Wanted is true if it should be running.
	Wanted bool
}

// JudgeAbsence gives the verdict on an agent that has no program.
func JudgeAbsence(a Absence) Verdict {
	v := Verdict{State: api.Stopped}
	switch {
	case a.Unseen != "":
		v.State, v.Reason, v.losses = api.Unknown, a.Unseen, unseen("it cannot be seen: "+a.Unseen)
	case a.Asleep && a.Failed:
		v.State = api.Crashed
	case a.Asleep:
		v.State, v.Reason = api.Idle, api.Asleep
	case a.Hosted:
		v.State, v.changing = api.Starting, !a.Holding
	case a.MovedTo != "" && a.Arrived:
		v.Reason = api.MovedTo + a.MovedTo
	case a.MovedTo != "":
		v.Reason = api.MovingTo + a.MovedTo
	case a.Drained:
		v.State = api.Drained
	case a.Failed:
		v.State = api.Crashed
	case a.Wanted:
		v.Reason = api.NeedsResume
	}
	v.unready = unseen("it is " + v.State.With(v.Reason))
	v.unreadyToSteer = v.unready
	return v
}

// WithSecond adds what ending the agent's second process would cost.
func (v Verdict) WithSecond(second Verdict, pid int) Verdict {
	v.losses = slices.Clone(v.losses)
	for _, b := range second.losses {
		b.Second = pid
		v.losses = append(v.losses, b)
	}
	return v
}
