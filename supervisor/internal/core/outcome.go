package core

import (
	"sync"

	"ca/internal/api"
	"ca/supervisor/internal/fleet"
)

// Results that more than one command gives.
const (
	Started        = "started"
	AlreadyRunning = "already running"
	Woken          = "woken"
	Restarted      = "restarted"
	LeftStopped    = "left stopped"
)

// Outcome returns where an agent stands after a command.
func Outcome(a *fleet.Agent, result string) api.Outcome {
	return api.Outcome{
		Name: a.Name, Result: result, State: string(a.State), Detail: a.Reason,
		Session: a.SessionInPane(), Workspace: a.Workspace,
	}
}

// Parallel runs act for each name, at most limit at a time, and returns the
// outcomes in the order of the names.
func Parallel(agents []string, limit int, act func(name string) api.Outcome) []api.Outcome {
	outcomes := make([]api.Outcome, len(agents))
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

// Conclude is Outcome for a command that may have failed.
func Conclude(name string, a *fleet.Agent, result string, err error) api.Outcome {
	if err != nil {
		return api.Failure(name, err)
	}
	return Outcome(a, result)
}

// AtOnce is how many agents a command acts on side by side, unless it starts them.
const AtOnce = 16
