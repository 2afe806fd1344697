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
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/render"
	"ca/internal/state"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
	"ca/supervisor/internal/worktree"
)

// Fork makes and starts a second agent on a copy of an agent's conversation, with its
// flags, settings and environment. The first is only read, so it may be at work.
func (rs *Reshape) Fork(ctx context.Context, from string, how api.Forking) api.Outcome {
	to := how.To
	if err := checkNames(from, to); err != nil {
		return api.Failure(to, err)
	}
	f := &forking{Reshape: rs, intent: state.Reshape{Verb: state.Fork, From: from, To: to}}
	f.intent.Dir, f.intent.Worktree, f.intent.Branch = how.Fork.Dir, how.Fork.Worktree, how.Fork.Branch
	var after *fleet.Agent
	rs.launcher.UnlockKeychain(ctx)
	err := rs.WithAgent(ctx, to, func(a *fleet.Agent) (err error) {
		if err := f.check(ctx, a); err != nil {
			return err
		}
		if err := f.makeAgent(ctx, a); err != nil {
			if !f.resumed && !rs.Load(to).Record.Exists() {
				return errors.Join(err, rs.State.EndReshape(to))
			}
			return errors.Join(err, errUnfinished(&f.intent))
		}
		// The agent is whole now, so after a failure any launch may try again.
		after, err = f.startAgent(ctx)
		return errors.Join(err, rs.State.EndReshape(to))
	})
	return rs.conclude(ctx, to, "forked", after, err)
}

type forking struct {
	*Reshape
	intent  state.Reshape
	resumed bool
	// source is the agent that is copied, and session and env are its own.
	source  *fleet.Agent
	session string
	env     environ.List
	tree    worktree.Plan
}

func (f *forking) check(ctx context.Context, a *fleet.Agent) error {
	pending, err := f.unfinished(f.intent)
	if err != nil {
		return err
	}
	asked := f.intent.Command()
	f.resumed = pending != nil
	if f.resumed {
		f.intent = *pending
		if !slices.Equal(asked, pending.Command()) {
			return errUnfinished(pending)
		}
	} else if err := f.checkNameFree(ctx, a.Name); err != nil {
		switch forked := a.Record.Forked; {
		case forked == nil || !slices.Equal(forked.Command, asked) || forked.Turn != a.LastTurn(false).ID:
			return err
		case !a.NeedsSetup():
			return errDone
		}
		// Its on_create failed, and gets another try.
		f.resumed = true
	}
	switch err := f.readSource(ctx); {
	case f.resumed && a.Pin != "":
		// The copy is whole, so the source may have changed or gone since.
		return nil
	case f.resumed && err != nil:
		return advice.Errorf("%w\ngive the unfinished fork up with %s", err, advice.CA("forget", a.Name))
	case err != nil:
		return err
	}
	dir := cmp.Or(f.intent.Dir, f.source.Cwd())
	if err := files.CheckDir(dir); err != nil {
		return api.Errorf(api.ExitUsage, "%s cannot work in %w; give a folder that exists with --dir", a.Name, err)
	}
	if f.intent.Worktree && !a.Record.Exists() {
		f.tree, err = f.launcher.PlanWorktree(a.Name, dir, f.intent.Branch, f.resumed)
		if err != nil {
			return err
		}
	}
	// The copy has no table yet, and its worktree is not there to look in.
	next, err := f.recipeFor(f.source.Name, dir, f.moves(nil))
	if err == nil && f.intent.Dir != "" {
		err = launch.CheckPaths(a.Name, next, launch.EveryPath)
	}
	return err
}

// moves returns those that take the first agent's folders to the copy's, which may have a worktree.
func (f *forking) moves(tree *state.Worktree) (moves []recipe.Move) {
	if tree == nil {
		if f.intent.Dir == "" {
			return nil
		}
		return launch.MovesInto(f.source, f.intent.Dir)
	}
	top := f.WorkingTree(cmp.Or(f.intent.Dir, f.source.Cwd()))
	for _, move := range launch.MovesInto(f.source, tree.Path) {
		if below, isInside := files.Inside(top, move.From); isInside {
			move.To = filepath.Join(tree.Path, below)
		}
		moves = append(moves, move)
	}
	return append(moves, recipe.Move{From: top, To: tree.Path})
}

// recipeFor returns that of the copy, if it had the table of that name and worked in dir.
func (f *forking) recipeFor(name, dir string, moves []recipe.Move) (recipe.Recipe, error) {
	original, err := f.launcher.Departing(f.source)
	if err != nil {
		return original, err
	}
	config, err := f.launcher.ConfigFor(f.source, original, f.env)
	if err != nil {
		return original, err
	}
	original = original.Relocated(files.Exists, moves...)
	project := program.ProjectDir(f.source.Home.Sessions(), f.session, dir)
	sources := f.launcher.SourcesOf(&fleet.Agent{Name: name, Home: f.source.Home}, config, f.env, project)
	next, err := recipe.Next(original, sources.Read(original.Own()), original.Settings, recipe.Elsewhere)
	if err != nil {
		return next, api.Errorf(api.ExitUsage, "%s cannot be copied, since %w", f.source.Name, err)
	}
	return next, f.Caller.CheckMayStart(name, f.source.Home, config, next)
}

func (f *forking) readSource(ctx context.Context) (err error) {
	f.env = f.Env()
	if _, err := f.Known(f.intent.From); err != nil {
		return err
	}
	f.source, err = f.Look(ctx, f.intent.From)
	if err != nil {
		return err
	}
	source := f.source
	env, err := f.EnvironOf(source)
	err = cmp.Or(core.CheckHere(source), err)
	if err != nil {
		return err
	}
	f.env = env
	if err := source.CheckPin(); err != nil {
		return err
	}
	f.session = source.Place().Session
	if f.session == "" {
		f.session, _, err = f.Choose(source, source.Home)
	}
	if err == nil && source.Home.Sessions().Unprompted(f.session) {
		err = advice.Errorf("%s has no conversation to copy yet; make a new agent with %s",
			source.Name, advice.CA("up", f.intent.To))
	}
	return err
}

// makeAgent writes the pin last, so an agent that has one is whole.
func (f *forking) makeAgent(ctx context.Context, a *fleet.Agent) error {
	if a.Pin != "" {
		return nil
	}
	source, sessions := f.source, f.source.Home.Sessions()
	f.intent.Session = cmp.Or(f.intent.Session, sessions.NewID())
	if err := f.State.SaveReshape(f.intent); err != nil {
		return err
	}
	like := f.RecordOf(source)
	record := state.Record{Name: a.Name, Program: like.Program, Home: like.Home, Bin: like.Bin}
	record.Dir = cmp.Or(f.intent.Dir, source.Workspace)
	run := state.Run{Session: f.intent.Session, Dir: cmp.Or(f.intent.Dir, source.Cwd()), HasHistory: true}
	if a.Record.Exists() {
		record = a.Record
	} else if f.intent.Worktree {
		if err := f.launcher.MakeWorktree(f.tree, &record); err != nil {
			return err
		}
	}
	if f.intent.Worktree {
		run.Dir = record.Dir
	} else if f.intent.Dir == "" {
		// Whichever of the two is forgotten last says how to remove it.
		record.Worktree = like.Worktree
	}
	if err := f.copySession(ctx, run.Dir); err != nil {
		return err
	}
	last := sessions.LastTurn(run.Session, false)
	record.Forked = &state.Forked{Command: f.intent.Command(), Turn: last.ID}
	if err := f.State.SaveRecord(record); err != nil {
		return err
	}
	copyTable := func() (*configs.Edit, error) { return f.Config.CopyTable(source.Name, a.Name) }
	if err := f.editConfig(ctx, copyTable, false); err != nil {
		f.User.Say("%s gets only the restrictions in [agents.%s], so copy the rest yourself: %v", a.Name, source.Name, err)
	}
	var tree *state.Worktree
	if f.intent.Worktree {
		tree = record.Worktree
	}
	next, err := f.recipeFor(a.Name, run.Dir, f.moves(tree))
	if err == nil && tree != nil {
		// A worktree has only what git tracks.
		inTree := func(path string) bool { _, isInside := files.Inside(tree.Path, path); return isInside }
		err = launch.CheckPaths(a.Name, next, inTree)
	}
	if err != nil {
		return err
	}
	record.SetRecipe(next)
	run.Settings = next.Settings
	if err := errors.Join(f.State.SaveRecord(record), f.State.SaveRun(a.Name, run)); err != nil {
		return err
	}
	// Its last result is the first agent's news.
	f.MarkShown(a.Name, last)
	evidence := "a copy of " + source.Name + "'s session " + f.session
	f.Journal.Add(journal.Entry{Agent: a.Name, Kind: journal.Fork, Previous: source.Name, Session: run.Session, Evidence: evidence})
	a.Home = source.Home
	return f.SetPin(a, run.Session, "it was forked from "+source.Name)
}

func (f *forking) copySession(ctx context.Context, dir string) error {
	source, to := f.source, f.intent.To
	if source.Home.Sessions().Has(f.intent.Session) {
		return nil
	}
	dropped, err := source.Home.Sessions().Fork(ctx, f.session, f.intent.Session, dir)
	if err != nil {
		return fmt.Errorf("cannot copy %s's session: %w", source.Name, err)
	}
	if source.HasTurn() {
		f.User.Say("%s is in a turn, which goes on; %s has it as far as it has got", source.Name, to)
	}
	if dropped.Schedules > 0 {
		f.User.Say("%s keeps its %s, and %s has none", source.Name, render.Count(dropped.Schedules, "schedule"), to)
	}
	return nil
}

func (f *forking) startAgent(ctx context.Context) (*fleet.Agent, error) {
	a, err := f.Look(ctx, f.intent.To)
	if err == nil {
		a, err = f.launcher.WaitWhileStarting(ctx, a)
	}
	if err != nil || a.Running() {
		return a, err
	}
	p, err := f.planReshaped(ctx, a, orderFor(f.intent, f.env))
	if err != nil {
		return nil, fmt.Errorf("%s was made, but not started: %w", f.intent.To, err)
	}
	return f.launcher.Start(ctx, a, p)
}
