package report

import (
	"context"

	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// Status returns one agent, with the evidence for its state. One that cannot be
// seen is unknown, and comes with the error.
func (rp *Report) Status(ctx context.Context, name string) (api.Status, error) {
	snap, err := rp.Observe(ctx, fleet.Scope{Names: []string{name}, WithScreens: true})
	if err != nil {
		return api.Status{}, err
	}
	a, memory := snap.Agents[0], snap.Memory()
	status := api.Status{
		Agent: rp.rows(snap, memory, api.ListOptions{Titles: true, Work: true})[0], Trees: a.Trees(snap.Table, memory),
		Blockers: api.Blockers{}, Processes: []api.Process{}, Errors: []string{},
		Others: a.OtherSessions(), KeptAwake: rp.KeptAwake(ctx, a),
	}
	if after := rp.Config.Agent(name).SleepAfter; after > 0 {
		status.SleepAfter = api.OrNull(duration.Text(after))
	}
	if a.Live != nil {
		status.Blockers = append(status.Blockers, a.Against(policy.Stop)...)
		status.Evidence, status.Busy = a.Live.Shown.Evidence, status.Blockers.String()
	}
	last := *rp.RecordOf(a).Recipe
	status.Recipe, status.Flags = rp.recipeParts(a, last), last.Own()
	if a.Live != nil || a.Asleep() {
		status.Flags = last.Restored(rp.Config.Flags(name, a.Home.Program, program.Surroundings{})).Args()
	}
	for _, s := range a.Stacks {
		for _, m := range s.Members {
			status.Processes = append(status.Processes, api.Process{
				PID: m.PID, Role: m.Role, RSS: memory[m.PID], CPU: proc.CPUTime(m.PID).Seconds(),
				Argv: append([]string{m.Path}, m.Args...),
			})
		}
	}
	for _, err := range []error{a.PinErr, a.RecordErr} {
		if err != nil {
			status.Errors = append(status.Errors, err.Error())
		}
	}
	if request, isScheduled := rp.Scheduled(a); isScheduled {
		status.Scheduled = api.OrNull(core.DescribeScheduled(request.Relaunch))
	}
	if why := a.Dormant(); why != "" {
		status.Errors = append(status.Errors, why)
	}
	if a.Run.Error != "" {
		status.Errors = append(status.Errors, a.Run.Error)
	}
	return status, unlessLost(a.ObserveErr)
}
