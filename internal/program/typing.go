package program

import "strings"

// Typist knows how to give a program text. Keys have tmux's names.
type Typist interface {
	// Compose returns what to type so that text is taken as a prompt, or as a
	// slash command, and as nothing else.
	Compose(text string, command bool) (Input, error)
	// MakeRoom returns the next step toward an empty box that takes text, and
	// false if the screen shows one already.
	MakeRoom(Screen) (Step, bool)
	// InterruptKey returns the key that takes a turn toward its end, and false if
	// the screen shows none. The box must be empty.
	InterruptKey(Screen) (string, bool)
	// Toward returns the next input that gives a request a response.
	Toward(Request, Response) (Move, error)
}

// Input is text, ready to type.
type Input struct {
	// Head is pasted and seen in the box. Then Rest is pasted with the key Submit.
	Head, Rest, Submit string
	// Pieces, unless nil, are Head in parts that are to be pasted one by one.
	Pieces []string
	// Nudges are keys that do nothing but make the program show a paste at once.
	Nudges []string
	// SubmitOnce is true if a second Submit could answer a dialog that has just opened.
	SubmitOnce bool
	// Erase are the keys that take one line of it out of the box again.
	Erase []string
	// Switches is true for a command that replaces what is on screen, some time
	// after it has left the box.
	Switches bool
	// Ends is true for a command that may end the process, with all its sessions.
	Ends bool
	// Grants is true for a command that may give the agent more permission.
	Grants bool
	// Steers is true for a prompt that may go into a turn that is under way.
	Steers bool
	// NeedsFocus is true if the program takes no keys without the focus.
	NeedsFocus bool
	// Expand, unless nil, restores what the program has left out of a prompt that it logged.
	Expand func(logged string) string
}

// IsRecordedIn reports whether a logged prompt is recognisably the input, whatever became of its white space.
func (in Input) IsRecordedIn(logged string) bool {
	has := func(text string) bool { return strings.Contains(Squeeze(text), Squeeze(in.Head+in.Rest)) }
	return has(logged) || in.Expand != nil && has(in.Expand(logged))
}

// Step is a key that changes the input box.
type Step struct {
	Key string
	// Undo, unless empty, is the key that changes it back.
	Undo string
}

// ZeroWidthSpace is a character that takes no room.
const ZeroWidthSpace = "\u200b"

// Squeeze drops white space, which a screen moves about as it wraps text, and
// ca's invisible guard.
func Squeeze(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, ZeroWidthSpace, "")), "")
}

// IsMixedIn reports whether a prompt that was recorded is the input together with other text.
func (in Input) IsMixedIn(recorded string) bool {
	before, after, isWhole := strings.Cut(Squeeze(recorded), Squeeze(in.Head+in.Rest))
	// A program wraps a long paste in tags of its own.
	return isWhole && before+after != "" && !strings.Contains(before+after, "<")
}
