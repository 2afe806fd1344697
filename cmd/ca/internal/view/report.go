package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/render"
)

// Report gives the findings by agent, and a line that sums them up. fixing is
// true if the doctor was asked to fix.
func Report(paint render.Painter, report api.Report, fixing bool) string {
	found := report.Findings
	var b strings.Builder
	for i, f := range found {
		if i == 0 || f.Address() != found[i-1].Address() {
			heading := api.Address(cmp.Or(string(f.Agent), "(all agents)"), f.Machine)
			b.WriteString(paint.Paint(render.Bold, heading) + "\n" + Trees(paint, report.Trees[f.Address()]))
		}
		b.WriteString(Finding(paint, f))
		if i == len(found)-1 || f.Address() != found[i+1].Address() {
			b.WriteString("\n")
		}
	}
	return b.String() + summary(report, fixing) + "\n"
}

// Finding gives one finding, with a line for each piece of evidence.
func Finding(paint render.Painter, f api.Finding) string {
	label := string(f.Outcome)
	if f.Outcome == api.Reported {
		label = "next"
		if f.Fixable {
			label = "--fix"
		}
	}
	action := f.Action
	if f.Outcome == api.Fixed {
		action = "the fix was to " + action
	}
	if f.Outcome == api.Reported && f.Wait != "" {
		action += ": not yet, since " + f.Wait
	}
	return fmt.Sprintf("  %s %s\n%s\n    %s: %s\n",
		paint.Paint(render.ColourOf(string(f.Severity)), string(f.Severity)), f.Kind,
		render.Indent("    ", strings.ReplaceAll(render.Lines(f.Evidence), "; ", "\n")),
		paint.Paint(render.ColourOf(label), label), render.Line(action))
}

func summary(report api.Report, fixing bool) string {
	found := report.Findings
	var fixed, faults, notes, fixable int
	for _, f := range found {
		switch {
		case f.Outcome == api.Fixed:
			fixed++
		case f.Severity == api.Note:
			notes++
		default:
			faults++
			if f.Fixable {
				fixable++
			}
		}
	}
	line := render.Count(report.Examined, "agent") + " examined: "
	if fixed > 0 {
		line += fmt.Sprintf("%d fixed, ", fixed)
	}
	if faults == 0 {
		line += "no faults"
	} else {
		line += render.Count(faults, "fault")
	}
	if fixed > 0 {
		line += " left"
	}
	if notes > 0 {
		line += ", " + render.Count(notes, "note")
	}
	if fixable > 0 && !fixing {
		command := "ca doctor --fix"
		if slices.ContainsFunc(found, func(f api.Finding) bool { return f.Fixable && api.IsFar(f.Machine) }) {
			command += " --machine all"
		}
		line += fmt.Sprintf("; `%s` can repair %d", command, fixable)
	}
	return line
}

type treeRow struct {
	branch string
	node   api.Node
}

// Trees draws the processes in an agent's panes.
func Trees(paint render.Painter, trees []api.Tree) string {
	var b strings.Builder
	for _, tree := range trees {
		rows := treeRows(tree.Root, "", "")
		width := 0
		for _, r := range rows {
			width = max(width, len([]rune(r.branch)))
		}
		fmt.Fprintf(&b, "  pane %s\n", tree.Pane)
		for _, r := range rows {
			role := paint.Paint(render.ColourOf(string(r.node.Role)), fmt.Sprintf("%-10s", r.node.Role))
			line := fmt.Sprintf("    %-*s  %s  %s", width, r.branch, role, nodeDetail(r.node))
			b.WriteString(strings.TrimRight(line, " ") + "\n")
		}
	}
	return b.String()
}

func treeRows(n api.Node, lead, indent string) []treeRow {
	rows := []treeRow{{fmt.Sprintf("%s%d %s", lead, n.PID, render.Clip(n.Name, 20)), n}}
	for i, child := range n.Children {
		if i < len(n.Children)-1 {
			rows = append(rows, treeRows(child, indent+"├─ ", indent+"│  ")...)
		} else {
			rows = append(rows, treeRows(child, indent+"└─ ", indent+"   ")...)
		}
	}
	return rows
}

func nodeDetail(n api.Node) string {
	memory := fmt.Sprintf("%6s", render.Bytes(n.RSS))
	switch {
	case n.Role == "" || n.Role == api.Host:
		return ""
	case n.Role == api.Wrapper:
		return memory
	case n.Session == "":
		return memory + "  session unclear"
	}
	return fmt.Sprintf("%s  %s  active %s", memory, render.Short(n.Session), render.Ago(n.Active))
}
