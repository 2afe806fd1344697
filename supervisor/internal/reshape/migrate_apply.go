package reshape

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// replanMigration works out what an interrupted migration has yet to do. Whatever has been done to an
// agent since, such as a stop, a pin or a forget, stands.
func (rs *Reshape) replanMigration(ctx context.Context, m *migration, pending *state.Migration) error {
	edits, warnings, editErr := rs.Config.Repoint(m.move, m.inFlag)
	m.Warnings = append(m.Warnings, warnings...)
	for _, e := range edits {
		// A file that was done must not be moved again.
		if !slices.Contains(pending.Done, digest(e.Before)) {
			m.edits = append(m.edits, e)
		}
	}
	agents := []string{}
	for _, planned := range pending.Records {
		agents = append(agents, planned.Name)
	}
	snap, err := rs.Observe(ctx, fleet.Scope{Names: agents})
	if err != nil {
		return err
	}
	var running []string
	for i, planned := range pending.Records {
		a := snap.Agents[i]
		if err := cmp.Or(a.ObserveErr, a.RecordErr); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		if a.Running() {
			running = append(running, a.Name)
		}
		wasForgotten := !a.Record.Exists() && (planned.Exists() || rs.CheckStillThere(a) != nil)
		if !wasForgotten {
			m.after = append(m.after, withPlaces(a.Record, planned))
			m.Moves = append(m.Moves, api.Move{Name: a.Name, From: m.from, To: cmp.Or(planned.Workspace, a.Workspace)})
		}
	}
	return cmp.Or(errStillRunning(running), editErr)
}

// withPlaces returns a record as it is now, with all that a migration changes as it was planned.
func withPlaces(now, planned state.Record) state.Record {
	now.Dir, now.Workspace, now.Real, now.Former = planned.Dir, planned.Workspace, planned.Real, planned.Former
	now.Worktree, now.Moves, now.Arrival = planned.Worktree, planned.Moves, planned.Arrival
	now.Recipe, now.Flags, now.ConfigFlags = planned.Recipe, planned.Flags, planned.ConfigFlags
	return now
}

// applyMigration stores its intent first. While that is stored no agent can
// start, so nothing ever runs on half of a migration.
func (rs *Reshape) applyMigration(m *migration, resumed bool) error {
	intent := state.Migration{Old: m.from, New: m.to, Records: m.after}
	var steps, undo []func() error
	for _, e := range m.edits {
		intent.Done = append(intent.Done, digest(e.After))
		steps = append(steps, func() error { return files.Write(e.Path, e.After) })
		undo = append(undo, func() error {
			if e.Before == nil {
				return files.Remove(e.Path)
			}
			return files.Write(e.Path, e.Before)
		})
	}
	for i, r := range m.after {
		steps = append(steps, func() error { return rs.State.SaveRecord(r) })
		undo = append(undo, func() error {
			if !m.before[i].Exists() {
				return files.Remove(rs.State.RecordPath(r.Name))
			}
			return rs.State.SaveRecord(m.before[i])
		})
	}
	if !resumed {
		if err := rs.State.BeginMigration(intent); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	for i, step := range steps {
		if err := step(); err != nil {
			if resumed || runAll(undo[:i]) != nil || rs.State.EndMigration() != nil {
				return fmt.Errorf("the migration is unfinished, and no agent can start until you run it again: %w", err)
			}
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	for _, move := range m.Moves {
		rs.Note(journal.Migrate, move.Name, "", move.From+" to "+move.To)
	}
	return rs.State.EndMigration()
}

func runAll(steps []func() error) error {
	var errs []error
	for _, step := range steps {
		errs = append(errs, step())
	}
	return errors.Join(errs...)
}
