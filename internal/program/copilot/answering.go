package copilot

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"ca/internal/api"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Toward implements program.Typist. Copilot takes only one of several keys that
// come together, so each is a move of its own.
func (Driver) Toward(r program.Request, response program.Response) (program.Move, error) {
	at := r.Cursor
	if len(response.Choices) == 0 {
		return towardText(r, response)
	}
	choice := response.Choices[0]
	switch {
	case r.Refuses(response):
		return program.Move{Key: "Escape", Final: true}, nil
	case r.Several:
		for n := 1; n <= len(r.Choices); n++ {
			if isTicked := at.Ticked&(1<<n) != 0; isTicked != slices.Contains(response.Choices, n) {
				return kit.OnChoice(at, n, program.Move{Key: "Space"})
			}
		}
		return kit.OnChoice(at, choice, program.Move{Key: "Enter", Final: true})
	case at.Numbered && choice <= 9 && (r.TextChoice == 0 || at.Selected != r.TextChoice):
		// Unlike Enter, a digit does not depend on where the cursor is.
		return program.Move{Key: strconv.Itoa(choice), Final: true}, nil
	}
	return kit.OnChoice(at, choice, program.Move{Key: "Enter", Final: true})
}

func towardText(r program.Request, response program.Response) (program.Move, error) {
	at, text := r.Cursor, kit.Printable(response.Text)
	var move program.Move
	switch {
	case text == "":
		return program.Move{}, errors.New("there is no text to answer with")
	case response.Pasted:
		return program.Move{Key: "Enter", Final: true}, nil
	case at.Preset:
		move = program.Move{Key: "C-u"}
	case at.Typed != "":
		return program.Move{}, errors.New("its field has other text in it")
	case r.Kind == api.DialogQuestion:
		move = program.Move{Text: text}
	default:
		// This field has one line, and would join the words at a line's end.
		move = program.Move{Text: oneLine.Replace(text)}
	}
	if r.TextChoice == 0 {
		return move, nil
	}
	if at.Numbered && r.TextChoice <= 9 && at.Selected != r.TextChoice {
		return program.Move{Key: strconv.Itoa(r.TextChoice)}, nil
	}
	return kit.OnChoice(at, r.TextChoice, move)
}

var oneLine = strings.NewReplacer("\n", " ", "\t", " ")
