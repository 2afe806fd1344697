package copilot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ca/internal/program"
)

// askArguments are those of the tools whose whole run is a dialog.
type askArguments struct {
	// Summary is a plan's.
	Summary string `json:"summary"`
	// Question and Choices are for a menu.
	Question string   `json:"question"`
	Choices  []string `json:"choices"`
	Freeform *bool    `json:"allow_freeform"`
	// Message and Schema are for a form.
	Message string `json:"message"`
	Schema  struct {
		Properties json.RawMessage `json:"properties"`
	} `json:"requestedSchema"`
}

func parseAsk(arguments json.RawMessage) (args askArguments) {
	_ = json.Unmarshal(arguments, &args)
	return args
}

// formField is one part of a form, in the words of JSON Schema.
type formField struct {
	Type        string          `json:"type"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	Default     json.RawMessage `json:"default"`
	Enum        []string        `json:"enum"`
	EnumNames   []string        `json:"enumNames"`
	OneOf       []formOption    `json:"oneOf"`
	AnyOf       []formOption    `json:"anyOf"`
	Items       *formField      `json:"items"`
}

type formOption struct {
	Const string `json:"const"`
	Title string `json:"title"`
}

func (f formField) choices() (labels []string) {
	switch {
	case f.Type == "boolean":
		return []string{"Yes", "No"}
	case f.Items != nil:
		return f.Items.choices()
	case len(f.Enum) > 0 && len(f.EnumNames) == len(f.Enum):
		return f.EnumNames
	}
	for _, option := range slices.Concat(f.OneOf, f.AnyOf) {
		labels = append(labels, cmp.Or(option.Title, option.Const))
	}
	return append(labels, f.Enum...)
}

// readQuestion completes a request from an ask_user call, if that is what shows.
// Each field of a form is a request of its own, and part says which.
func readQuestion(r *program.Request, args askArguments, shown drawn) (part string, isShown bool) {
	if shown.isForm {
		part, isShown = readField(r, args, shown)
	} else {
		isShown = readMenuQuestion(r, args, shown)
	}
	r.Yes, r.No = onlyOne(r.Choices, "yes"), onlyOne(r.Choices, "no")
	r.Choices = slices.Clone(r.Choices)
	for i, choice := range r.Choices {
		r.Choices[i] = printable(choice)
	}
	return part, isShown
}

// onlyOne returns the number of the choice that is the word, or else of the only
// one that starts with it, or 0.
func onlyOne(choices []string, word string) (number int) {
	count := 0
	for i, choice := range choices {
		words := strings.Fields(strings.ToLower(choice))
		if len(words) > 0 && letters(words[0]) == word {
			if len(words) == 1 {
				return i + 1
			}
			number, count = i+1, count+1
		}
	}
	if count != 1 {
		return 0
	}
	return number
}

func readMenuQuestion(r *program.Request, args askArguments, shown drawn) bool {
	r.Text, r.Choices = args.Question, args.Choices
	if len(args.Choices) == 0 {
		r.TakesText = true
		return shown.hasField && shown.shows(args.Question)
	}
	if r.TakesText = args.Freeform == nil || *args.Freeform; r.TakesText {
		r.TextChoice = len(args.Choices) + 1
		if len(shown.choices) == r.TextChoice {
			r.Cursor.Typed = typedOver(placeholder, typedOver(otherChoice, shown.choices[r.TextChoice-1]))
		}
	}
	// An approval may quote the question, but not have its choices as well.
	offered := shown.choices[:min(len(shown.choices), len(args.Choices))]
	agree := slices.EqualFunc(offered, args.Choices[:len(offered)], func(a, b string) bool { return letters(a) == letters(b) })
	isWhole := len(shown.choices) == max(len(args.Choices), r.TextChoice) || len(args.Choices) > 9
	return agree && isWhole && shown.shows(args.Question)
}

func readField(r *program.Request, args askArguments, shown drawn) (part string, isShown bool) {
	var fields []formField
	for name, value := range members(args.Schema.Properties) {
		var f formField
		_ = json.Unmarshal(value, &f)
		f.Title = cmp.Or(f.Title, name)
		fields = append(fields, f)
	}
	// The row of tabs has the present one in brackets.
	screen, index, latest := squeeze(strings.Join(shown.body, "")), -1, -1
	for i, f := range fields {
		if at := strings.LastIndex(screen, "["+squeeze(f.Title)+"]"); at > latest || len(fields) == 1 {
			index, latest = i, at
		}
	}
	if index < 0 {
		return "", false
	}
	f, heading := fields[index], ""
	if len(fields) > 1 {
		heading = fmt.Sprintf("%s (%d of %d)", f.Title, index+1, len(fields))
	}
	r.Text, r.Choices = paragraphs(args.Message, heading, f.Description), f.choices()
	if len(r.Choices) == 0 {
		r.TakesText = shown.hasField
		if preset := plain(f.Default); preset != "" {
			r.Text += "\n\nIt suggests: " + preset
			r.Cursor.Preset = shown.field == squeeze(preset)
		}
		return strconv.Itoa(index), shown.shows(args.Message)
	}
	r.Several, r.TakesText, r.TextChoice = f.Items != nil, f.Items == nil, len(r.Choices)+1
	r.Cursor.Selected = shown.pointsAt(append(slices.Clone(r.Choices), otherChoice))
	r.Cursor.Ticked = shown.ticked(r.Choices)
	return strconv.Itoa(index), shown.shows(args.Message)
}

// ticked returns a bit for each label that is ticked, from bit 1.
func (d drawn) ticked(labels []string) (bits uint64) {
	rest := squeeze(strings.Join(d.body, ""))
	for i, label := range labels {
		on, off := strings.Index(rest, "✓"+squeeze(label)), strings.Index(rest, "•"+squeeze(label))
		switch {
		case on >= 0 && (off < 0 || on < off):
			bits, rest = bits|1<<(i+1), rest[on+1:]
		case off >= 0:
			rest = rest[off+1:]
		}
	}
	return bits
}
