package copilot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ca/internal/program"
	"ca/internal/program/kit"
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
// isOnly is true if no other record is open.
func readQuestion(r *program.Request, args askArguments, shown drawn, isOnly bool) (part string, isShown bool) {
	if shown.isForm {
		part, isShown = readField(r, args, shown)
	} else {
		isShown = readMenuQuestion(r, args, shown)
	}
	// Its words may have been restyled or pushed off screen. Then its choices, which
	// the cursor was found among, have to do.
	hasWords := shown.isForm && shown.shows(args.Message) || !shown.isForm && shown.shows(args.Question)
	isShown = isShown && shown.isQuestion && (hasWords || isOnly && r.Cursor.Selected > 0)
	r.Yes, r.No = onlyOne(r.Choices, "yes"), onlyOne(r.Choices, "no")
	r.Choices = slices.Clone(r.Choices)
	for i, choice := range r.Choices {
		r.Choices[i] = kit.Printable(choice)
	}
	return part, isShown
}

// onlyOne returns the number of the choice that is the word, or else of the only
// one that starts with it, or 0.
func onlyOne(choices []string, word string) (number int) {
	count := 0
	for i, choice := range choices {
		words := strings.Fields(strings.ToLower(choice))
		if len(words) > 0 && kit.Letters(words[0]) == word {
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
		return shown.hasField
	}
	r.TakesText = args.Freeform == nil || *args.Freeform
	if r.TakesText {
		r.TextChoice = len(args.Choices) + 1
		if len(shown.choices) == r.TextChoice {
			r.Cursor.Typed = typedOver(placeholder, typedOver(otherChoice, shown.choices[r.TextChoice-1]))
		}
	}
	offered := shown.choices[:min(len(shown.choices), len(args.Choices))]
	agree := slices.EqualFunc(offered, args.Choices[:len(offered)], func(a, b string) bool { return kit.Letters(a) == kit.Letters(b) })
	isWhole := len(shown.choices) == max(len(args.Choices), r.TextChoice) || len(args.Choices) > 9
	return agree && isWhole
}

func readField(r *program.Request, args askArguments, shown drawn) (part string, isShown bool) {
	var fields []formField
	for name, value := range kit.Members(args.Schema.Properties) {
		var f formField
		_ = json.Unmarshal(value, &f)
		f.Title = cmp.Or(f.Title, name)
		fields = append(fields, f)
	}
	index := shown.presentField(fields)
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
		if preset := kit.Plain(f.Default); preset != "" {
			r.Text += "\n\nIt suggests: " + preset
			r.Cursor.Preset = shown.field == program.Squeeze(preset)
		}
		return strconv.Itoa(index), true
	}
	r.Several, r.TakesText, r.TextChoice = f.Items != nil, f.Items == nil, len(r.Choices)+1
	r.Cursor.Selected = shown.pointsAt(append(slices.Clone(r.Choices), otherChoice))
	r.Cursor.Ticked = shown.ticked(r.Choices)
	return strconv.Itoa(index), true
}

// presentField returns the index of the field that a form is at, or -1. The row of tabs
// has it in brackets. Titles may repeat, and a long row shows only some of them.
func (d drawn) presentField(fields []formField) (index int) {
	if len(fields) == 1 {
		return 0
	}
	screen, index, best := program.Squeeze(strings.Join(d.body, "")), -1, 0
	titles := make([]string, len(fields))
	for i, f := range fields {
		titles[i] = program.Squeeze(f.Title)
	}
	for i, title := range titles {
		// The question, above the tabs, may have such brackets too.
		tab := "[" + title + "]"
		score := strings.LastIndex(screen, tab) + 1
		row := strings.Join(titles[:i], "") + tab + strings.Join(titles[i+1:], "")
		if slices.ContainsFunc(d.body, func(l string) bool { return program.Squeeze(l) == row }) {
			score = len(screen) + 1
		}
		if score > best {
			index, best = i, score
		} else if score == best {
			index = -1
		}
	}
	return index
}

// ticked returns a bit for each label that is ticked, from bit 1.
func (d drawn) ticked(labels []string) (bits uint64) {
	rest := program.Squeeze(strings.Join(d.body, ""))
	for i, label := range labels {
		on, off := strings.Index(rest, "✓"+program.Squeeze(label)), strings.Index(rest, "•"+program.Squeeze(label))
		switch {
		case on >= 0 && (off < 0 || on < off):
			bits, rest = bits|1<<(i+1), rest[on+1:]
		case off >= 0:
			rest = rest[off+1:]
		}
	}
	return bits
}
