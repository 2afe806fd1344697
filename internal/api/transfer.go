package api

import (
	"time"

	"ca/internal/recipe"
	"ca/internal/state"
)

// Passport is what another machine must know of an agent. It heads an export.
type Passport struct {
	Name    string `json:"name"`
	Program string `json:"program"`
	// Session is "" for an agent that has never had one. HasHistory is false if it has no files.
	Session    string `json:"session"`
	HasHistory bool   `json:"has_history"`
	// Workspace and Cwd are as on its machine, where the user's folder is Home. InBase is true
	// if the workspace is the one that the base gives it.
	Workspace string `json:"workspace"`
	Cwd       string `json:"cwd"`
	Home      string `json:"home"`
	InBase    bool   `json:"in_base"`
	Unread    bool   `json:"unread"`
	// Portable is as much of its recipe as anyone may see.
	recipe.Portable
	// Anchor, unless empty, is a folder that its session goes back to if it can.
	Anchor string `json:"anchor,omitempty"`
	// Files and Bytes count the session's.
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`

	// The rest are only for a move. Machine is the ID of its machine, and Tickets are those
	// of the moves that it has made.
	Machine string   `json:"machine_id,omitempty"`
	Tickets []string `json:"tickets,omitempty"`
	Away    *Away    `json:"away,omitempty"`
	// Recipe has its own flags whole.
	Recipe *recipe.Recipe `json:"recipe,omitempty"`
}

// Away is the fence on an agent that has left, or is leaving.
type Away = state.Away

// Import is how to take an agent in.
type Import struct {
	// Name and Dir, unless empty, replace its name and its workspace.
	Name, Dir string
	// TrustFlags applies the archive's flags that grant or run something, without asking.
	TrustFlags bool
	// Ticket is that of the move, if it is one.
	Ticket string
}

func (i *Import) folders() []*string       { return []*string{&i.Dir} }
func (i *Import) prepare(on Machine) error { return on.trimAddress(&i.Name) }

// Application asks a machine whether it would take an agent in.
type Application struct {
	Passport Passport
	Import   Import
}

func (a *Application) folders() []*string { return a.Import.folders() }

// Settlement tells the source of a move how the move has ended.
type Settlement struct {
	Ticket  string
	Arrived bool
}

// Receipt is what the target of a move knows of its ticket.
type Receipt struct {
	// Taken is true if the agent has arrived. Name is what it is called now, and is empty if it
	// has been forgotten since.
	Taken bool
	Name  string
}

// Admission is a machine's answer to a passport.
type Admission struct {
	Receipt
	// Missing are the folders that must be copied first.
	Missing []Move
	// KeepsRecipes is false from an older ca, which would drop the agent's restrictions.
	KeepsRecipes bool
}

// Departure is how to fence an agent, and stop it.
type Departure struct {
	// To is the machine's name for people, and Machine is its ID.
	To, Machine string
	// IsKnown is true if the source's own config has it under that name.
	IsKnown bool
	// Timeout and Force are as in a Drain.
	Timeout time.Duration
	Force   bool
}

// Transfer is how to move an agent to another machine.
type Transfer struct {
	To, Dir string
	// Timeout and Force are as in a Drain, and Trust as in a Resumption.
	Timeout      time.Duration
	Force, Trust bool
	// Revive lifts the fence of a copy on the user's word alone.
	Revive bool
	// Progress is told of each step. sent and total count bytes, while those are copied.
	Progress func(step string, sent, total int64)
}
