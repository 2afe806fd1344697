package copilot

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// permission is what an approval is for.
type permission struct {
	Kind      string          `json:"kind"`
	Intention string          `json:"intention"`
	Command   string          `json:"fullCommandText"`
	Warning   string          `json:"warning"`
	Unsandbox string          `json:"requestSandboxBypassReason"`
	File      string          `json:"fileName"`
	Diff      string          `json:"diff"`
	Path      string          `json:"path"`
	Paths     []string        `json:"paths"`
	URL       string          `json:"url"`
	Server    string          `json:"serverName"`
	Tool      string          `json:"toolName"`
	Args      json.RawMessage `json:"args"`
}

// plainRefusals are the last choices that are no field for text.
var plainRefusals = []string{"No", "No (Esc)"}

// readOffer finds what the choices of an approval, a plan or folder trust mean.
func readOffer(r *program.Request) {
	r.Choices = slices.Clone(r.Choices)
	for i, choice := range r.Choices {
		lower := strings.ToLower(choice)
		acceptsOnlyPlan := strings.HasPrefix(lower, "accept plan") && !kit.ContainsAny(lower, "autopilot", "fleet", "allow all")
		// Under the cursor, any other refusal may be text that was typed over its label.
		isLabel := r.Cursor.Selected != i+1 || slices.Contains(plainRefusals, choice)
		switch {
		case r.Yes == 0 && (choice == "Yes" || acceptsOnlyPlan):
			r.Yes = i + 1
		case i < len(r.Choices)-1:
		case r.Kind == api.DialogPlan:
			r.TextChoice, r.Choices[i], r.Cursor.Typed = i+1, "Suggest changes", typedOver("Suggest changes", choice)
		case strings.HasPrefix(choice, "No") && !strings.HasPrefix(choice, "No, and tell") && isLabel:
			r.No, r.Choices[i] = i+1, strings.TrimSuffix(choice, " (Esc)")
		case r.Kind == api.DialogApproval:
			// What is typed takes the label's place, and wraps around its "(Esc to stop)".
			r.TextChoice, r.No, r.Choices[i], r.Cursor.Typed = i+1, i+1, "No", typedOver("No, and tell", choice)
		}
	}
	r.TakesText = r.TextChoice > 0
}

// typedOver returns what has been typed in a choice whose label is its placeholder.
func typedOver(label, shown string) string {
	shown = program.Squeeze(shown)
	if !strings.HasPrefix(shown, program.Squeeze(label)) {
		return shown
	}
	return ""
}

// readApproval completes a request from a permission's record, if that is what shows.
// isOnly is true if no other record is open.
func readApproval(r *program.Request, record asking, shown drawn, isOnly bool) bool {
	p, asked := record.Data.Prompt, record.Data.Permission
	if p.Kind == "" {
		p = asked
	}
	var what, detail string
	// A command may quote anything, so its dialog is never taken for another kind's.
	isCommand := strings.HasSuffix(program.Squeeze(shown.text()), program.Squeeze("Do you want to run this command?"))
	names := func(text string) bool { return !isCommand && shown.shows(text) }
	var agrees bool
	switch p.Kind {
	case "commands", "shell":
		what, agrees = "Run: "+p.Command, shown.frames(p.Command)
	case "write":
		what, detail, agrees = "Write "+p.File, p.Diff, names(filepath.Base(p.File))
	case "read":
		what, agrees = "Read "+p.Path, names(filepath.Base(p.Path))
	case "path":
		what, detail = "Use "+strings.Join(p.Paths, ", ")+", outside its folders", asked.Diff
		agrees = slices.ContainsFunc(p.Paths, func(path string) bool { return names(filepath.Base(path)) })
		if asked.Command != "" {
			detail = "To run: " + asked.Command
		}
	case "url":
		what, agrees = "Fetch "+p.URL, names(p.URL)
	case "mcp":
		what, detail, agrees = "Call "+p.Tool+" of "+p.Server, string(p.Args), names(p.Tool) || isOnly && !isCommand
	default:
		what, agrees = r.Text, isOnly && !isCommand
	}
	if p.Unsandbox != "" {
		p.Unsandbox = "Outside the sandbox: " + p.Unsandbox
	}
	r.Text = paragraphs(what, p.Warning, p.Unsandbox, p.Intention, detail)
	readOffer(r)
	return !shown.isQuestion && len(r.Choices) > 0 && strings.HasPrefix(r.Choices[0], "Yes") && agrees
}

func (w *watcher) readPlan(r *program.Request, args askArguments, shown drawn) bool {
	plan, err := files.Read(w.home.session(w.onScreen)+"/plan.md", maxInfoSize)
	if err != nil && !files.Missing(err) {
		plan = []byte("The plan itself cannot be shown: " + err.Error())
	}
	r.Text = paragraphs("Plan: "+args.Summary, files.Text(plan))
	isPlan := slices.ContainsFunc(r.Choices, func(choice string) bool { return strings.HasPrefix(choice, "Accept plan") })
	readOffer(r)
	return isPlan && !shown.isQuestion
}
