package program

import (
	"context"
	"slices"

	"ca/internal/api"
	"ca/internal/proc"
)

// Finder recognises a program among the processes of one table.
type Finder interface {
	// Instances returns the program's instances among the processes, oldest
	// first, from their command lines alone. aliases are other file names that
	// the user runs it by.
	Instances(among []proc.Process, aliases ...string) []Instance
	// Inspect fills in the rest of an instance. The trace may save it work.
	Inspect(*Instance, Trace)
	// Shells returns the commands that an instance's tools are still running.
	Shells(Instance) []proc.Process
	// Duties returns those of an instance that has the sessions open. It may read
	// their whole logs.
	Duties(ctx context.Context, in Instance, sessions []string) (Duties, error)
	// Watch returns a watcher for an inspected instance. It goes on from the
	// trace's cursor, or scans if there is none.
	Watch(Instance, Trace) Watcher
}

// Duties are what a program does with nobody at its keyboard, and only while it runs.
type Duties struct {
	// Schedules counts the prompts that it is to give itself.
	Schedules int
	// Remote is true if it takes prompts from elsewhere, and KeepAlive if it keeps the
	// machine from sleeping.
	Remote, KeepAlive bool
}

// Instance is one running copy of a program: the process that does the work,
// with the wrappers and superseded processes above it.
type Instance struct {
	// Members are outermost first. Only the last one is live.
	Members []Member
	// Nested is true if another instance's tool or MCP server started it.
	Nested bool
	// Interactive is false for one prompt, a server or a subcommand.
	Interactive bool
	// Label names it in messages, as "copilot -p".
	Label string
	// Conflict, unless empty, is why its own word on its session cannot be taken.
	Conflict string
}

// Member is one process of an instance.
type Member struct {
	proc.Process
	// Path is the executable, or the script that an interpreter runs.
	Path   string
	Script bool
	Args   []string
	// StartedOn is the session that it began with, if that is known.
	StartedOn string
	Role      api.Role
	// Log is its process log, or "".
	Log string
}

// Inner returns the innermost member, which does the work.
func (in Instance) Inner() *Member { return &in.Members[len(in.Members)-1] }

// Above returns the processes above the innermost, outermost first.
func (in Instance) Above() []proc.ID {
	var ids []proc.ID
	for _, m := range in.Members[:len(in.Members)-1] {
		ids = append(ids, m.ID)
	}
	return ids
}

// IDs returns every member, outermost first.
func (in Instance) IDs() []proc.ID { return append(in.Above(), in.Inner().ID) }

// Superseded returns the members that have that role.
func (in Instance) Superseded() []Member {
	return slices.DeleteFunc(slices.Clone(in.Members), func(m Member) bool { return m.Role != api.Superseded })
}

// Servers returns what the members started in their own process group, such as
// MCP servers: the innermost's, and those of the members above it.
func (in Instance) Servers(table *proc.Table) (own, above []proc.ID) {
	members, below := in.IDs(), proc.IDs(table.Descendants(in.Inner().PID))
	for _, p := range table.Descendants(in.Members[0].PID) {
		switch {
		case p.Group != in.Inner().Group || slices.Contains(members, p.ID):
		case slices.Contains(below, p.ID):
			own = append(own, p.ID)
		default:
			above = append(above, p.ID)
		}
	}
	return own, above
}
