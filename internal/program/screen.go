package program

import "ca/internal/api"

// Capture is a pane's text, with its cursor.
type Capture struct {
	Text string
	// Solid is Text with spaces for what is faint, as a placeholder is. Only a program that
	// is Styled gets it.
	Solid string
	// Title is the one last set in the pane, perhaps by an earlier process.
	Title string
	// Cursor is true if the cursor shows. CursorX and CursorY count from 0.
	Cursor           bool
	CursorX, CursorY int
}

// Screen is what a program's interface shows, and holds none of its text. The
// zero value is a screen that was not recognised.
type Screen struct {
	// Dialog is the kind of an open dialog, which a stray key could answer.
	Dialog api.DialogKind `json:"dialog,omitempty"`
	// Box is true if the input box is showing. The rest describe it.
	Box   bool `json:"box,omitempty"`
	Busy  Busy `json:"busy,omitempty"`
	Mode  Mode `json:"mode,omitempty"`
	Draft bool `json:"draft,omitempty"`
	// Pasted is true if the draft holds a pasted block, and so cannot be put aside.
	Pasted bool `json:"pasted,omitempty"`
	// Stashed is true if a draft has been put aside.
	Stashed bool `json:"stashed,omitempty"`
	// Pending is true if a prompt waits for the turn's next step.
	Pending bool `json:"pending,omitempty"`
	// Scheduled is true if it shows schedules that run only once the process has had a prompt.
	Scheduled bool `json:"scheduled,omitempty"`
}

// Recognised reports whether the screen is one of the program's own.
func (s Screen) Recognised() bool { return s.Box || s.Dialog != "" }

// Busy is the work that a screen shows.
type Busy string

// The kinds of work.
const (
	NotBusy       Busy = ""
	BusyTurn      Busy = "turn"
	BusySubagents Busy = "subagents"
	BusyShells    Busy = "shells"
	// BusyTurnOrShells is for a screen that does not tell a turn from what runs in
	// the background.
	BusyTurnOrShells Busy = "turn or shells"
)

// Mode is what the input box does with text.
type Mode string

// The modes.
const (
	TextMode Mode = ""
	// SearchMode and NormalMode (vim's) can be left without losing anything.
	SearchMode Mode = "history search"
	NormalMode Mode = "normal"
	// ShellMode would run the text. OtherMode is one that ca does not know.
	ShellMode Mode = "shell"
	OtherMode Mode = "unknown"
)

// Typist knows how to give a program text. Keys have tmux's names.
type Typist interface {
	// Compose returns what to type so that text is taken as a prompt, or as a
	// slash command, and as nothing else.
	Compose(text string, command bool) (Input, error)
	// MakeRoom returns the next step toward an empty box that takes text, and
	// false if the screen shows one already.
	MakeRoom(Screen) (Step, bool)
	// Recorded reports whether a logged prompt is recognisably the input.
	Recorded(in Input, prompt string) bool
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
}

// Step is a key that changes the input box.
type Step struct {
	Key string
	// Undo, unless empty, is the key that changes it back.
	Undo string
}
