package state

import (
	"fmt"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/recipe"
)

// Record is what ca remembers of an agent. It is written only under the
// agent's lock, and never holds an environment.
type Record struct {
	header
	Name string `json:"name"`
	// Program is the one that it runs, and is empty for Copilot.
	Program string `json:"program,omitempty"`
	// Dir is the workspace given with --dir.
	Dir string `json:"dir,omitempty"`
	// Workspace is where the agent last ran, and Real is the same with
	// symlinks resolved, as a program records it.
	Workspace string `json:"workspace,omitempty"`
	Real      string `json:"real,omitempty"`
	// Former are its workspaces from before a migration.
	Former []string `json:"former,omitempty"`
	// Left are its workspaces from before a `ca move`. Its sessions there are still its
	// own, but unlike Former they have not become the new workspace.
	Left []string `json:"left,omitempty"`
	// Worktree is the one that ca made for it.
	Worktree *Worktree `json:"worktree,omitempty"`
	// Forked is set if it began as a copy of another.
	Forked *Forked `json:"forked,omitempty"`
	// Moves are what migrations have done, since it last started, to a folder
	// outside its workspace that it was working in. The oldest is first.
	Moves []recipe.Move `json:"moves,omitempty"`
	// Arrival is where its latest migration has moved it to.
	Arrival *Arrival `json:"arrival,omitempty"`
	// Home is the program's data folder, which holds its sessions and its pin.
	Home string `json:"home,omitempty"`
	// Bin is the executable that it last ran.
	Bin string `json:"bin,omitempty"`
	// Recipe is that of the last start that came up, unless the run file has a later one.
	Recipe *recipe.Recipe `json:"recipe,omitempty"`
	// Flags and ConfigFlags are what formats 1 and 2 have in its place: the agent's own flags,
	// and those that the config gave.
	Flags       []string `json:"flags,omitempty"`
	ConfigFlags []string `json:"config_flags,omitempty"`
	// Spared are the user's other copies of the program in its tmux session, which a stop
	// left running and which must not be taken for the agent's afterwards.
	Spared []proc.ID `json:"spared,omitempty"`
	// Running is whether it should be running: false after a deliberate stop.
	Running bool   `json:"running"`
	Drain   *Drain `json:"drain,omitempty"`

	// Away is set once it has been fenced for a move to another machine, and Incoming while
	// its files are being imported. Either keeps it from starting.
	Away     *Away `json:"away,omitempty"`
	Incoming bool  `json:"incoming,omitempty"`
	// IncomingTicket is that of the move, if the import is one.
	IncomingTicket string `json:"incoming_ticket,omitempty"`
	// Tickets are those of the moves that have brought it here, and that it made before.
	Tickets []string `json:"tickets,omitempty"`
}

// An older ca would start the agent without the restrictions in its recipe.
func (*Record) format() int { return 3 }

// SetRecipe gives the record a recipe, in place of anything that an earlier format had.
func (r *Record) SetRecipe(latest recipe.Recipe) {
	r.Recipe, r.Flags, r.ConfigFlags = latest.Stored(), nil, nil
}

// Worktree is a git worktree, with its repository's main folder.
type Worktree struct {
	Repo   string `json:"repo"`
	Path   string `json:"path"`
	Branch string `json:"branch"`
	// BranchWasThere is true if the branch is the user's own, from before.
	BranchWasThere bool `json:"branch_was_there,omitempty"`
	// NeedsSetup is true until on_create has succeeded there. Hook is its latest process.
	NeedsSetup bool    `json:"needs_setup,omitempty"`
	Hook       proc.ID `json:"hook,omitzero"`
}

// Forked lets a fork that is run again find that it has been done: the same Command, and
// no turn since the one with that id.
type Forked struct {
	Command []string `json:"command"`
	Turn    string   `json:"turn"`
}

// Arrival is the new places of an agent's folders, with symlinks resolved.
type Arrival struct {
	At   time.Time `json:"at"`
	Dirs []string  `json:"dirs"`
}

// Drain marks a drained agent, which no launch may start.
type Drain struct {
	At time.Time `json:"at"`
	// Session is the one that was on screen.
	Session string `json:"session,omitempty"`
	// Pane is the process of the pane that is still to be closed.
	Pane proc.ID `json:"pane,omitzero"`
}

// Exists reports whether the record came from a file.
func (r Record) Exists() bool { return r.Version > 0 }

// RecordPath returns the file that holds an agent's record.
func (d Dir) RecordPath(name string) string { return string(d) + "/agents/" + name + ".json" }

// Record loads an agent's record. A missing one is empty.
func (d Dir) Record(name string) (Record, error) {
	r := Record{Name: name}
	if err := load(d.RecordPath(name), &r); err != nil {
		return Record{Name: name}, err
	}
	if r.Name != name {
		// As on a file system that ignores case, where they would share a pin.
		return Record{Name: name}, fmt.Errorf("the record for %s belongs to the agent %s; use that name", name, r.Name)
	}
	return r, nil
}

// SaveRecord stores a record durably.
func (d Dir) SaveRecord(r Record) error { return save(d.RecordPath(r.Name), &r) }

// Forget drops an agent's files, and unlists it. renamedTo is "" unless it lives on.
func (d Dir) Forget(name, renamedTo string) error {
	if err := save(d.unlistedPath(name), &unlisted{RenamedTo: renamedTo}); err != nil {
		return err
	}
	for _, path := range []func(string) string{d.SocketPath, d.viewPath, d.seenPath, d.scheduledPath, d.runPath, d.RecordPath} {
		if err := files.Remove(path(name)); err != nil {
			return err
		}
	}
	return nil
}
