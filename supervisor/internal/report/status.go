package report

import (
	"context"
	"fmt"

	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/recipe"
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

// What the user is told of a recipe.

// recipeParts lists the recipe of an agent's latest start, with the settings that it has now.
func (rp *Report) recipeParts(a *fleet.Agent, r recipe.Recipe) []api.RecipePart {
	parts := []api.RecipePart{}
	add := func(name, value string, origin recipe.Origin, note string) {
		if value != "" {
			parts = append(parts, api.RecipePart{Name: name, Value: value, Source: origin.Source, From: api.OrNull(origin.From), Note: note})
		}
	}
	add("executable", a.Record.Bin, rp.Config.BinOrigin(a.Name, a.Home.Kind), "")
	panel, now := a.Home.Panel, a.Settings()
	if now != nil {
		now = recipe.Settings{recipe.Permission: panel.Usual[recipe.Permission]}.With(now)
	}
	for _, dial := range now.Dials() {
		origin, isChosen := r.Origins[dial]
		switch isUsual := now[dial] == panel.Usual[dial] || now[dial] == panel.ByDefault[dial]; {
		case isUsual && r.Launch[dial] == "":
			origin = recipe.Origin{Source: recipe.Default}
		case isChosen && panel.Agrees(dial, r.Settings[dial], now[dial]):
		default:
			origin = recipe.Origin{Source: recipe.Screen}
		}
		if origin.Source != recipe.Default || dial == recipe.Permission {
			add(string(dial), now[dial], origin, "")
		}
	}
	for _, f := range r.Flags {
		if note := flagNote(r, f); !f.Implied || f.Kept || len(f.Sets) == 0 {
			add("flag", f.Label(), f.Origin, note)
		}
	}
	return parts
}

func flagNote(r recipe.Recipe, f recipe.Flag) string {
	switch {
	case f.Withheld:
		return "withheld, since it did not have that before"
	case f.Outranked || !f.Implied && !r.Passes(f):
		return "overridden"
	case f.Kept && f.Source == recipe.Carried:
		return "until `ca restart` is given only --"
	case f.Kept:
		return fmt.Sprintf("until a command names %s again", f.Key)
	}
	return ""
}
