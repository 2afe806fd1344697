package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/advice"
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
		evidence := "it has moved to " + away.To + ", and has been started here too"
		e.add(Report(Duplicate, evidence, "stop it here, since the two histories would differ"))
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
	f.Agent = api.OrNull(e.Name)
	e.findings = append(e.findings, f)
}

// command returns the command that does a verb to the agent.
func (e *exam) command(verb string, more ...string) advice.Command {
	return append(advice.CA(verb, e.Name), more...)
}

// hostLag is how long a host gets to act on a change before doctor steps in.
const hostLag = 2 * time.Second

func (e *exam) pin() {
	invalid := func(evidence string) Finding {
		const choose = "choose a session with %s and `ca pin %s <id>`, or run %s"
		return Report(PinInvalid, evidence, choose, e.command("sessions"), e.Name, e.command("new"))
	}
	const pinShown = "pin the session on screen with %s"
	shown := e.Session()
	badPin, isBad := errors.AsType[*resolver.PinError](e.PinErr)
	switch decision := e.facts.Place.Decision; {
	case isBad && shown != "":
		e.add(Report(PinInvalid, badPin.Cause.Error(), pinShown, e.command("pin", shown)))
	case isBad:
		e.add(invalid(badPin.Cause.Error()))
	case e.Live != nil && (e.Changing() || e.Live.Shown.Changing):
	case e.Live != nil && decision == policy.Move:
		e.pinDrift()
	case e.Live != nil && decision == policy.NotPrompted:
		const action = "go back to the pin with %s, or " + pinShown
		evidence := "the pin is " + e.Pin + ", and a command line has opened " + shown + ", which nobody has prompted"
		e.add(Note(PinDrift, evidence, action, e.command("restart"), e.command("pin", shown)).about(shown))
	case e.Live != nil && e.unclear() && len(e.Live.Superseded()) == 0:
		evidence := "cannot tell whether the pin is on screen: " + e.Live.Shown.Evidence
		e.add(Note(PinDrift, evidence, whenUnclear, e.Name, e.command("restart", "--force")))
	case e.facts.PinLost:
		e.add(invalid("the pinned session " + e.Pin + " has no files").about(e.Pin))
	}
	if len(e.facts.SharedWith) > 0 {
		evidence := "the same session is pinned by " + strings.Join(e.facts.SharedWith, ", ")
		e.add(Report(PinShared, evidence, "give one of them its own with %s", e.command("new")).about(e.Pin))
	}
}

func (e *exam) pinDrift() {
	shown := e.Live.Shown
	if e.Hosted() && e.Run.Session == e.Pin && e.now.Sub(shown.Since).Abs() < hostLag {
		return
	}
	f := Report(PinMissing, "there is no pin; "+shown.Evidence, "pin %s", shown.Session).about(shown.Session)
	f.Fix.Op = SetPin
	if e.Pin != "" {
		f.Kind, f.Evidence = PinDrift, fmt.Sprintf("the pin is %s, but %s", e.Pin, shown.Evidence)
	}
	e.add(f)
}

// unclear reports whether the evidence is too weak to tell which session the live program shows.
func (e *exam) unclear() bool { return e.Live.Pin.Unclear(e.Live.Shown) }

const whenUnclear = "nothing is killed; see in its pane which it is, then `ca pin %s <id>` and %s"

func (e *exam) locks() {
	own := proc.PIDs(e.OwnProcesses())
	for _, session := range slices.Compact([]string{e.Pin, e.Session()}) {
		use := e.facts.Use[session]
		for _, lock := range use.Stale {
			f := Report(StaleLock, lock.Path+": "+lock.Evidence, "remove the lock").about(session)
			f.Fix = Fix{Op: Unlock, Lock: lock}
			if !slices.Contains(own, lock.PID) {
				f.PIDs = []int{lock.PID}
			}
			e.add(f)
		}
		for _, h := range use.Holders {
			// Once the pin has moved on, who has the old session is no concern.
			if !h.Detached && !slices.Contains(own, h.PID) && session == e.Conversation() {
				evidence := fmt.Sprintf("%s has the session open: %s", h, h.Evidence)
				e.add(Report(Held, evidence, "close it there; ca never signals it").about(session, h.PID))
			}
		}
	}
}

func (e *exam) down() {
	note := func(evidence, action string, command advice.Command) {
		e.add(Note(Down, evidence, action, command).about(e.Pin))
	}
	switch resume := advice.CA("resume"); {
	case e.Live != nil && !e.Live.OnTerminal:
		evidence := fmt.Sprintf("its %s, pid %d, is %s", e.Home.Name, e.Live.Inner().PID, e.Reason)
		note(evidence, "run fg in its shell, or %s", e.command("restart", "--force"))
	case e.Stranger != nil && e.State == api.Unknown:
		const action = "set its bin to the program itself, or to a wrapper that keeps its name; %s ends what runs now"
		e.add(Report(Setup, e.Reason, action, e.command("stop", "--force")).about(e.Pin, e.Stranger.PID))
	case e.Asleep() && e.Run.Error != "":
		note(e.Run.Error, "mend that, and run %s", e.command("restart"))
	case e.Running() || !e.Wanted():
	case e.CheckName() != nil:
		note("it should be running, but "+e.CheckName().Error(), "rename that tmux session, then run %s", resume)
	case e.Run.Error != "":
		note(e.Run.Error, "start it with %s; a sweep starts nothing", e.command("up"))
	default:
		const evidence = "it should be running, and is not, as after a reboot"
		note(evidence, "bring it back with %s; a sweep starts nothing", resume)
	}
}

func (e *exam) dormant() {
	if why := e.Dormant(); why != "" {
		e.add(Note(Dormant, why, "give it any prompt, as with %s", e.command("send", "Carry on")).about(e.Session()))
	}
}

// expiryNotice is long enough for a user who is on holiday to see the note in time.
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
	evidence := e.Home.Name + " deletes a conversation that is left alone, and may delete this one " + when
	e.add(Note(Expiring, evidence, "%s", e.facts.KeepBy).about(e.Conversation()))
}

func (e *exam) files() {
	if checkup := e.facts.Checkup; checkup.Total > 0 {
		evidence := checkup.Damage[0].String()
		if checkup.Total > 1 {
			evidence += fmt.Sprintf(" (and %d more)", checkup.Total-1)
		}
		e.add(Report(Damaged, evidence, "mend it with %s", e.command("repair")).about(e.facts.Checked))
	}
	if err := e.facts.WorkspaceErr; err != nil {
		const action = "mount or restore it, or if it was moved run `ca move %s --dir <folder>`"
		e.add(Report(Workspace, err.Error(), action, e.Name))
	}
	oversized := func(what string, size, limit int64, action string, command advice.Command) {
		if limit > 0 && size > limit {
			evidence := fmt.Sprintf("its %s is %s, past %s", what, render.Bytes(size), render.Bytes(limit))
			e.add(Note(Oversized, evidence, action, command).about(e.Conversation()))
		}
	}
	oversized("event log", e.facts.LogBytes, e.facts.LogLimit, "start afresh with %s", e.command("new", "--carry-over"))
	oversized("memory", e.facts.MemoryBytes, e.facts.MemoryLimit, "free it with %s", e.command("restart"))
}
