package copilot

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// A request's words come from the event log, which has them whole, and the screen
// says which of the logged ones is being asked.

// Request implements program.Watcher.
func (w *watcher) Request(c program.Capture) (program.Request, bool) {
	kind := Driver(w.home).ParseScreen(c).Dialog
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
		folder, _ := shown.inset()
		r.Folder, r.Text, r.Answerable = program.Squeeze(folder), "Trust the files in "+folder+"?", folder != ""
		readOffer(&r)
	} else {
		part = w.fromRecords(&r, shown)
	}
	r.Text, r.Choices = kit.Printable(r.Text), append([]string{}, r.Choices...)
	r.Answerable = r.Answerable && (len(r.Choices) > 0 || r.TakesText)
	identity := cmp.Or(r.Record, kit.Letters(r.Text))
	r.ID = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendln(nil, w.inner.ID, identity, part)))
	return r, true
}

// fromRecords completes a request from the first open record that the screen agrees
// with, since Copilot asks them in order. It returns which part of that record is being asked, if it has several.
func (w *watcher) fromRecords(r *program.Request, shown drawn) (part string) {
	log := w.Sessions[w.onScreen]
	if log == nil {
		return ""
	}
	isAtWork := log.Fold.inTurn() || len(log.Fold.Subagents) > 0
	r.Unlogged = isAtWork || r.Kind != api.DialogInUse && r.Kind != api.DialogOther
	if len(log.Fold.Dialogs) == 0 {
		// As it resumes a session, 1.0.63 shows an approval that an earlier process
		// left open, and then ignores the answer.
		if r.Kind == api.DialogApproval && !isAtWork {
			offerRefusal(r, "No turn is asking this, so here it can only be refused. It may be left over from before a restart.")
		}
		return ""
	}
	records, follows := w.openRecords(log.Fold.Dialogs)
	isOnly := len(log.Fold.Dialogs) == 1
	for _, open := range log.Fold.Dialogs {
		record, found := records[open.ID]
		// The title of a tall dialog is off screen, and its text may quote another's.
		candidate := *r
		candidate.Kind, candidate.Record, candidate.Unlogged, candidate.Answerable = open.Kind, open.ID, false, true
		candidate.Follows = follows
		switch {
		case !found:
		case open.Kind == api.DialogQuestion:
			part, found = readQuestion(&candidate, parseAsk(record.Data.Arguments), shown, isOnly)
		case open.Kind == api.DialogPlan:
			found = w.readPlan(&candidate, parseAsk(record.Data.Arguments), shown)
		default:
			found = readApproval(&candidate, record, shown, isOnly)
		}
		if found {
			*r = candidate
			return part
		}
	}
	if open := log.Fold.activity(); r.Kind == api.DialogApproval && open.Dialog == api.DialogApproval {
		offerRefusal(r, "The screen does not show what Copilot has logged, so here it can only be refused.")
	}
	return ""
}

// offerRefusal is for an approval whose words cannot be relied on. Refusing is safe
// whatever they are.
func offerRefusal(r *program.Request, why string) {
	r.Text = paragraphs(why, r.Text)
	r.Choices, r.No, r.Answerable = []string{"No"}, 1, true
}

func paragraphs(parts ...string) string {
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
