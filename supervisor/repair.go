package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/journal"
	"ca/internal/program/copilot"
	"ca/internal/render"
)

// Repaired is what a repair found in a session.
type Repaired struct {
	Session string `json:"session"`
	copilot.Checkup
	// Backup is the folder with the files as they were, or "" if none changed.
	Backup string `json:"backup"`
}

// Repair mends the agent's session, if nobody has it open.
func (s *Supervisor) Repair(ctx context.Context, name string, dryRun bool) (r Repaired, err error) {
	err = s.withAgent(ctx, name, func(a *fleet.Agent) error {
		if a.Running() {
			return fault.New(fault.Held, "%s is running and has its session open; `ca stop %[1]s` first", name)
		}
		pin, err := s.pinOf(a)
		if r.Session = cmp.Or(pin, a.Run.Tried); r.Session == "" && err == nil {
			r.Session, _, err = s.fleet.Pins.Choose(a.ForResolver())
		}
		if err != nil {
			return err
		}
		if !s.fleet.Home.Has(r.Session) {
			return fmt.Errorf("%s has no session to repair; see `ca sessions %[1]s`", name)
		}
		return s.repair(ctx, a, &r, dryRun)
	})
	r.Damage = append([]copilot.Damage{}, r.Damage...)
	return r, err
}

func (s *Supervisor) repair(ctx context.Context, a *fleet.Agent, r *Repaired, dryRun bool) error {
	unlock, err := s.fleet.State.LockSession(ctx, r.Session)
	if err != nil {
		return err
	}
	defer unlock()
	unheld := func() error { return cmp.Or(ctx.Err(), s.checkFree(ctx, a, r.Session)) }
	if err := unheld(); err != nil {
		return err
	}
	if r.Checkup, err = s.fleet.Home.Check(r.Session, checkOptions(s.fleet.Home, a, r.Session, false)); err != nil || r.Total == 0 || dryRun {
		return err
	}
	backup := filepath.Join(s.fleet.State.Backups(), r.Session+time.Now().UTC().Format("-20060102T150405.000"))
	if err := s.fleet.Home.Repair(r.Session, r.Checkup, backup, unheld); err != nil {
		return err
	}
	r.Backup = backup
	evidence := fmt.Sprintf("mended %s, first %s; the backup is in %s", render.Count(r.Total, "fault"), r.Damage[0], backup)
	s.fleet.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Repair, Session: r.Session, Evidence: evidence})
	if a.Run.Error == "" {
		return nil
	}
	return s.forgetLog(a)
}
