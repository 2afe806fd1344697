package api

import "time"

// TurnOutcome is how a turn ended. It is empty, and null in JSON, if none has.
type TurnOutcome string

// The outcomes of a turn.
const (
	TurnDone  TurnOutcome = "done"
	TurnError TurnOutcome = "error"
	// TurnInterrupted is a turn that was cut short: by a person, a stop, a crash or
	// a reboot.
	TurnInterrupted TurnOutcome = "interrupted"
)

// MarshalJSON implements json.Marshaler.
func (o TurnOutcome) MarshalJSON() ([]byte, error) { return OrNull(o).MarshalJSON() }

// Speaker is who a part of a conversation is from.
type Speaker string

// The speakers.
const (
	FromUser      Speaker = "user"
	FromAssistant Speaker = "assistant"
	// FromTool is a tool's call or its result, or a subagent's words.
	FromTool  Speaker = "tool"
	FromError Speaker = "error"
)

// Said is one part of a conversation: a line of `ca log` or `ca search`.
type Said struct {
	// Agent and Excerpt are set by a search. Excerpt is the text around the match.
	Agent string `json:"agent,omitempty"`
	// Machine is set once any machine is configured.
	Machine string    `json:"machine,omitempty"`
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	Role    Speaker   `json:"role"`
	Text    string    `json:"text"`
	Excerpt string    `json:"excerpt,omitempty"`
}

// Everything is the Last of a Span that leaves nothing out.
const Everything = -1

// Span is a part of a conversation, which runs to its end.
type Span struct {
	// Last is how many messages to take at most, or Everything.
	Last  int
	Since time.Time
	Tools bool
	// Reach, unless 0, is how many bytes from the end of the log it may begin.
	Reach int64
}

// Log is how to read an agent's conversation.
type Log struct {
	Span
	// Session is an id or a unique prefix, or "" for the agent's present one.
	Session string
	// Reply takes the last reply alone.
	Reply bool
	// Follow goes on until the context ends, also into the agent's next session.
	Follow bool
	// Peek leaves the result unread.
	Peek bool
}

// Search is something to look for in conversations. Case is ignored.
type Search struct {
	Text string
	// Regexp takes Text as a regular expression.
	Regexp bool
	Since  time.Time
	Tools  bool
}
