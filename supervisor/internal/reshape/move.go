package reshape

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
)

// Move gives one agent another workspace, which is absolute and must exist. It moves no
// files. A running agent is started again there.
func (rs *Reshape) Move(ctx context.Context, name string, how api.Relocation) api.Outcome {
	m := &moving{transplant: transplant{Reshape: rs}, dir: how.To}
	m.edit = func() (*configs.Edit, error) { return rs.Config.SetDir(name, how.To) }
	m.intent = state.Reshape{Verb: state.Relocate, From: name, To: name}
	err := rs.gate.Pass(ctx, name, m.passage("Move", how.Force, m.check, m.change))
	if errors.Is(err, errDone) && m.resumed {
		// The run that made it may still be under way, and then ends it itself.
		err = cmp.Or(rs.WithAgent(ctx, name, func(*fleet.Agent) error { return m.endIfOwn() }), err)
	}
	return rs.conclude(ctx, name, "moved", m.after, err)
}

type moving struct {
	transplant
	dir   string
	after *fleet.Agent
}

func (m *moving) check(ctx context.Context, a *fleet.Agent) error {
	if err := files.CheckDir(m.dir); err != nil {
		return api.Errorf(api.ExitUsage, "cannot move %s to %w; %s moves no files, so move or make the folder first",
			a.Name, err, advice.CA("move"))
	}
	pending, err := m.unfinished(m.intent)
	if err != nil {
		return err
	}
	// A move that cannot be finished gives way to one to another folder.
	m.resumed = pending != nil
	if m.resumed {
		m.intent = *pending
	}
	_, worksThere := files.Inside(m.dir, a.Cwd())
	switch {
	case !m.resumed && worksThere && a.Workspace == m.dir:
		return errDone
	case m.resumed && m.intent.Dir == m.dir && a.Hosted() && a.Host.ID != m.intent.Host:
		// Only the move can have started that host.
		return errDone
	case !m.resumed || m.intent.Dir != m.dir:
		m.intent.Dir, m.intent.Cwd = m.dir, counterpart(a, m.dir)
	}
	if err := m.checkComeback(ctx, a, m.dir); err != nil {
		return err
	}
	return m.checkRecipe(a)
}

// checkRecipe refuses what could not work in the new folder.
func (m *moving) checkRecipe(a *fleet.Agent) error {
	anchor := program.AnchorOf(a.Home.Sessions(), a.Place().Session)
	if _, isInside := files.Inside(m.dir, anchor.Dir); anchor.Dir != "" && !isInside {
		return api.WithCode(api.ExitUsage, fleet.ErrAnchored(a.Home, a.Name, anchor.Dir))
	}
	last := m.launcher.LastRecipe(a, m.env).Relocated(files.Exists, launch.MovesInto(a, m.dir)...)
	next, err := m.launcher.Comeback(a, last, m.env, m.intent.Cwd)
	if err != nil {
		return err
	}
	return launch.CheckPaths(a.Name, next, launch.EveryPath)
}

func (m *moving) endIfOwn() error {
	if pending, err := m.State.ReshapeHolding(m.intent.To); pending == nil || *pending != m.intent {
		return err
	}
	return m.State.EndReshape(m.intent.To)
}

// counterpart returns the folder in another workspace that stands for the one in which
// an agent works.
func counterpart(a *fleet.Agent, workspace string) string {
	below, inside := files.Inside(a.Workspace, a.Cwd())
	if dir := filepath.Join(workspace, below); inside && files.CheckDir(dir) == nil {
		return dir
	}
	return workspace
}

func (m *moving) change(ctx context.Context, a *fleet.Agent) error {
	old, _, err := m.AfterEnd(a.Name)
	if err != nil {
		return err
	}
	record, run := old.Record, old.Run
	record.SetRecipe(m.Recipe(old).Relocated(files.Exists, launch.MovesInto(old, m.dir)...))
	left := slices.Concat(record.Left, []string{old.Workspace, record.Workspace, record.Real})
	left = slices.DeleteFunc(left, func(dir string) bool { return dir == "" || dir == m.dir })
	record.Left = slices.Compact(slices.Sorted(slices.Values(left)))
	record.Dir, record.Workspace, record.Real, record.Moves = m.dir, m.dir, files.Real(m.dir), nil
	record.Home, record.Arrival = old.Home.DataDir, &state.Arrival{At: m.Clock.Now(), Dirs: []string{record.Real}}
	// The old program's log would tell of the old folder.
	run.Dir, run.Log = m.intent.Cwd, ""
	err = inOrder(
		func() error { return m.State.SaveRecord(record) },
		func() error { return m.SaveRun(old, run) },
		func() error { return m.editConfig(ctx, m.edit, false) })
	if err != nil {
		return errors.Join(err, errUnfinished(&m.intent))
	}
	m.Note(journal.Move, a.Name, "", old.Workspace+" to "+m.dir)
	m.after, err = m.comeBack(ctx)
	if err != nil {
		err = fmt.Errorf("%s has moved, but: %w", a.Name, err)
		return errors.Join(err, m.gate.Release(ctx, a, m.evidence()), m.State.EndReshape(a.Name))
	}
	m.launcher.SayIfTreeIsShared(m.after, m.intent.Cwd)
	return m.State.EndReshape(a.Name)
}
