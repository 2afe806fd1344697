package fleet

import (
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
)

// Trees returns the processes in each of an agent's panes that holds its program
// or its host.
func (a *Agent) Trees(table *proc.Table, memory Memory) []api.Tree {
	all := []api.Tree{}
	for _, pane := range a.Panes {
		t := treeBuilder{agent: a, table: table, memory: memory, stacks: map[int]*Stack{}}
		root, alive := table.Get(pane.PID)
		below := proc.IDs(table.Descendants(root.PID))
		var orphans []proc.Process
		for _, s := range a.Stacks {
			if s.Pane.ID != pane.ID {
				continue
			}
			for _, m := range s.Members {
				t.stacks[m.PID] = s
			}
			// A process whose parent has died is the pane's by its terminal alone.
			if outer := s.Members[0]; outer.PID != root.PID && !slices.Contains(below, outer.ID) {
				orphans = append(orphans, outer.Process)
			}
		}
		if !alive || len(t.stacks) == 0 && (!a.Hosted() || pane.ID != a.HostPane.ID) {
			continue
		}
		node := t.node(root)
		for _, orphan := range orphans {
			node.Children = append(node.Children, t.node(orphan))
		}
		all = append(all, api.Tree{Pane: pane.ID, Root: node})
	}
	return all
}

type treeBuilder struct {
	agent  *Agent
	table  *proc.Table
	memory Memory
	// stacks has the stack of each member, by pid.
	stacks map[int]*Stack
}

func (t treeBuilder) node(p proc.Process) api.Node {
	n := api.Node{PID: p.PID, Name: "?"}
	if argv := proc.Argv(p.PID); len(argv) > 0 {
		n.Name = strings.TrimPrefix(filepath.Base(argv[0]), "-")
	}
	if s := t.stacks[p.PID]; s != nil {
		t.describe(&n, s)
	} else if t.agent.Hosted() && p.ID == t.agent.Host.ID {
		n.Role = api.Host
	}
	// What an MCP server or a tool runs in turn is not the agent's business.
	isMember := func(d proc.Process) bool { return t.stacks[d.PID] != nil }
	if t.stacks[p.Parent] != nil && !isMember(p) && !slices.ContainsFunc(t.table.Descendants(p.PID), isMember) {
		return n
	}
	for _, child := range t.table.Children(p.PID) {
		n.Children = append(n.Children, t.node(child))
	}
	return n
}

func (t treeBuilder) describe(n *api.Node, s *Stack) {
	m := s.Members[slices.IndexFunc(s.Members, func(m program.Member) bool { return m.PID == n.PID })]
	n.Role, n.RSS, n.Session = m.Role, t.memory[m.PID], s.Shown.Session
	switch {
	case m.Role == api.Wrapper:
		n.Session = ""
	case m.Role == api.Superseded:
		n.Session = m.StartedOn
	case m.Stopped:
		n.Role = api.Suspended
	case !s.OnTerminal:
		n.Role = api.Background
	case s != t.agent.Live:
		n.Role = api.Second
	}
	if n.Session != "" {
		n.Active = s.Home.Sessions().LastActivity(n.Session)
	}
}
