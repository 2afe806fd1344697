package program

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ca/internal/api"
)

// Request is a dialog, as the screen and the records show it.
type Request struct {
	api.Request
	// Record is its id in the program's records, or "" if it has none.
	Record string
	// Unlogged is true if it may be answerable once the records have caught up.
	Unlogged bool
	// Follows is when the dialog before it in this turn was closed, if there was one.
	Follows time.Time
	// Folder is the one that it asks to trust, without its white space, which a
	// screen does not keep.
	Folder string

	// Yes is the narrowest consent and No a refusal, by their numbers, or 0.
	// TextChoice is the one under which text is typed, which may follow Choices.
	Yes, No, TextChoice int
	Cursor              DialogCursor
}

// DialogCursor is what has been done in a dialog so far.
type DialogCursor struct {
	// Selected is the choice under the cursor, or 0 if that cannot be seen.
	Selected int
	// Numbered is true if a digit takes a choice.
	Numbered bool
	// Ticked has a bit for each of several choices that is taken, from bit 1.
	Ticked uint64
	// Typed is what shows in its field for text. Preset is true if the program put it there.
	Typed  string
	Preset bool
	// InField is true once that field has been opened, where it takes a key of its own.
	InField bool
}

// Response is an answer in a request's own terms. It has Choices or Text.
type Response struct {
	Choices []int
	Text    string
	// Pasted is true once Text has been put in the dialog's field.
	Pasted bool
}

// Move is one input on the way to a response: text to paste, or a key.
type Move struct {
	Text, Key string
	// Final is true if it submits the response.
	Final bool
}

// Decision is what became of a request.
type Decision int

// The decisions.
const (
	Undecided Decision = iota
	Granted
	Refused
	// Closed is for a request that is neither granted nor refused, as a question.
	Closed
)

// Resolve says what an answer means here.
func (r Request) Resolve(answer api.Answer) (Response, error) {
	word := strings.ToLower(strings.TrimSpace(answer.Choice))
	number, isWord := map[string]int{"yes": r.Yes, "y": r.Yes, "no": r.No, "n": r.No}[word]
	switch {
	case word == "" && !r.TakesText:
		return Response{}, errors.New("it takes no text; " + r.howToAnswer())
	case word == "":
		return Response{Text: answer.Text}, nil
	case number > 0:
		return Response{Choices: []int{number}}, nil
	case isWord && r.Kind == api.DialogQuestion && r.TakesText:
		return Response{Text: map[byte]string{'y': "yes", 'n': "no"}[word[0]]}, nil
	case isWord && word[0] == 'n' && r.Kind != api.DialogQuestion:
		return Response{Choices: []int{Dismiss}}, nil
	}
	var response Response
	for part := range strings.SplitSeq(word, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(part))
		switch {
		case err != nil || n < 1 || n > len(r.Choices) || len(response.Choices) > 0 && !r.Several:
			return Response{}, fmt.Errorf("%.40q is not one of its choices; %s", answer.Choice, r.howToAnswer())
		case n == r.TextChoice && n != r.No:
			return Response{}, fmt.Errorf("choice %d needs your words, so answer with text", n)
		case !slices.Contains(response.Choices, n):
			response.Choices = append(response.Choices, n)
		}
	}
	return response, nil
}

// Dismiss is the choice of closing a dialog that offers no refusal of its own.
const Dismiss = -1

func (r Request) howToAnswer() string {
	if len(r.Choices) == 0 {
		return "answer with --text"
	}
	how := fmt.Sprintf("give a number from 1 to %d", len(r.Choices))
	if r.Yes > 0 {
		how += ", yes or no"
	}
	if r.TakesText {
		how += ", or --text"
	}
	return how
}

// Words returns a response as the user would say it.
func (r Request) Words(response Response) string {
	var words []string
	for _, n := range response.Choices {
		if n == Dismiss {
			return "No"
		}
		words = append(words, r.Choices[n-1])
	}
	return strings.Join(words, ", ") + response.Text
}

// Refuses reports whether a response turns an approval, a plan or a folder down.
func (r Request) Refuses(response Response) bool {
	if r.Kind == api.DialogQuestion {
		return false
	}
	return len(response.Choices) == 0 || response.Choices[0] == Dismiss || response.Choices[0] == r.No
}
