package reshape

import (
	"context"
	"errors"
	"fmt"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
)

// Rename gives an agent another name, and keeps its conversation, workspace, history and
// config. A running one is started again, since its processes carry the name.
func (rs *Reshape) Rename(ctx context.Context, from string, how api.Renaming) api.Outcome {
	to := how.To
	if err := checkNames(from, to); err != nil {
		return api.Failure(from, err)
	}
	r := &renaming{transplant: transplant{Reshape: rs}, from: from, to: to}
	r.intent = state.Reshape{Verb: state.Rename, From: from, To: to}
	r.edit = func() (*configs.Edit, error) { return rs.Config.RenameTable(from, to) }
	err := rs.gate.Pass(ctx, from, r.passage("Rename", how.Force, r.check, r.change))
	if err != nil && !errors.Is(err, errDone) && !r.intent.Whole {
		return api.Failure(from, err)
	}
	return rs.conclude(ctx, to, "renamed", r.after, err)
}

type renaming struct {
	transplant
	from, to string
	after    *fleet.Agent
}

func (r *renaming) check(ctx context.Context, a *fleet.Agent) error {
	pending, err := r.unfinished(r.intent)
	if err != nil {
		return err
	}
	r.resumed = pending != nil
	if r.resumed {
		r.intent = *pending
	} else if err := r.checkBothNames(ctx); err != nil {
		return err
	}
	return r.checkComeback(ctx, a, a.Workspace)
}

func (r *renaming) checkBothNames(ctx context.Context) error {
	if _, err := r.Known(r.from); err != nil {
		if _, newErr := r.Known(r.to); newErr == nil && r.State.RenamedTo(r.from) == r.to {
			return errDone
		}
		return err
	}
	return r.checkNameFree(ctx, r.to)
}

// change leaves the old name's files until the new one has taken over, so that one or
// the other is whole at every moment.
func (r *renaming) change(ctx context.Context, a *fleet.Agent) error {
	var err, startErr error
	r.after, err = r.Look(ctx, r.to)
	if err != nil {
		return err
	}
	// If an earlier run got as far as starting the new name, its files are newer than the
	// old name's, and must not be copied over.
	hasTakenOver := r.intent.Whole || r.after.Running() || r.after.Run.Phase != ""
	if !hasTakenOver {
		if err := r.copyAgent(ctx, a); err != nil {
			return fmt.Errorf("%w\n%w", err, errUnfinished(&r.intent))
		}
	}
	if !r.after.Running() {
		r.after, startErr = r.comeBack(ctx)
	}
	if err := r.dropOld(ctx, a); err != nil {
		return errors.Join(startErr, err, errUnfinished(&r.intent))
	}
	if startErr != nil {
		return fmt.Errorf("%s is now named %s, but: %w", r.from, r.to, startErr)
	}
	return nil
}

func (r *renaming) copyAgent(ctx context.Context, a *fleet.Agent) error {
	old, _, err := r.AfterEnd(a.Name)
	if err != nil {
		return err
	}
	// The workspace must not follow the name: neither the new one, nor the old one once
	// that has lost its table. One that was never made or used has nothing to keep.
	if old.Record.Workspace != "" || r.Config.Dir(r.from) != "" || files.Exists(old.Workspace) {
		old.Record.Dir = old.Workspace
	}
	record, run := old.Record, old.Run.Lasting()
	record.Name, run.Slept = r.to, old.Run.Slept
	// The new run file has no phase, so the record must say that the user left it.
	record.Running = record.Running && old.Run.Phase != state.Exited
	return inOrder(
		func() error { return r.State.SaveRecord(old.Record) },
		func() error { return r.State.SaveRecord(record) },
		func() error { return r.State.SaveRun(r.to, run) },
		func() error { return r.State.SaveSeen(r.to, r.State.Seen(r.from)) },
		func() error {
			if old.Pin == "" {
				return nil
			}
			return old.Home.Pins.SetPin(r.to, old.Pin)
		},
		func() error { return r.editConfig(ctx, r.edit, false) },
		func() error { return r.renameTmuxSession(ctx, a) },
		func() error {
			r.Journal.Add(journal.Entry{Agent: r.to, Kind: journal.Rename, Previous: r.from, Session: old.Pin, Evidence: "it was named " + r.from})
			return nil
		})
}

func (r *renaming) renameTmuxSession(ctx context.Context, a *fleet.Agent) error {
	if a.TmuxSession == "" {
		return nil
	}
	var namesakes []string
	for _, pane := range a.Panes {
		if pane.Namesake && pane.SessionID == a.TmuxSession {
			namesakes = append(namesakes, pane.ID)
		}
	}
	err := r.Tmux.RenameSession(ctx, a.TmuxSession, r.to, namesakes...)
	if now, lookErr := r.Look(ctx, r.from); err != nil && lookErr == nil && now.TmuxSession == "" {
		// Its only pane was the program itself, so it has ended with that.
		return nil
	}
	return err
}

func (r *renaming) dropOld(ctx context.Context, a *fleet.Agent) error {
	if err := r.gate.Release(ctx, a, r.evidence()); err != nil {
		return err
	}
	r.intent.Whole = true
	return inOrder(
		func() error { return r.State.SaveReshape(r.intent) },
		func() error { return r.State.MoveHistory(r.from, r.to) },
		func() error { return r.DropFiles(a, r.to) },
		func() error { return r.State.EndReshape(r.to) })
}
