package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/journal"
	"ca/internal/names"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/program/registry"
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/archive"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
)

// Import makes an agent of an export, and leaves it stopped. It checks the whole archive
// before it changes anything, and running it again finishes it.
func (t *Transfer) Import(ctx context.Context, from io.Reader, how api.Import) api.Outcome {
	in, err := archive.Open(from)
	if err != nil {
		return api.Failure(how.Name, err)
	}
	i := &importing{Transfer: t, passport: in.Passport, how: how, result: "imported"}
	if away := in.Away; away == nil || how.Ticket == "" || away.Ticket != how.Ticket {
		// Only a move, whose source is fenced, may lift a fence here.
		i.passport.Away, i.passport.Tickets, i.how.Ticket = nil, nil, ""
	}
	name := cmp.Or(how.Name, in.Name)
	kind, err := registry.ParseKind(in.Program)
	err = cmp.Or(names.Check(name), err)
	if err != nil {
		return api.Failure(name, api.WithCode(api.ExitUsage, err))
	}
	staging, err := t.makeStaging()
	if err != nil {
		return api.Failure(name, err)
	}
	defer func() { _ = os.RemoveAll(staging) }()
	i.unpacked = registry.Open(kind, staging)
	i.paths, err = in.Unpack(ctx, staging)
	if err == nil && i.how.Ticket == "" {
		err = i.askAboutFlags(name)
	}
	if err == nil {
		err = t.WithAgent(ctx, name, func(a *fleet.Agent) error { return i.takeIn(context.WithoutCancel(ctx), a) })
	}
	if err != nil {
		return api.Failure(name, err)
	}
	a, err := t.Look(ctx, name)
	return core.Conclude(name, a, i.result, err)
}

// makeStaging also removes the folders of imports that were killed.
func (t *Transfer) makeStaging() (string, error) {
	dir := t.State.Imports()
	left, _ := files.Names(dir)
	for _, name := range left {
		digits, _, _ := strings.Cut(name, "-")
		if pid, err := strconv.Atoi(digits); err == nil {
			if _, alive := proc.Lookup(pid); !alive {
				t.User.Warn(os.RemoveAll(filepath.Join(dir, name)))
			}
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(dir, fmt.Sprint(os.Getpid(), "-"))
}

type importing struct {
	*Transfer
	passport api.Passport
	how      api.Import
	// unpacked is the program, with a home that holds only the archive's paths.
	unpacked program.Program
	paths    []string
	result   string
	// trusts is true if the user has accepted the archive's flags.
	trusts bool
}

// takeIn needs the agent's lock.
func (i *importing) takeIn(ctx context.Context, a *fleet.Agent) error {
	p, ticket := i.passport, i.how.Ticket
	if ticket != "" {
		receipt, err := i.receiptOf(ticket)
		if fate, _ := i.State.FateOf(ticket); fate == state.Refused {
			err = fmt.Errorf("nothing was imported: %s's move was given up", a.Name)
		}
		if err != nil || receipt.Taken {
			return err
		}
	}
	unlock, err := i.Locks.Session(ctx, p.Session)
	if err != nil {
		return err
	}
	defer unlock()
	to, err := i.planArrival(ctx, a, p, i.how)
	if err != nil {
		return err
	}
	if len(to.missing) > 0 {
		return api.Errorf(api.ExitUsage, "nothing was imported: %s worked in %s, and %s is missing; copy the folder there, or give another with --dir",
			a.Name, to.missing[0].From, to.missing[0].To)
	}
	target := archive.Target{Program: a.Home.Program, Dir: to.cwd}
	if away := a.Record.Away; away != nil && a.Home.Sessions().Size(away.Session) == away.Size {
		target.Superseded = away.Session
	}
	merge, err := archive.Plan(i.unpacked, i.paths, p.Session, target)
	if err != nil {
		return err
	}
	for _, parent := range merge.Parents {
		if _, err := i.AwaitUnheld(ctx, a, a.Home, parent); err != nil {
			return err
		}
	}
	var next recipe.Recipe
	if ticket == "" {
		next, err = i.recipeOfArchive(a, to)
	} else {
		next, err = i.recipeOfMove(a, p, to)
	}
	if err != nil {
		return err
	}
	if merge.IsBehind {
		i.User.Say("this machine's copy of session %s has all that the archive has, and more, so it is kept", p.Session)
	}
	return i.write(a, merge, to, next)
}

// write keeps the agent from starting until its last step, which also takes the ticket.
func (i *importing) write(a *fleet.Agent, merge *archive.Merge, to arrival, next recipe.Recipe) error {
	p, r := i.passport, a.Record
	r.Incoming, r.IncomingTicket = true, i.how.Ticket
	if err := i.SaveRecord(a, r); err != nil {
		return err
	}
	for _, name := range i.formerNames(a, p) {
		former := i.Load(name)
		if err := i.DropFiles(former, a.Name); err != nil {
			return err
		}
	}
	backup := filepath.Join(i.State.Backups(), p.Session+i.Clock.Now().UTC().Format("-20060102T150405.000"))
	backedUp, err := merge.Apply(backup)
	run := state.Run{Session: p.Session, Dir: to.cwd, HasHistory: p.HasHistory, Settings: next.Settings}
	err = cmp.Or(err, i.State.SaveRun(a.Name, run))
	if err == nil && p.Session != "" {
		err = i.SetPin(a, p.Session, "it was imported")
	}
	if err != nil {
		return fmt.Errorf("%w\n%w", err, core.CheckHere(a))
	}
	evidence := "from " + p.Workspace + " to " + to.workspace
	if backedUp {
		evidence += "; the files that it replaced are in " + backup
	}
	i.Note(journal.Import, a.Name, p.Session, evidence)
	if !p.Unread {
		i.MarkShown(a.Name, a.Home.Sessions().LastTurn(p.Session, false))
	}
	if r.Workspace != to.workspace {
		r.Dir = to.workspace
	}
	r.Workspace, r.Real, r.Home, r.Moves = to.workspace, files.Real(to.workspace), a.Home.DataDir, nil
	r.SetRecipe(next)
	r.Incoming, r.IncomingTicket, r.Away, r.Drain, r.Running = false, "", nil, nil, false
	r.Arrival = &state.Arrival{At: i.Clock.Now(), Dirs: []string{r.Real, files.Real(to.cwd)}}
	if away := p.Away; away != nil {
		r.Tickets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Tickets, p.Tickets, []string{away.Ticket}))))
		r.Running = away.WasRunning
	} else if flags := next.Passed(); len(flags) > 0 {
		i.User.Say("%s will start with %s", a.Name, recipe.Labels(flags))
	}
	return i.SaveRecord(a, r)
}
