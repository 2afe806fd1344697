package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/render"
	"ca/resolver"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// Facts are what a sweep learns about an agent beyond the snapshot.
type Facts struct {
	// Use is of the session on screen, and of the pinned one.
	Use map[string]fleet.Use
	// Place is what it would come back to, and PinLost is true if the pinned
	// session has no files.
	Place   fleet.Place
	PinLost bool
	// Expires is when its program would delete its conversation, or zero, and KeepBy is how
	// to prevent that.
	Expires time.Time
	KeepBy  string
	// SharedWith are the other agents that have the same pin.
	SharedWith []string
	// Checked is the session that Checkup is of, or "" if none was checked.
	Checked      string
	Checkup      api.Checkup
	WorkspaceErr error
	Holds        []api.Hold
	// FileErr is why some of these facts could not be read.
	FileErr error
	// The sizes, each with its threshold, which is 0 if it is off.
	LogBytes, LogLimit       int64
	MemoryBytes, MemoryLimit int64
}

type exam struct {
	*fleet.Agent
	facts    Facts
	snap     *fleet.Snapshot
	now      time.Time
	findings []Finding
}

// Agent returns one agent's findings, in the order in which to fix them.
func Agent(snap *fleet.Snapshot, a *fleet.Agent, facts Facts, now time.Time) []Finding {
	e := &exam{Agent: a, facts: facts, snap: snap, now: now}
	if err := cmp.Or(a.RecordErr, facts.FileErr); err != nil {
		e.add(Report(Setup, err.Error(), "nothing is fixed for this agent until then"))
	}
	for _, hold := range facts.Holds {
		e.add(Hold(hold))
	}
	if away := a.Record.Away; away != nil && away.Arrived && a.Running() {
		e.add(Report(Duplicate, "it has moved to "+away.To+", and has been started here too", "stop it here, since the two histories would differ"))
	}
	if a.ObserveErr != nil && snap.TmuxErr == nil || a.OutsideTmux != nil {
		e.add(Report(Setup, a.Reason, "nothing is fixed for this agent until it can be seen"))
	}
	// Nothing is fixed for an agent that has any of the faults above.
	isAtFault := slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Severity == api.Fault })
	if !isAtFault && a.ObserveErr == nil {
		e.pin()
		e.duplicates()
		e.detached()
		e.stack()
		e.leftovers()
		e.locks()
		e.down()
		e.dormant()
	}
	e.files()
	e.expiring()
	return e.findings
}

func (e *exam) add(f Finding) {
	f.Agent, f.Outcome = e.Name, api.Reported
	e.findings = append(e.findings, f)
}

// hostLag is how long a host gets to act on a change before doctor steps in.
const hostLag = 2 * time.Second

func (e *exam) pin() {
	choose := fmt.Sprintf("choose a session with `ca sessions %s` and `ca pin %[1]s <id>`, or run `ca new %[1]s`", e.Name)
	shown := e.Session()
	pinShown := fmt.Sprintf("pin the session on screen with `ca pin %s %s`", e.Name, shown)
	badPin, isBad := errors.AsType[*resolver.PinError](e.PinErr)
	switch decision := e.facts.Place.Decision; {
	case isBad && shown != "":
		e.add(Report(PinInvalid, badPin.Cause.Error(), pinShown))
	case isBad:
		e.add(Report(PinInvalid, badPin.Cause.Error(), choose))
	case e.Live != nil && (e.Changing() || e.Live.Shown.Changing):
	case e.Live != nil && decision == policy.Move:
		e.pinDrift()
	case e.Live != nil && decision == policy.NotPrompted:
		evidence := fmt.Sprintf("the pin is %s, and a command line has opened %s, which nobody has prompted", e.Pin, shown)
		e.add(Finding{Kind: PinDrift, Severity: api.Note, Session: shown, Evidence: evidence, Action: fmt.Sprintf("go back to the pin with `ca restart %s`, or %s", e.Name, pinShown)})
	case e.Live != nil && e.unclear() && len(e.Live.Superseded()) == 0:
		e.add(Finding{Kind: PinDrift, Severity: api.Note, Evidence: "cannot tell whether the pin is on screen: " + e.Live.Shown.Evidence, Action: unclearAction(e.Name)})
	case e.facts.PinLost:
		f := Report(PinInvalid, "the pinned session "+e.Pin+" has no files", choose)
		f.Session = e.Pin
		e.add(f)
	}
	if len(e.facts.SharedWith) > 0 {
		f := Report(PinShared, "the same session is pinned by "+strings.Join(e.facts.SharedWith, ", "), fmt.Sprintf("give one of them its own with `ca new %s`", e.Name))
		f.Session = e.Pin
		e.add(f)
	}
}

func (e *exam) pinDrift() {
	shown := e.Live.Shown
	if e.Hosted() && e.Run.Session == e.Pin && e.now.Sub(shown.Since).Abs() < hostLag {
		return
	}
	f := Finding{Kind: PinMissing, Severity: api.Fault, Session: shown.Session, Action: "pin " + shown.Session, Fix: Fix{Op: SetPin}}
	f.Evidence = "there is no pin; " + shown.Evidence
	if e.Pin != "" {
		f.Kind, f.Evidence = PinDrift, fmt.Sprintf("the pin is %s, but %s", e.Pin, shown.Evidence)
	}
	e.add(f)
}

// unclear reports whether the live program's session is anyone's guess.
func (e *exam) unclear() bool { return e.Live.Pin.Unclear(e.Live.Shown) }

func unclearAction(name string) string {
	return fmt.Sprintf("nothing is killed; see in its pane which it is, then `ca pin %s <id>` and `ca restart %[1]s --force`", name)
}

func (e *exam) locks() {
	own := proc.PIDs(e.OwnProcesses())
	for _, session := range slices.Compact([]string{e.Pin, e.Session()}) {
		use := e.facts.Use[session]
		for _, lock := range use.Stale {
			e.add(Finding{
				Kind: StaleLock, Severity: api.Fault, Session: session, PIDs: without(own, lock.PID),
				Evidence: lock.Path + ": " + lock.Evidence, Action: "remove the lock", Fix: Fix{Op: Unlock, Lock: lock},
			})
		}
		for _, h := range use.Holders {
			// Once the pin has moved on, who has the old session is no concern.
			if !h.Detached && !slices.Contains(own, h.PID) && session == cmp.Or(e.Session(), e.Pin) {
				f := Report(Held, fmt.Sprintf("%s has the session open: %s", h, h.Evidence), "close it there; ca never signals it")
				f.Session, f.PIDs = session, []int{h.PID}
				e.add(f)
			}
		}
	}
}

// without returns pid as a list, unless it is one of own.
func without(own []int, pid int) []int {
	if slices.Contains(own, pid) {
		return nil
	}
	return []int{pid}
}

func (e *exam) down() {
	f := Finding{Kind: Down, Severity: api.Note, Session: e.Pin, Action: fmt.Sprintf("start it with `ca up %s`; a sweep starts nothing", e.Name)}
	switch {
	case e.Live != nil && !e.Live.OnTerminal:
		f.Evidence = fmt.Sprintf("its %s, pid %d, is %s", e.Home.Name(), e.Live.Inner().PID, e.Reason)
		f.Action = fmt.Sprintf("run fg in its shell, or `ca restart %s --force`", e.Name)
	case e.Asleep() && e.Run.Error != "":
		f.Evidence, f.Action = e.Run.Error, fmt.Sprintf("mend that, and run `ca restart %s`", e.Name)
	case e.Running() || !e.Wanted():
		return
	case e.CheckName() != nil:
		f.Evidence = "it should be running, but " + e.CheckName().Error()
		f.Action = "rename that tmux session, then run `ca resume`"
	case e.Run.Error != "":
		f.Evidence = e.Run.Error
	default:
		f.Evidence = "it should be running, and is not, as after a reboot"
		f.Action = "bring it back with `ca resume`; a sweep starts nothing"
	}
	e.add(f)
}

func (e *exam) dormant() {
	if why := e.Dormant(); why != "" {
		e.add(Finding{Kind: Dormant, Severity: api.Note, Session: e.Session(), Evidence: why, Action: fmt.Sprintf("give it any prompt, as with `ca send %s 'Carry on'`", e.Name)})
	}
}

// expiryNotice outlasts a holiday.
const expiryNotice = 14 * 24 * time.Hour

func (e *exam) expiring() {
	at := e.facts.Expires
	if at.IsZero() || at.Sub(e.now) > expiryNotice {
		return
	}
	when := "on " + at.Format(time.DateOnly)
	if at.Before(e.now) {
		when = "at any moment"
	}
	evidence := fmt.Sprintf("%s deletes a conversation that is left alone, and may delete this one %s", e.Home.Name(), when)
	e.add(Finding{Kind: Expiring, Severity: api.Note, Session: e.Conversation(), Evidence: evidence, Action: e.facts.KeepBy})
}

func (e *exam) files() {
	if e.facts.Checkup.Total > 0 {
		f := Report(Damaged, e.facts.Checkup.Damage[0].String(), fmt.Sprintf("mend it with `ca repair %s`", e.Name))
		f.Session = e.facts.Checked
		if e.facts.Checkup.Total > 1 {
			f.Evidence += fmt.Sprintf(" (and %d more)", e.facts.Checkup.Total-1)
		}
		e.add(f)
	}
	if e.facts.WorkspaceErr != nil {
		e.add(Report(Workspace, e.facts.WorkspaceErr.Error(), fmt.Sprintf("mount or restore it, or if it was moved run `ca move %s --dir <folder>`", e.Name)))
	}
	oversized := func(what string, size, limit int64, action string) {
		if limit > 0 && size > limit {
			evidence := fmt.Sprintf("its %s is %s, past %s", what, render.Bytes(size), render.Bytes(limit))
			e.add(Finding{Kind: Oversized, Severity: api.Note, Session: cmp.Or(e.Session(), e.Pin), Evidence: evidence, Action: action})
		}
	}
	oversized("event log", e.facts.LogBytes, e.facts.LogLimit, fmt.Sprintf("start afresh with `ca new %s --carry-over`", e.Name))
	oversized("memory", e.facts.MemoryBytes, e.facts.MemoryLimit, fmt.Sprintf("free it with `ca restart %s`", e.Name))
}
