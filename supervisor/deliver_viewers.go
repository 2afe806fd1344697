package supervisor

import (
	"context"
	"sync"

	"ca/supervisor/internal/fleet"
)

// A key that a person types just as a send does has yet to show, and would be submitted with its text.

// keepViewersOut turns the pane's input off for others, if anyone has it on screen, until share
// is called. Keys that are on their way come first, so that someone who has begun to type goes on.
func (d *delivery) keepViewersOut(ctx context.Context) (share func(), _ error) {
	if !d.live.Pane.Viewed() {
		return func() {}, nil
	}
	if fleet.AwaitKeys([]*fleet.Stack{d.live}) {
		if d.refresh(ctx); d.heldBackBy(d.live.Verdict) {
			return nil, errNotNow
		}
	}
	shared := d.keys
	alone, release, err := shared.Alone(ctx)
	if err != nil {
		return nil, err
	}
	d.keys = alone.WithCursor()
	return sync.OnceFunc(func() { release(); d.keys = shared }), nil
}

// sayIfMixed tells of keys that got in all the same, as another tool's may.
func (d *delivery) sayIfMixed() {
	if len(d.events) > 0 && d.input.IsMixedIn(d.events[0].Text) {
		d.say("%s took the prompt together with other text, which was typed into it at that moment; see `ca log %[1]s`", d.name)
	}
}
