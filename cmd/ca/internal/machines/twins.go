package machines

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ca/internal/api"
)

// twins finds conversations that are open on two machines, as after an import, which neither
// machine can see.
func (f *Fleet) twins(ctx context.Context, parts []part) (found []api.Finding) {
	listings, _ := parallel(parts, func(p part) (api.Listing, error) { return p.list(ctx, api.ListOptions{}) })
	open := map[api.OrNull][]api.Agent{}
	for _, listing := range listings {
		for _, a := range listing.Agents {
			for _, other := range open[a.Session] {
				// Copilot's first id comes from the agent's name, so two strangers may share it.
				if began := f.began(ctx, a); other.Machine != a.Machine && !began.IsZero() && began.Equal(f.began(ctx, other)) {
					found = append(found, api.Finding{
						Kind: api.Twin, Severity: api.Fault, Agent: api.OrNull(a.Name), Machine: a.Machine, Session: a.Session, PIDs: []int{}, Outcome: api.Reported,
						Evidence: "its conversation is open in " + other.Address() + " too, and the two histories cannot be joined again",
						Action:   fmt.Sprintf("stop one of them, or give it its own with `ca new %s --carry-over`", a.Address()),
					})
				}
			}
			if a.Session != "" {
				open[a.Session] = append(open[a.Session], a)
			}
		}
	}
	return found
}

// began returns the time of the first message of an agent's conversation.
func (f *Fleet) began(ctx context.Context, a api.Agent) (first time.Time) {
	_ = f.Log(ctx, a.Name+"@"+a.Machine, api.Log{Span: api.Span{Last: api.Everything}, Peek: true}, func(said api.Said) error {
		first = said.Time
		return errors.New("one is enough")
	})
	return first
}
