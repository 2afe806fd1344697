package view

import (
	"fmt"
	"strings"

	"ca/internal/api"
	"ca/internal/render"
)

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
