package reshape

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
)

// migration is a planned change from one root folder to another.
type migration struct {
	from, to string
	at       time.Time
	edits    []configs.Edit
	// before and after are the records of the agents that move.
	before, after []state.Record
	api.Migrated
}

// move gives a path's place under the new root. The old root may be spelled in another way than the
// path has it.
func (m *migration) move(path string) (string, bool) {
	_, isNewInOld := files.Under(m.from, m.to)
	_, isUnderNew := files.Under(m.to, path)
	if path == "" || isUnderNew && isNewInOld {
		return "", false
	}
	below, moves := files.Under(m.from, path)
	if !moves && !isUnderNew {
		below, moves = files.Inside(m.from, path)
	}
	if !moves {
		return "", false
	}
	return filepath.Join(m.to, below), true
}

// moves returns the migration as a recipe follows it.
func (m *migration) moves() []recipe.Move {
	return []recipe.Move{{From: m.from, To: m.to}, {From: files.Real(m.from), To: m.to}}
}

// inFlag gives the paths in a flag's word their places under the new root.
func (m *migration) inFlag(word string) string { return recipe.Repoint(word, m.moves()) }

// Migrate repoints every setting that lies under the folder From to the same
// place under To, all or nothing. Both are absolute. It moves no files.
func (rs *Reshape) Migrate(ctx context.Context, how api.Migration) (api.Migrated, error) {
	from, to := how.From, how.To
	m := &migration{from: from, to: to, at: rs.Clock.Now()}
	m.Migrated = api.Migrated{Moves: []api.Move{}, Files: []string{}, Warnings: []string{}}
	if from == to {
		return m.Migrated, api.Errorf(api.ExitUsage, "OLD and NEW are both %s; give the folder that the workspaces were moved to", from)
	}
	if !how.DryRun {
		unlock, err := rs.lockFleet(ctx)
		if err != nil {
			return m.Migrated, err
		}
		defer unlock()
	}
	pending, err := rs.State.Migration()
	switch {
	case err != nil:
	case pending == nil:
		err = rs.planMigration(ctx, m)
	case pending.Old != from || pending.New != to:
		err = advice.Errorf("another migration was interrupted; finish it first with %s",
			advice.CA("migrate", pending.Old, pending.New))
	default:
		err = rs.replanMigration(ctx, m, pending)
	}
	for _, e := range m.edits {
		m.Files = append(m.Files, e.Path)
	}
	if err != nil || how.DryRun || pending == nil && len(m.edits)+len(m.after) == 0 {
		return m.Migrated, err
	}
	return m.Migrated, rs.applyMigration(m, pending != nil)
}

// lockFleet keeps every agent still, and then reads the settings again.
func (rs *Reshape) lockFleet(ctx context.Context) (func(), error) {
	unlock, err := rs.Locks.Migration(ctx)
	if err != nil {
		return nil, err
	}
	agents, _ := rs.Names()
	unlockAgents, err := rs.Locks.Agents(ctx, agents...)
	if err != nil {
		unlock()
		return nil, err
	}
	unlockAll := func() { unlockAgents(); unlock() }
	if err := rs.ReloadConfig(); err != nil {
		unlockAll()
		return nil, err
	}
	return unlockAll, nil
}

func (rs *Reshape) planMigration(ctx context.Context, m *migration) error {
	if err := files.CheckDir(m.to); err != nil {
		return fmt.Errorf("cannot use NEW, %w; move or copy the folders there first", err)
	}
	agents, err := rs.Names()
	if base, moves := m.move(rs.Config.WorkspaceBase); moves {
		// With OLD gone, an agent known only by its folder shows up only here.
		moved, listErr := rs.FolderNames(base)
		agents = slices.Compact(slices.Sorted(slices.Values(append(agents, moved...))))
		err = errors.Join(err, listErr, files.CheckDir(base))
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	snap, err := rs.Observe(ctx, fleet.Scope{Names: append([]string{}, agents...), WithScreens: true})
	if err != nil {
		return err
	}
	var running []string
	var problems []error
	for _, a := range snap.Agents {
		if rs.HasLauncherDir(a) && a.Record.Workspace == "" {
			// Only its record can take it out of the shell launcher's base.
			a.Record.Dir = a.Workspace
		}
		if moves, err := m.planAgent(a, rs.Recipe(a)); moves {
			problems = append(problems, err, rs.Holds().Named(a.Name).Err())
			if a.Running() {
				running = append(running, a.Name)
			}
		}
	}
	err = cmp.Or(snap.TmuxErr, errors.Join(problems...))
	// The other problems are normal until the agents have been drained and moved.
	err = errors.Join(errStillRunning(running), err)
	if len(running) > 0 {
		err = api.WithCode(api.ExitBusy, err)
	}
	if err != nil && len(m.Moves) > 0 {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	var warnings []string
	m.edits, warnings, err = rs.Config.Repoint(m.move, m.inFlag)
	m.Warnings = append(m.Warnings, warnings...)
	return err
}

// errStillRunning is nil if no agent is.
func errStillRunning(agents []string) error {
	if len(agents) == 0 {
		return nil
	}
	drain := append(advice.CA("drain"), agents...)
	return api.Errorf(api.ExitBusy, "still running: %s; run %s first", strings.Join(agents, " "), drain)
}

// planAgent adds an agent to the migration if its workspace moves, or the folder
// that it was working in does, or a path in the recipe of its last start.
func (m *migration) planAgent(a *fleet.Agent, last recipe.Recipe) (bool, error) {
	// The setting may have been changed by hand or by a variable already.
	from := a.Workspace
	if _, stale := m.move(a.Record.Workspace); stale {
		from = a.Record.Workspace
	}
	to, workspaceMoves := m.move(from)
	dir := a.Relocated(a.Place().Dir)
	_, inWorkspace := files.Inside(a.Workspace, dir)
	newDir, dirMoves := m.move(dir)
	dirMoves = dirMoves && !inWorkspace
	flagsMove := slices.ContainsFunc(last.Flags, func(f recipe.Flag) bool {
		moves := func(word string) bool { return m.inFlag(word) != word }
		return !f.Implied && slices.ContainsFunc(slices.Concat(f.Words, f.Needs), moves)
	})
	if !workspaceMoves && !dirMoves && !flagsMove {
		return false, nil
	}
	after, move, err := a.Record, api.Move{Name: a.Name, From: m.from, To: m.to}, a.RecordErr
	if dirMoves {
		move = api.Move{Name: a.Name, From: dir, To: newDir}
	}
	arrival := &state.Arrival{At: m.at}
	if workspaceMoves {
		arrival.Dirs = append(arrival.Dirs, files.Real(to))
		after, move, err = m.moved(a.Record, from, to), api.Move{Name: a.Name, From: from, To: to}, checkMove(a, from, to)
	}
	if dirMoves {
		arrival.Dirs = append(arrival.Dirs, files.Real(newDir))
		after.Moves = append(slices.Clip(after.Moves), recipe.Move{From: dir, To: newDir})
	}
	after.Arrival = arrival
	next := last.Migrated(m.moves()...)
	if a.Record.Exists() {
		after.SetRecipe(next)
	}
	err = cmp.Or(err, m.checkRecipe(a, next))
	m.Moves, m.before, m.after = append(m.Moves, move), append(m.before, a.Record), append(m.after, after)
	return true, err
}

// checkRecipe refuses what could not work under the new root.
func (m *migration) checkRecipe(a *fleet.Agent, next recipe.Recipe) error {
	anchor := program.AnchorOf(a.Home.Sessions(), a.Place().Session)
	if _, isLeftBehind := m.move(anchor.Dir); isLeftBehind {
		return fleet.ErrAnchored(a.Home, a.Name, anchor.Dir)
	}
	return launch.CheckPaths(a.Name, next, func(path string) bool {
		_, isUnderNew := files.Under(m.to, path)
		return isUnderNew
	})
}

func checkMove(a *fleet.Agent, from, to string) error {
	if a.ObserveErr != nil || a.OutsideTmux != nil {
		return fmt.Errorf("cannot tell whether %s is running: %s", a.Name, a.Reason)
	}
	err := files.CheckDir(to)
	neverRan := a.Record.Workspace == "" && a.Pin == "" && !files.Exists(from)
	if err != nil && (!neverRan || !files.Missing(err)) {
		return fmt.Errorf("%s's workspace is not under NEW (%w); move or copy it there", a.Name, err)
	}
	return a.RecordErr
}

// moved keeps the old folder in the record, since that is where the program has
// recorded the agent's sessions.
func (m *migration) moved(r state.Record, from, to string) state.Record {
	former := slices.Concat(r.Former, []string{from, files.Real(from), cmp.Or(r.Real, from)})
	r.Former = slices.Compact(slices.Sorted(slices.Values(former)))
	if dir, ok := m.move(r.Dir); ok {
		r.Dir = dir
	}
	if old := r.Worktree; old != nil {
		tree := *old
		for _, path := range []*string{&tree.Repo, &tree.Path} {
			if dir, ok := m.move(*path); ok {
				*path = dir
			}
		}
		r.Worktree = &tree
	}
	if r.Workspace != "" {
		r.Workspace, r.Real = to, files.Real(to)
	}
	return r
}
