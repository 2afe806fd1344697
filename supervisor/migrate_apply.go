package supervisor

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/state"
)

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// replanMigration works out what an interrupted migration has yet to do.
func (s *Supervisor) replanMigration(m *migration, pending *state.Migration) error {
	edits, warnings, err := s.fleet.Config.Repoint(m.move, m.inFlag)
	m.Warnings = append(m.Warnings, warnings...)
	for _, e := range edits {
		// A file that was done must not be moved again.
		if !slices.Contains(pending.Done, digest(e.Before)) {
			m.edits = append(m.edits, e)
		}
	}
	for _, r := range pending.Records {
		m.after = append(m.after, r)
		now := s.fleet.Load(r.Name)
		m.Moves = append(m.Moves, Move{Name: r.Name, From: m.from, To: cmp.Or(r.Workspace, now.Workspace)})
	}
	return err
}

// applyMigration stores its intent first. While that is stored no agent can
// start, so nothing ever runs on half of a migration.
func (s *Supervisor) applyMigration(m *migration, resumed bool) error {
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
		steps = append(steps, func() error { return s.fleet.State.SaveRecord(r) })
		undo = append(undo, func() error {
			if !m.before[i].Exists() {
				return files.Remove(s.fleet.State.RecordPath(r.Name))
			}
			return s.fleet.State.SaveRecord(m.before[i])
		})
	}
	if !resumed {
		if err := s.fleet.State.BeginMigration(intent); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	for i, step := range steps {
		if err := step(); err != nil {
			if resumed || runAll(undo[:i]) != nil || s.fleet.State.EndMigration() != nil {
				return fmt.Errorf("the migration is unfinished, and no agent can start until you run it again: %w", err)
			}
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	for _, move := range m.Moves {
		s.fleet.Journal.Add(journal.Entry{Agent: move.Name, Kind: journal.Migrate, Evidence: move.From + " to " + move.To})
	}
	return s.fleet.State.EndMigration()
}

func runAll(steps []func() error) error {
	var errs []error
	for _, step := range steps {
		errs = append(errs, step())
	}
	return errors.Join(errs...)
}
