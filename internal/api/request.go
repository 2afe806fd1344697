package api

// DialogKind is a kind of dialog. It is also the reason of an agent that waits at one.
type DialogKind string

// The kinds of dialog.
const (
	DialogApproval DialogKind = "approval"
	DialogQuestion DialogKind = "question"
	DialogPlan     DialogKind = "plan approval"
	DialogTrust    DialogKind = "folder trust"
	DialogInUse    DialogKind = "session in use"
	DialogOther    DialogKind = "dialog"
)

// Request is what an agent is asking.
type Request struct {
	// ID tells an approval, a question or a plan from every other, even one in the
	// same words. Other dialogs have only their words and their process to go by.
	ID   string     `json:"id"`
	Kind DialogKind `json:"kind"`
	Text string     `json:"text"`
	// Choices are numbered from 1.
	Choices []string `json:"choices"`
	// Several is true if more than one choice may be taken.
	Several bool `json:"several"`
	// TakesText is true if it can be answered in words. To an approval or a plan,
	// words are a refusal with a reason.
	TakesText bool `json:"takes_text"`
	// Answerable is false for a dialog that only attaching can answer.
	Answerable bool `json:"answerable"`
}

// Answer is a reply to a Request. It has a Choice or a Text.
type Answer struct {
	// Request, unless empty, is the id of the only request that it is meant for.
	Request string
	// Choice is a number, "yes" or "no"; or numbers with commas, if it takes several.
	Choice string
	Text   string
}

func (a *Answer) prepare(to Machine) error { return to.checkText(a.Text) }

// Answered is an answer that the program has taken.
type Answered struct {
	Name string `json:"name"`
	// Machine is set once any machine is configured.
	Machine string  `json:"machine,omitempty"`
	Request Request `json:"request"`
	// Answer is the choice that was made, in the request's words, or the text.
	Answer string `json:"answer"`
	// Next is what the agent asks now, if it does.
	Next *Request `json:"next"`
}
