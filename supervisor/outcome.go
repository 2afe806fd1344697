package supervisor

import (
	"sync"

	"ca/internal/fleet"
)

// Outcome is where one agent stands after a command.
type Outcome struct {
	Name string `json:"name"`
	// Result is what the command did, in a word or two.
	Result string `json:"result"`
	State  string `json:"state"`
	// Detail adds to State, or explains a failure.
	Detail    string `json:"detail"`
	Session   string `json:"session"`
	Workspace string `json:"workspace"`
	// Err is set if Result is "failed".
	Err error `json:"-"`
}

// Results that more than one command gives.
const (
	started        = "started"
	alreadyRunning = "already running"
	failed         = "failed"
)

func outcome(a *fleet.Agent, result string) Outcome {
	return Outcome{Name: a.Name, Result: result, State: string(a.State), Detail: a.Reason, Session: a.Session(), Workspace: a.Workspace}
}

func failure(name string, err error) Outcome {
	return Outcome{Name: name, Result: failed, State: string(fleet.Unknown), Detail: err.Error(), Err: err}
}

// sideBySide runs act for each name, at most limit at a time, and returns the
// outcomes in the order of the names.
func sideBySide(agents []string, limit int, act func(name string) Outcome) []Outcome {
	outcomes := make([]Outcome, len(agents))
	slots := make(chan struct{}, limit)
	var wg sync.WaitGroup
	for i, name := range agents {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			outcomes[i] = act(name)
		})
	}
	wg.Wait()
	return outcomes
}
