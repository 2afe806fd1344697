package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/internal/render"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
)

// Repair mends the agent's session, if nobody has it open.
func (d *Doctor) Repair(ctx context.Context, name string, dryRun bool) (r api.Repaired, err error) {
	err = d.WithExistingAgent(ctx, name, func(a *fleet.Agent) error {
		if a.Running() {
			return api.Errorf(api.ExitHeld, "%s is %s, and its session must stay closed; %s first",
				name, a.Describe(), advice.CA("stop", name))
		}
		if err := core.CheckHere(a); err != nil {
			return err
		}
		if a.PinErr != nil {
			return api.WithCode(api.ExitUsage, a.PinErr)
		}
		var err error
		r.Session = cmp.Or(a.Place().Session, a.Run.Tried)
		if r.Session == "" {
			r.Session, _, err = d.Choose(a, a.Home)
		}
		if err != nil {
			return err
		}
		if !a.Home.Sessions().Has(r.Session) {
			return advice.Errorf("%s has no session to repair; see %s", name, advice.CA("sessions", name))
		}
		return d.repair(ctx, a, &r, dryRun)
	})
	r.Damage = append([]api.Damage{}, r.Damage...)
	return r, err
}

func (d *Doctor) repair(ctx context.Context, a *fleet.Agent, r *api.Repaired, dryRun bool) error {
	repairer, canRepair := a.Home.Sessions().(program.Repairer)
	if !canRepair {
		return advice.Errorf("ca cannot repair %s's sessions; start afresh with %s",
			a.Home.Name, advice.CA("new", a.Name))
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
	r.Checkup, err = repairer.Repair(r.Session, opts, backup, unheld)
	if err != nil || r.Total == 0 {
		return err
	}
	r.Backup = backup
	evidence := fmt.Sprintf("mended %s, first %s; the backup is in %s",
		render.Count(r.Total, "fault"), r.Damage[0], backup)
	d.Note(journal.Repair, a.Name, r.Session, evidence)
	if a.Run.Error == "" {
		return nil
	}
	return d.CloseRun(a)
}
