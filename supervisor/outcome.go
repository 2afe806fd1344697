package supervisor

import (
	"sync"

	"ca/internal/api"
	"ca/supervisor/internal/fleet"
)

// Results that more than one command gives.
const (
	started        = "started"
	alreadyRunning = "already running"
	woken          = "woken"
	restarted      = "restarted"
	leftStopped    = "left stopped"
)

func outcome(a *fleet.Agent, result string) Outcome {
	return Outcome{Name: a.Name, Result: result, State: string(a.State), Detail: a.Reason, Session: a.SessionInPane(), Workspace: a.Workspace}
}

func failure(name string, err error) Outcome { return api.Failure(name, err) }

// parallel runs act for each name, at most limit at a time, and returns the
// outcomes in the order of the names.
func parallel(agents []string, limit int, act func(name string) Outcome) []Outcome {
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
