package copilot

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
)

// A request's words come from the event log, which has them whole, and the screen
// says which of the logged ones is being asked.

// asking is an event that opens or closes a dialog.
type asking struct {
	Type string    `json:"type"`
	Time time.Time `json:"timestamp"`
	Data struct {
		Request    string          `json:"requestId"`
		ToolCall   string          `json:"toolCallId"`
		Arguments  json.RawMessage `json:"arguments"`
		Permission permission      `json:"permissionRequest"`
		Prompt     permission      `json:"promptRequest"`
		Result     struct {
			Kind string `json:"kind"`
		} `json:"result"`
	} `json:"data"`
}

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

// Request implements program.Watcher.
func (w *watcher) Request(c program.Capture) (program.Request, bool) {
	kind := Program(w.home).ParseScreen(c).Dialog
	if kind == "" {
		return program.Request{}, false
	}
	lines, _ := linesOf(c)
	shown := readDialog(lines)
	r := program.Request{Request: api.Request{Kind: kind, Text: shown.text(), Choices: shown.choices}}
	r.Cursor = program.DialogCursor{Selected: shown.selected, Numbered: !shown.isForm, Typed: shown.field}
	part := ""
	// A tall approval may quote that title, but it has other choices.
	if slices.ContainsFunc(shown.choices, func(choice string) bool { return strings.HasPrefix(choice, "Yes, and remember this folder") }) && kind == api.DialogTrust {
		r.Folder, r.Text, r.Answerable = squeeze(shown.inset()), "Trust the files in "+shown.inset()+"?", true
		readOffer(&r)
	} else {
		part = w.fromRecords(&r, shown)
	}
	r.Text, r.Choices = printable(r.Text), append([]string{}, r.Choices...)
	r.Answerable = r.Answerable && (len(r.Choices) > 0 || r.TakesText)
	identity := cmp.Or(r.Record, letters(r.Text))
	r.ID = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendln(nil, w.inner.ID, identity, part)))
	return r, true
}

// fromRecords completes a request from the first open record that the screen agrees
// with. It returns which part of that record is being asked, if it has several.
func (w *watcher) fromRecords(r *program.Request, shown drawn) (part string) {
	log := w.Sessions[w.onScreen]
	r.Unlogged = r.Kind != api.DialogInUse && r.Kind != api.DialogOther
	if log == nil {
		return ""
	}
	if len(log.Fold.Dialogs) == 0 {
		if r.Kind == api.DialogApproval && !log.Fold.inTurn() && len(log.Fold.Subagents) == 0 {
			offerRefusal(r)
		}
		return ""
	}
	records, follows := w.openRecords(log.Fold.Dialogs)
	for _, open := range log.Fold.Dialogs {
		record, found := records[open.ID]
		// The title of a tall dialog is off screen, and its text may quote another's.
		candidate := *r
		candidate.Kind, candidate.Record, candidate.Unlogged, candidate.Answerable = open.Kind, open.ID, false, true
		switch {
		case !found:
		case open.Kind == api.DialogQuestion:
			part, found = readQuestion(&candidate, parseAsk(record.Data.Arguments), shown)
		case open.Kind == api.DialogPlan:
			found = w.readPlan(&candidate, parseAsk(record.Data.Arguments))
		default:
			candidate.Follows, found = follows, readApproval(&candidate, record, shown)
		}
		if found {
			*r = candidate
			return part
		}
	}
	return ""
}

// offerRefusal is for an approval that no turn has asked for. As it resumes a session,
// 1.0.63 shows one that an earlier process left open, and then ignores the answer.
func offerRefusal(r *program.Request) {
	r.Text = paragraphs("No turn is asking this, so here it can only be refused. It may be left over from before a restart.", r.Text)
	r.Choices, r.No, r.Answerable = []string{"No"}, 1, true
}

// openRecords finds the events that opened the dialogs, by their ids. It also
// returns when an approval was last decided in this turn, if one was.
func (w *watcher) openRecords(open []dialog) (records map[string]asking, follows time.Time) {
	records = map[string]asking{}
	const beyond = 1 << 20
	var earliest int64
	w.eachAsking(func(l logtail.Line, kind string) bool {
		allFound := len(records) == len(open)
		switch kind {
		case permissionCompleted:
			follows = cmp.Or(follows, parseAsking(l).Time)
		case permissionRequested, toolStart:
			for _, d := range open {
				if (kind == permissionRequested) == (d.Kind == api.DialogApproval) && bytes.Contains(l.Head, []byte(`"`+d.ID+`"`)) {
					if _, known := records[d.ID]; !known {
						records[d.ID], earliest = parseAsking(l), l.Start
					}
				}
			}
		}
		return !allFound || kind != userMessage && follows.IsZero() && earliest-l.Start < beyond
	})
	return records, follows
}

// eachAsking visits the lines of the session on screen with their types, last first.
func (w *watcher) eachAsking(visit func(l logtail.Line, kind string) bool) {
	f, err := files.Open(w.home.events(w.onScreen))
	if err != nil {
		return
	}
	defer f.Close()
	_ = logtail.Back(f, f.Size, maxTail, maxCheckedLine, func(l logtail.Line) bool { return l.Open || visit(l, string(typeOf(l))) })
}

func parseAsking(l logtail.Line) (a asking) {
	// A field of an unexpected type is skipped, and the others still count.
	_ = json.Unmarshal(l.Head, &a)
	return a
}

// Decision implements program.Watcher.
func (w *watcher) Decision(r program.Request) program.Decision {
	log := w.Sessions[w.onScreen]
	if log != nil && slices.ContainsFunc(log.Fold.Dialogs, func(d dialog) bool { return d.ID == r.Record }) {
		return program.Undecided
	}
	decision := program.Closed
	w.eachAsking(func(l logtail.Line, kind string) bool {
		if r.Kind != api.DialogApproval || !bytes.Contains(l.Head, []byte(`"`+r.Record+`"`)) {
			return r.Kind == api.DialogApproval
		}
		if result := parseAsking(l).Data.Result.Kind; kind == permissionCompleted {
			decision = program.Refused
			if strings.HasPrefix(result, "approved") {
				decision = program.Granted
			}
		}
		return kind != permissionCompleted && kind != permissionRequested
	})
	return decision
}

// readOffer finds what the choices of an approval, a plan or folder trust mean.
func readOffer(r *program.Request) {
	r.Choices = slices.Clone(r.Choices)
	for i, choice := range r.Choices {
		lower := strings.ToLower(choice)
		switch {
		case r.Yes == 0 && (choice == "Yes" || strings.HasPrefix(lower, "accept plan") && !containsAny(lower, "autopilot", "fleet", "allow all")):
			r.Yes = i + 1
		case i < len(r.Choices)-1:
		case r.Kind == api.DialogPlan:
			r.TextChoice, r.Choices[i], r.Cursor.Typed = i+1, "Suggest changes", typedOver("Suggest changes", choice)
		case strings.HasSuffix(squeeze(choice), "(Esctostop)"):
			const offer = "No, and tell Copilot what to do differently"
			r.TextChoice, r.No, r.Choices[i] = i+1, i+1, "No"
			r.Cursor.Typed = typedOver(offer, strings.TrimSuffix(squeeze(choice), "(Esctostop)"))
		case strings.HasPrefix(choice, "No"):
			r.No, r.Choices[i] = i+1, strings.TrimSuffix(choice, " (Esc)")
		}
	}
	r.TakesText = r.TextChoice > 0
}

// typedOver returns what has been typed in a choice whose label is its placeholder.
func typedOver(label, shown string) string {
	if shown = squeeze(shown); !strings.HasPrefix(shown, squeeze(label)) {
		return shown
	}
	return ""
}

func readApproval(r *program.Request, record asking, shown drawn) bool {
	p, asked := record.Data.Prompt, record.Data.Permission
	if p.Kind == "" {
		p = asked
	}
	var what, detail, onScreen string
	switch p.Kind {
	case "commands", "shell":
		what, onScreen = "Run: "+p.Command, p.Command
	case "write":
		what, detail, onScreen = "Write "+p.File, p.Diff, filepath.Base(p.File)
	case "read":
		what, onScreen = "Read "+p.Path, filepath.Base(p.Path)
	case "path":
		what, onScreen = "Use "+strings.Join(p.Paths, ", ")+", outside its folders", strings.Join(p.Paths[max(len(p.Paths)-1, 0):], "")
		if detail = asked.Diff; asked.Command != "" {
			detail = "To run: " + asked.Command
		}
	case "url":
		what, onScreen = "Fetch "+p.URL, p.URL
	case "mcp":
		what, detail = "Call "+p.Tool+" of "+p.Server, string(p.Args)
	default:
		what = r.Text
	}
	if p.Unsandbox != "" {
		p.Unsandbox = "Outside the sandbox: " + p.Unsandbox
	}
	r.Text = paragraphs(what, p.Warning, p.Unsandbox, p.Intention, detail)
	readOffer(r)
	return len(r.Choices) > 0 && strings.HasPrefix(r.Choices[0], "Yes") && shown.shows(onScreen)
}

func (w *watcher) readPlan(r *program.Request, args askArguments) bool {
	plan, _ := files.Read(w.home.session(w.onScreen)+"/plan.md", maxInfoSize)
	r.Text = paragraphs("Plan: "+args.Summary, files.Text(plan))
	isPlan := slices.ContainsFunc(r.Choices, func(choice string) bool { return strings.HasPrefix(choice, "Accept plan") })
	readOffer(r)
	return isPlan
}

func paragraphs(parts ...string) string {
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
