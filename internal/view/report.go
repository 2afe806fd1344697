package view

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"ca/internal/diagnose"
	"ca/internal/fleet"
	"ca/internal/program/copilot"
	"ca/internal/render"
)

// Report is one sweep's account of itself.
type Report struct {
	// Fixing is true if the sweep was asked to fix.
	Fixing bool

	examined int
	trees    map[string]string
}

// Draw keeps the process trees of the agents whose panes are at fault.
func (r *Report) Draw(paint render.Painter, home copilot.Home, snap *fleet.Snapshot, agents []*fleet.Agent, found []diagnose.Finding) {
	r.examined, r.trees = len(agents), map[string]string{}
	// On macOS reading memory runs ps.
	memory := sync.OnceValue(snap.Memory)
	for _, a := range agents {
		if slices.ContainsFunc(found, func(f diagnose.Finding) bool {
			return f.Agent == a.Name && (f.Kind == diagnose.Stacked || f.Kind == diagnose.Duplicate)
		}) {
			r.trees[a.Name] = Trees(paint, home, snap.Table, memory(), a)
		}
	}
}

// Text gives the findings by agent, and a line that sums them up.
func (r *Report) Text(paint render.Painter, found []diagnose.Finding) string {
	var b strings.Builder
	for i, f := range found {
		if i == 0 || f.Agent != found[i-1].Agent {
			heading := f.Agent
			if heading == "" {
				heading = "(all agents)"
			}
			b.WriteString(paint.Paint(render.Bold, heading) + "\n" + r.trees[f.Agent])
		}
		b.WriteString(Finding(paint, f))
		if i == len(found)-1 || f.Agent != found[i+1].Agent {
			b.WriteString("\n")
		}
	}
	return b.String() + r.summary(found) + "\n"
}

// Finding gives one finding, with a line for each piece of evidence.
func Finding(paint render.Painter, f diagnose.Finding) string {
	label := string(f.Outcome)
	if f.Outcome == diagnose.Reported {
		if label = "next"; f.Fix.Op != diagnose.None {
			label = "--fix"
		}
	}
	action := f.Action
	if f.Outcome == diagnose.Reported && f.Fix.Wait != "" {
		action += ": not yet, since " + f.Fix.Wait
	}
	return fmt.Sprintf("  %s %s\n%s\n    %s: %s\n",
		paint.Paint(render.ColourOf(string(f.Severity)), string(f.Severity)), f.Kind,
		render.Indent("    ", strings.ReplaceAll(render.Lines(f.Evidence), "; ", "\n")),
		paint.Paint(render.ColourOf(label), label), render.Line(action))
}

func (r *Report) summary(found []diagnose.Finding) string {
	var fixed, faults, notes, fixable int
	for _, f := range found {
		switch {
		case f.Outcome == diagnose.Fixed:
			fixed++
		case f.Severity == diagnose.Note:
			notes++
		default:
			if faults++; f.Fix.Op != diagnose.None {
				fixable++
			}
		}
	}
	line := render.Count(r.examined, "agent") + " examined: "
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
	if fixable > 0 && !r.Fixing {
		line += fmt.Sprintf("; `ca doctor --fix` can repair %d", fixable)
	}
	return line
}
