package view

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ca/internal/fleet"
	"ca/internal/proc"
	"ca/internal/program/copilot"
	"ca/internal/render"
	"ca/tmux"
)

// Trees draws the processes in each of an agent's panes that holds a Copilot
// or its host.
func Trees(paint render.Painter, home copilot.Home, table *proc.Table, memory fleet.Memory, a *fleet.Agent) string {
	var b strings.Builder
	for _, pane := range a.Panes {
		t := tree{paint: paint, home: home, table: table, memory: memory, agent: a, copilots: map[int]member{}}
		for i := range a.Stacks {
			for j := range a.Stacks[i].Members {
				if s := &a.Stacks[i]; s.Pane.ID == pane.ID {
					t.copilots[s.Members[j].PID] = member{&s.Members[j], s}
				}
			}
		}
		if len(t.copilots) > 0 || a.Hosted() && pane.ID == a.HostPane.ID {
			b.WriteString(t.draw(pane))
		}
	}
	return b.String()
}

type member struct {
	*fleet.Copilot
	stack *fleet.Stack
}

type tree struct {
	paint    render.Painter
	home     copilot.Home
	table    *proc.Table
	memory   fleet.Memory
	agent    *fleet.Agent
	copilots map[int]member
	rows     []row
}

type row struct{ branch, role, detail string }

func (t *tree) draw(pane tmux.Pane) string {
	root, ok := t.table.Get(pane.PID)
	if !ok {
		return ""
	}
	below := t.table.Descendants(root.PID)
	// A Copilot whose parent has died is the pane's by its terminal alone.
	for pid, m := range t.copilots {
		if pid != root.PID && m.Copilot == &m.stack.Members[0] && !slices.Contains(proc.IDs(below), m.ID) {
			orphan := m.Process
			orphan.Parent = root.PID
			below = append(append(below, orphan), t.table.Descendants(pid)...)
		}
	}
	t.add(root, below, "", "")
	width := 0
	for _, r := range t.rows {
		width = max(width, len([]rune(r.branch)))
	}
	out := fmt.Sprintf("  pane %s\n", pane.ID)
	for _, r := range t.rows {
		role := t.paint.Paint(render.ColourOf(r.role), fmt.Sprintf("%-10s", r.role))
		out += strings.TrimRight(fmt.Sprintf("    %-*s  %s  %s", width, r.branch, role, render.Line(r.detail)), " ") + "\n"
	}
	return out
}

func (t *tree) add(p proc.Process, all []proc.Process, lead, indent string) {
	r := row{branch: fmt.Sprintf("%s%d %s", lead, p.PID, programName(p.PID))}
	m, isCopilot := t.copilots[p.PID]
	if isCopilot {
		r.role, r.detail = t.describe(m)
	} else if t.agent.Hosted() && p.ID == t.agent.Host.ID {
		r.role = "host"
	}
	t.rows = append(t.rows, r)
	// What an MCP server or a tool runs in turn is not the agent's business.
	if _, belowCopilot := t.copilots[p.Parent]; belowCopilot && !isCopilot && !t.leadsToCopilot(p) {
		return
	}
	children := slices.DeleteFunc(slices.Clone(all), func(c proc.Process) bool { return c.Parent != p.PID })
	for i, child := range children {
		if i < len(children)-1 {
			t.add(child, all, indent+"├─ ", indent+"│  ")
		} else {
			t.add(child, all, indent+"└─ ", indent+"   ")
		}
	}
}

func (t *tree) leadsToCopilot(p proc.Process) bool {
	return slices.ContainsFunc(t.table.Descendants(p.PID), func(d proc.Process) bool { return t.copilots[d.PID].Copilot != nil })
}

func programName(pid int) string {
	argv := proc.Argv(pid)
	if len(argv) == 0 {
		return "?"
	}
	return render.Clip(strings.TrimPrefix(filepath.Base(argv[0]), "-"), 20)
}

func (t *tree) describe(m member) (role, detail string) {
	role, session := string(m.Role), m.stack.Shown.Session
	detail = fmt.Sprintf("%6s", render.Bytes(t.memory[m.PID]))
	switch {
	case m.Role == fleet.Wrapper:
		return role, detail
	case m.Role == fleet.Superseded:
		session = m.StartedOn()
	case m.Stopped:
		role = "suspended"
	case !m.stack.OnTerminal:
		role = "background"
	case m.stack != t.agent.Live:
		role = "second"
	}
	if session == "" {
		return role, detail + "  session unclear"
	}
	activity, _ := t.home.Activity(session, time.Now())
	return role, fmt.Sprintf("%s  %s  active %s", detail, render.Short(session), render.Ago(activity.Last))
}
