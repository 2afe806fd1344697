package policy

import (
	"fmt"
	"slices"
	"time"

	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/render"
)

// Act is a way of ending a program. Any loss stops every one of them, and some
// wait for more.
type Act struct {
	// quiet is how long nobody must have typed.
	quiet time.Duration
	// patient waits for a start or a switch to finish.
	patient bool
}

// typingPause lets someone who is typing get as far as a draft or a prompt.
const typingPause = 3 * time.Second

// The acts.
var (
	// Stop is for stop, restart and new. Whoever asks may well be typing the
	// command in the agent's own tmux session.
	Stop = Act{}
	// Drain can afford to wait.
	Drain = Act{quiet: typingPause, patient: true}
	// Sleep is also stopped by what KeepsAwake returns.
	Sleep = Act{patient: true}
	// Fix was not asked for just now, so it must not take a pane from its user.
	Fix = Act{quiet: 30 * time.Second, patient: true}
)

// Against returns what stands in the way of an act. With nothing, it is safe.
func (v Verdict) Against(act Act) api.Blockers {
	blockers := slices.Clone(v.losses)
	if act.patient && v.changing {
		blockers = append(unseen("it is still starting"), blockers...)
	}
	if v.typedWithin(act.quiet) {
		blockers = append(blockers, api.Blocker{Kind: api.Typing})
	}
	return blockers
}

func (v Verdict) typedWithin(d time.Duration) bool { return v.watched && v.quietFor < d }

// Changing reports whether a start or a switch is under way, after which the
// verdict may well be another.
func (v Verdict) Changing() bool { return v.changing }

// InTurn reports whether the main conversation is at work or at a dialog.
func (v Verdict) InTurn() bool { return v.HasTurn() || v.onScreen(api.Dialog) }

// HasTurn is InTurn without the dialogs that are no part of a turn, such as menus.
func (v Verdict) HasTurn() bool { return v.onScreen(api.Turn) }

func (v Verdict) onScreen(kind api.BlockerKind) bool {
	return slices.ContainsFunc(v.losses, func(b api.Blocker) bool { return b.Kind == kind && b.Session == "" && b.Second == 0 })
}

// AgainstSend returns what keeps text from being typed now. A subagent or a
// shell does not, since the prompt is free, and a draft can mostly be put aside.
// A command that leaves the session or ends the process would cost them all.
func (v Verdict) AgainstSend(in program.Input) api.Blockers {
	switch {
	case in.Steers:
		return v.unreadyToSteer
	case in.Ends:
		return slices.Concat(v.unready, v.losses)
	case in.Switches:
		return slices.Concat(v.unready, v.unreadyToSwitch)
	}
	return v.unready
}

// unready returns what keeps text out, of which work counts only in the given kinds.
func (f Facts) unready(v Verdict, work api.Blockers, kinds ...api.BlockerKind) api.Blockers {
	work = slices.DeleteFunc(slices.Clone(work), func(b api.Blocker) bool { return !slices.Contains(kinds, b.Kind) })
	switch screen := f.Screen; {
	case v.State == api.Starting || v.State == api.Unknown:
		return unseen("it is " + v.State.With(v.Reason))
	case len(work) > 0:
		return work
	case f.Aside:
		return unseen("it is in a side chat")
	case !screen.Box:
		return unseen("its input box is not on screen")
	case f.Err != nil:
		return unseen("its events cannot be read: " + f.Err.Error())
	case !f.Shown.Settled():
		return unseen("it is unclear which session is on screen: " + f.Shown.Evidence)
	case f.WarmingUp:
		return unseen("it has only just opened its session")
	case screen.Mode == program.ShellMode || screen.Mode == program.OtherMode:
		return unseen("its input box is in " + string(screen.Mode) + " mode")
	case screen.Draft && v.typedWithin(typingPause):
		return api.Blockers{{Kind: api.Typing}}
	case screen.Mode == program.SearchMode:
		// Whether a draft lies under the search shows once that is left.
	case screen.Draft && screen.Stashed:
		return api.Blockers{{Kind: api.Draft, Detail: api.InBox + ", and another is stashed already"}}
	case screen.Pasted:
		return api.Blockers{{Kind: api.Draft, Detail: api.InBox + ", with a pasted block that cannot be stashed"}}
	case screen.Draft && !f.CanStash:
		return api.Blockers{{Kind: api.Draft, Detail: api.InBox + ", and its program may not be able to stash it"}}
	}
	return f.unclear()
}

// Accepted reports whether every blocker is one whose loss was agreed to.
func Accepted(blockers, agreed api.Blockers) bool {
	return !slices.ContainsFunc(blockers, func(b api.Blocker) bool { return !slices.Contains(agreed, b) })
}

// WithStranger adds that the agent's host runs a process which is not recognised. It may be the
// program under another name, and at work.
func (v Verdict) WithStranger(pid int) Verdict {
	v.losses = slices.Concat(v.losses, unseen(fmt.Sprintf("its host runs pid %d, which is not recognised", pid)))
	return v
}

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
