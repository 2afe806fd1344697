package machines

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ca/cmd/ca/internal/remote"
	"ca/internal/advice"
	"ca/internal/api"
)

// Examine runs the doctor on each machine. A machine that does not answer is a fault.
func (s *Set) Examine(ctx context.Context, how api.Examination) (all api.Report, _ error) {
	verb, covered := api.ExamineVerb, s.looking()
	if how.Fix {
		verb, covered = api.FixVerb, s.acting()
	}
	parts, err := s.split(how.Agents, covered)
	if err != nil {
		return all, err
	}
	reports, err := parallel(parts, func(p part) (api.Report, error) {
		own := how
		own.Agents = p.agents
		report, err := ask(ctx, p.machine, verb.With(own))
		if lost, isLost := asUnreachable(err); isLost {
			check := advice.CA("machines")
			report.Findings, err = []api.Finding{{
				Kind: api.Unreachable, Severity: api.Fault, Machine: p.Label, PIDs: []int{}, Outcome: api.Reported,
				Evidence: lost.Why.Error(),
				Action:   fmt.Sprintf("its agents were not examined; %s checks the way there", check),
				Advice:   advice.In(check),
			}}, nil
		}
		return report, err
	})
	if len(parts) > 1 && len(how.Agents) == 0 {
		all.Findings = s.twins(ctx, parts)
	}
	for i, report := range reports {
		all.Findings = api.JoinRows([][]api.Finding{all.Findings, report.Findings})
		all.Examined += report.Examined
		for name, trees := range report.Trees {
			if all.Trees == nil {
				all.Trees = map[string][]api.Tree{}
			}
			all.Trees[api.Address(name, parts[i].Name)] = trees
		}
	}
	return all, err
}

// twins finds conversations that are open on two machines, as after an import, which neither
// machine can see.
func (s *Set) twins(ctx context.Context, parts []part) (found []api.Finding) {
	listings, _ := parallel(parts, func(p part) (api.Listing, error) { return p.list(ctx, api.ListOptions{}) })
	open := map[api.OrNull][]api.Agent{}
	for _, listing := range listings {
		for _, a := range listing.Agents {
			for _, other := range open[a.Session] {
				// Copilot's first id comes from the agent's name, so two strangers may share it.
				began := s.began(ctx, a)
				if other.Machine != a.Machine && !began.IsZero() && began.Equal(s.began(ctx, other)) {
					found = append(found, twinFinding(a, other))
				}
			}
			if a.Session != "" {
				open[a.Session] = append(open[a.Session], a)
			}
		}
	}
	return found
}

func twinFinding(a, other api.Agent) api.Finding {
	renew := advice.CA("new", a.Address(), "--carry-over")
	return api.Finding{
		Kind: api.Twin, Severity: api.Fault, Outcome: api.Reported,
		Agent: api.OrNull(a.Name), Machine: a.Machine, Session: a.Session, PIDs: []int{},
		Evidence: "its conversation is open in " + other.Address() +
			" too, and the two histories cannot be joined again",
		Action: fmt.Sprintf("stop one of them, or give it its own with %s", renew),
		Advice: advice.In(renew),
	}
}

// began returns the time of the first message of an agent's conversation.
func (s *Set) began(ctx context.Context, a api.Agent) (first time.Time) {
	log := api.LogVerb.For(a.Name + "@" + a.Machine).With(api.Log{Span: api.Span{Last: api.Everything}, Peek: true})
	_, _ = Do(ctx, s, log.Streaming(api.EachSaid(func(said api.Said) error {
		first = said.Time
		return errors.New("one is enough")
	})))
	return first
}

// Describe checks each machine.
func (s *Set) Describe(ctx context.Context) []api.MachineInfo {
	all, _ := gather(s, nil, s.looking(), func(p part) ([]api.MachineInfo, error) {
		p.urge(remote.Named)
		info, err := ask(ctx, p.machine, api.DescribeVerb.For())
		if err != nil {
			info = api.MachineInfo{Reachable: true, Programs: map[string]string{}, Problems: []string{err.Error()}}
		}
		if lost, isLost := asUnreachable(err); isLost {
			info.Reachable, info.Problems, info.NeedsLogin = false, []string{lost.Why.Error()}, lost.NeedsLogin
		} else if p.far != nil {
			info.Version = api.OrNull(p.far.Version())
		}
		info.Name = p.Name
		return []api.MachineInfo{info}, nil
	})
	for i, info := range all {
		first := slices.IndexFunc(all, func(other api.MachineInfo) bool { return other.ID == info.ID })
		if info.ID != "" && first < i {
			all[i].Problems = append(all[i].Problems, fmt.Sprintf(
				"it is the same fleet as %s, so its agents are listed twice; take it out of %s",
				all[first].Name, s.cfg.Path))
		}
	}
	return all
}
