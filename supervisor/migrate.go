package supervisor

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ca/configs"
	"ca/internal/fault"
	"ca/internal/files"
	"ca/internal/fleet"
	"ca/internal/journal"
	"ca/internal/render"
	"ca/internal/state"
)

// Migrated is what a migration changed, or would change.
type Migrated struct {
	Moves []Move `json:"agents"`
	// Files are the config files edited.
	Files    []string `json:"files"`
	Warnings []string `json:"warnings"`
}

// Move is one agent's change of workspace.
type Move struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

// migration is a planned change from one root folder to another.
type migration struct {
	from, to string
	edits    []configs.Edit
	// before and after are the records of the agents that move.
	before, after []state.Record
	Migrated
}

// move gives a path's place under the new root. The old root may be spelled
// with or without its symlinks.
func (m *migration) move(path string) (string, bool) {
	_, nested := files.Under(m.from, m.to)
	if _, there := files.Under(m.to, path); path == "" || there && nested {
		return "", false
	} else if rel, ok := files.Under(m.from, path); ok {
		return filepath.Join(m.to, rel), true
	} else if rel, ok := files.Under(files.Real(m.from), files.Real(path)); ok && !there {
		return filepath.Join(m.to, rel), true
	}
	return "", false
}

// Migrate repoints every setting that lies under the folder from to the same
// place under to, all or nothing. Both are absolute. It moves no files.
func (s *Supervisor) Migrate(ctx context.Context, from, to string, dryRun bool) (Migrated, error) {
	m := &migration{from: from, to: to, Migrated: Migrated{[]Move{}, []string{}, []string{}}}
	if from == to {
		return m.Migrated, fault.New(fault.Usage, "OLD and NEW are both %s; give the folder that the workspaces were moved to", from)
	}
	if !dryRun {
		unlock, err := s.lockFleet(ctx)
		if err != nil {
			return m.Migrated, err
		}
		defer unlock()
	}
	pending, err := s.fleet.State.Migration()
	switch {
	case err != nil:
	case pending == nil:
		err = s.planMigration(ctx, m)
	case pending.Old != from || pending.New != to:
		err = fmt.Errorf("another migration was interrupted; finish it first with `%s`", render.Shell("ca", "migrate", pending.Old, pending.New))
	default:
		err = s.replanMigration(m, pending)
	}
	for _, e := range m.edits {
		m.Files = append(m.Files, e.Path)
	}
	if err != nil || dryRun || pending == nil && len(m.edits)+len(m.after) == 0 {
		return m.Migrated, err
	}
	return m.Migrated, s.applyMigration(m, pending != nil)
}

// lockFleet keeps every agent still, and then reads the settings again.
func (s *Supervisor) lockFleet(ctx context.Context) (func(), error) {
	unlock, err := s.fleet.State.LockMigration(ctx)
	if err != nil {
		return nil, err
	}
	unlocks := []func(){unlock}
	unlockAll := func() {
		for _, unlock := range unlocks {
			unlock()
		}
	}
	agents, _ := s.fleet.Names()
	for _, name := range agents {
		if unlock, err = s.fleet.State.LockAgent(ctx, name); err != nil {
			unlockAll()
			return nil, err
		}
		unlocks = append(unlocks, unlock)
	}
	if s.fleet.Config, err = configs.Load(s.fleet.Config.Environ()); err != nil {
		unlockAll()
		return nil, fault.With(fault.Usage, err)
	}
	return unlockAll, nil
}

func (s *Supervisor) planMigration(ctx context.Context, m *migration) error {
	if err := files.CheckDir(m.to); err != nil {
		return fmt.Errorf("cannot use NEW, %w; move or copy the folders there first", err)
	}
	agents, err := s.fleet.Names()
	if base, moves := m.move(s.fleet.Config.WorkspaceBase); moves {
		// With OLD gone, an agent known only by its folder shows up only here.
		moved, listErr := s.fleet.FolderNames(base)
		agents, err = slices.Compact(slices.Sorted(slices.Values(append(agents, moved...)))), errors.Join(err, listErr, files.CheckDir(base))
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	snap, err := s.fleet.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...), Careful: true})
	if err != nil {
		return err
	}
	var running []string
	var problems []error
	for i := range snap.Agents {
		a := &snap.Agents[i]
		// The setting may have been changed by hand or by a variable already.
		from := a.Workspace
		if _, stale := m.move(a.Record.Workspace); stale {
			from = a.Record.Workspace
		}
		to, moves := m.move(from)
		if !moves {
			continue
		}
		if a.Running() {
			running = append(running, a.Name)
		}
		problems = append(problems, checkMove(a, from, to))
		m.Moves = append(m.Moves, Move{a.Name, from, to})
		m.before, m.after = append(m.before, a.Record), append(m.after, m.moved(a.Record, from, to))
	}
	if len(running) > 0 {
		list := strings.Join(running, " ")
		problems = append([]error{fault.New(fault.Busy, "still running: %s; run `ca drain %[1]s` first", list)}, problems...)
	}
	if err := cmp.Or(snap.TmuxErr, errors.Join(problems...)); err != nil && len(m.Moves) > 0 {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	var warnings []string
	m.edits, warnings, err = s.fleet.Config.Repoint(m.move)
	m.Warnings = append(m.Warnings, warnings...)
	return err
}

func checkMove(a *fleet.Agent, from, to string) error {
	if a.Blind != nil || a.Stray != nil {
		return fmt.Errorf("cannot tell whether %s is running: %s", a.Name, a.Reason)
	}
	err := files.CheckDir(to)
	neverRan := a.Record.Workspace == "" && a.Pin == "" && !files.Exists(from)
	if err != nil && (!neverRan || !files.Missing(err)) {
		return fmt.Errorf("%s's workspace is not under NEW (%w); move or copy it there", a.Name, err)
	}
	return a.RecordErr
}

// moved keeps the old folder in the record, since that is where Copilot has
// recorded the agent's sessions.
func (m *migration) moved(r state.Record, from, to string) state.Record {
	former := slices.Concat(r.Former, []string{from, files.Real(from), cmp.Or(r.Real, from)})
	r.Former = slices.Compact(slices.Sorted(slices.Values(former)))
	if dir, ok := m.move(r.Dir); ok {
		r.Dir = dir
	}
	if r.Workspace != "" {
		r.Workspace, r.Real = to, files.Real(to)
	}
	return r
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// replanMigration works out what an interrupted migration has yet to do.
func (s *Supervisor) replanMigration(m *migration, pending *state.Migration) error {
	edits, warnings, err := s.fleet.Config.Repoint(m.move)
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
		m.Moves = append(m.Moves, Move{r.Name, m.from, cmp.Or(r.Workspace, now.Workspace)})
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
