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
