package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/internal/render"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
)

// Repair mends the agent's session, if nobody has it open.
func (d *Doctor) Repair(ctx context.Context, name string, dryRun bool) (r api.Repaired, err error) {
	err = d.WithAgent(ctx, name, func(a *fleet.Agent) error {
		if a.Running() {
			return api.Errorf(api.ExitHeld, "%s is %s, and its session must stay closed; `ca stop %[1]s` first", name, a.Describe())
		}
		if err := core.CheckHere(a); err != nil {
			return err
		}
		if a.PinErr != nil {
			return api.WithCode(api.ExitUsage, a.PinErr)
		}
		var err error
		if r.Session = cmp.Or(a.Place().Session, a.Run.Tried); r.Session == "" {
			r.Session, _, err = d.Choose(a, a.Home)
		}
		if err != nil {
			return err
		}
		if !a.Home.Sessions().Has(r.Session) {
			return fmt.Errorf("%s has no session to repair; see `ca sessions %[1]s`", name)
		}
		return d.repair(ctx, a, &r, dryRun)
	})
	r.Damage = append([]api.Damage{}, r.Damage...)
	return r, err
}

func (d *Doctor) repair(ctx context.Context, a *fleet.Agent, r *api.Repaired, dryRun bool) error {
	repairer, canRepair := a.Home.Sessions().(program.Repairer)
	if !canRepair {
		return fmt.Errorf("ca cannot repair %s's sessions; start afresh with `ca new %s`", a.Home.Name(), a.Name)
	}
	unlock, err := d.Locks.Session(ctx, r.Session)
	if err != nil {
		return err
	}
	defer unlock()
	unheld := func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return d.gate.FreeSession(ctx, a, a.Home, r.Session)
	}
	if err := unheld(); err != nil {
		return err
	}
	opts := checkOptions(a, r.Session, false)
	if dryRun {
		r.Checkup, err = repairer.Check(r.Session, opts)
		return err
	}
	backup := filepath.Join(d.State.Backups(), r.Session+d.Clock.Now().UTC().Format("-20060102T150405.000"))
	if r.Checkup, err = repairer.Repair(r.Session, opts, backup, unheld); err != nil || r.Total == 0 {
		return err
	}
	r.Backup = backup
	evidence := fmt.Sprintf("mended %s, first %s; the backup is in %s", render.Count(r.Total, "fault"), r.Damage[0], backup)
	d.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Repair, Session: r.Session, Evidence: evidence})
	if a.Run.Error == "" {
		return nil
	}
	return d.CloseRun(a)
}
