package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/fleet"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/internal/render"
)

// Facts are what a sweep learns about an agent beyond the snapshot.
type Facts struct {
	// Use is of the session on screen, and of the pinned one.
	Use map[string]fleet.Use
	// PinLost is true if the pinned session has no folder, and ShownExists is
	// true if the one on screen has.
	PinLost, ShownExists bool
	// SharedWith are the other agents that have the same pin.
	SharedWith []string
	// Checked is the session that Checkup is of, or "" if none was checked.
	Checked      string
	Checkup      copilot.Checkup
	WorkspaceErr error
	// FileErr is why some of these facts could not be read.
	FileErr error
	// The sizes, each with its threshold, which is 0 if it is off.
	LogBytes, LogLimit       int64
	MemoryBytes, MemoryLimit int64
}

type exam struct {
	*fleet.Agent
	Facts
	snap     *fleet.Snapshot
	findings []Finding
}

// Agent returns one agent's findings, in the order in which to fix them.
func Agent(snap *fleet.Snapshot, a *fleet.Agent, facts Facts) []Finding {
	e := &exam{Agent: a, Facts: facts, snap: snap}
	if err := cmp.Or(a.RecordErr, facts.FileErr); err != nil {
		e.add(Report(Setup, err.Error(), "nothing is fixed for this agent until then"))
	}
	if a.Blind != nil && snap.TmuxErr == nil || a.Stray != nil {
		e.add(Report(Setup, a.Reason, "nothing is fixed for this agent until it can be seen"))
	}
	if len(e.findings) == 0 && a.Blind == nil {
		e.pin()
		e.duplicates()
		e.detached()
		e.stack()
		e.leftovers()
		e.locks()
		e.down()
	}
	e.files()
	return e.findings
}

func (e *exam) add(f Finding) {
	f.Agent, f.Outcome = e.Name, Reported
	e.findings = append(e.findings, f)
}

// hostLag is how long a host gets to act on a change before doctor steps in.
const hostLag = 2 * time.Second

func (e *exam) pin() {
	choose := fmt.Sprintf("choose a session with `ca sessions %s` and `ca pin %[1]s <id>`, or run `ca new %[1]s`", e.Name)
	shown := e.Session()
	settled := shown != "" && e.Live.Shown.Settled() && e.ShownExists && e.State != fleet.Starting
	switch {
	case e.PinErr != nil:
		evidence, _, _ := strings.Cut(e.PinErr.Error(), "; choose")
		if shown != "" {
			choose = fmt.Sprintf("pin the session on screen with `ca pin %s %s`", e.Name, shown)
		}
		e.add(Report(PinInvalid, evidence, choose))
	case settled && shown != e.Pin && e.Hosted() && time.Since(e.Live.Inner().Foreground.At) < hostLag && e.Run.Session == e.Pin:
	case settled && shown != e.Pin:
		f := Finding{Kind: PinMissing, Severity: Fault, Session: shown, Action: "pin " + shown, Fix: Fix{Op: SetPin}}
		if f.Evidence = "there is no pin; " + e.Live.Shown.Evidence; e.Pin != "" {
			f.Kind, f.Evidence = PinDrift, fmt.Sprintf("the pin is %s, but %s", e.Pin, e.Live.Shown.Evidence)
		}
		e.add(f)
	case e.Live != nil && shown == "" && !e.Live.Shown.Changing && e.State != fleet.Starting && len(e.Live.Superseded()) == 0:
		e.add(Finding{Kind: PinDrift, Severity: Note, Evidence: "cannot tell whether the pin is on screen: " + e.Live.Shown.Evidence, Action: unclearAction(e.Name)})
	case e.PinLost && shown != e.Pin:
		f := Report(PinInvalid, "the pinned session "+e.Pin+" has no folder", choose)
		f.Session = e.Pin
		e.add(f)
	}
	if len(e.SharedWith) > 0 {
		f := Report(PinShared, "the same session is pinned by "+strings.Join(e.SharedWith, ", "), fmt.Sprintf("give one of them its own with `ca new %s`", e.Name))
		f.Session = e.Pin
		e.add(f)
	}
}

func unclearAction(name string) string {
	return fmt.Sprintf("nothing is killed; see which it is with /session in Copilot, then `ca pin %s <id>` and `ca restart %[1]s --force`", name)
}

func (e *exam) locks() {
	own := proc.PIDs(e.Copilots())
	for _, session := range slices.Compact([]string{e.Pin, e.Session()}) {
		use := e.Use[session]
		for _, lock := range use.Stale {
			e.add(Finding{
				Kind: StaleLock, Severity: Fault, Session: session, PIDs: without(own, lock.PID),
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
	f := Finding{Kind: Down, Severity: Note, Session: e.Pin, Action: fmt.Sprintf("start it with `ca up %s`; a sweep starts nothing", e.Name)}
	switch {
	case e.Live != nil && !e.Live.OnTerminal:
		f.Evidence = fmt.Sprintf("its Copilot, pid %d, is %s", e.Live.Inner().PID, e.Reason)
		f.Action = fmt.Sprintf("run fg in its shell, or `ca restart %s`", e.Name)
	case e.Running() || !e.Wanted():
		return
	case e.Run.Error != "":
		f.Evidence = e.Run.Error
	default:
		f.Evidence = "it should be running, and is not"
	}
	e.add(f)
}

func (e *exam) files() {
	if e.Checkup.Total > 0 {
		f := Report(Damaged, e.Checkup.Damage[0].String(), fmt.Sprintf("mend it with `ca repair %s`", e.Name))
		if f.Session = e.Checked; e.Checkup.Total > 1 {
			f.Evidence += fmt.Sprintf(" (and %d more)", e.Checkup.Total-1)
		}
		e.add(f)
	}
	if e.WorkspaceErr != nil {
		e.add(Report(Workspace, e.WorkspaceErr.Error(), "mount or restore it, or run `ca migrate` if it was moved"))
	}
	oversized := func(what string, size, limit int64, action string) {
		if limit > 0 && size > limit {
			evidence := fmt.Sprintf("its %s is %s, past %s", what, render.Bytes(size), render.Bytes(limit))
			e.add(Finding{Kind: Oversized, Severity: Note, Session: cmp.Or(e.Session(), e.Pin), Evidence: evidence, Action: action})
		}
	}
	oversized("event log", e.LogBytes, e.LogLimit, fmt.Sprintf("start afresh with `ca new %s --carry-over`", e.Name))
	oversized("memory", e.MemoryBytes, e.MemoryLimit, fmt.Sprintf("free it with `ca restart %s`", e.Name))
}
