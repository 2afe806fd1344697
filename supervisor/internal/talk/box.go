package talk

import (
	"context"
	"slices"
	"strings"
	"time"

	"ca/supervisor/internal/timing"
)

// How a delivery gets an empty input box, and leaves that as it was.

// makeRoom gets to an empty box that takes text.
func (d *delivery) makeRoom(ctx context.Context) error {
	for {
		before := d.live.Screen
		step, needed := d.live.Home.MakeRoom(before)
		if !needed {
			return nil
		}
		if err := d.enter(ctx, "", step.Key); err != nil {
			return err
		}
		tookEffect := func() bool { next, _ := d.live.Home.MakeRoom(d.live.Screen); return d.live.Screen.Box && next != step }
		if !d.sees(ctx, timing.Echo, tookEffect) {
			return errNotNow
		}
		if step.Undo != "" {
			d.undo = append(d.undo, step.Undo)
		}
		// Each step may uncover something else, such as a draft under a search.
		if d.of.isHeldBackBy(d.live.Verdict) {
			return errNotNow
		}
	}
}

// restore undoes makeRoom. The box must be empty.
func (d *delivery) restore(ctx context.Context) {
	for _, key := range slices.Backward(d.undo) {
		before := d.live.Screen
		if d.enter(ctx, "", key) != nil || !d.sees(ctx, timing.Echo, func() bool { return d.live.Screen != before }) {
			return
		}
	}
}

// restoreAfterCommand brings back a draft, which only a prompt does by itself. If
// the command has opened a dialog, the draft stays stashed.
func (d *delivery) restoreAfterCommand(ctx context.Context) {
	needsNoKey := func() bool { s := d.live.Screen; return !s.Box || s.Draft || !s.Stashed }
	if !d.sees(ctx, timing.Echo.For(time.Second), needsNoKey) {
		d.restore(ctx)
	}
}

// withdraw takes unsubmitted text out of the box again, and then returns err.
func (d *delivery) withdraw(ctx context.Context, err error) error {
	a, lookErr := d.Glance(ctx, d.name)
	if !d.live.Inner().Alive() {
		return errNotNow
	}
	// What someone has typed since would be erased with it.
	if lookErr == nil && a.Live != nil && a.Live.Pane.Input.Before(d.began.Add(-time.Second)) {
		const linesAtOnce = 20
		for lines := strings.Count(d.input.Head+d.input.Rest, "\n") + 1; lines > 0; lines -= linesAtOnce {
			if d.enter(ctx, "", slices.Repeat(d.input.Erase, min(lines, linesAtOnce))...) != nil {
				break
			}
		}
		if d.sees(ctx, timing.Brief, func() bool { return d.live.Screen.Box && !d.live.Screen.Draft }) {
			d.restore(ctx)
			return err
		}
	}
	return d.lost("the text is in its input box, but was not submitted")
}

// recoverPaste is for text that has not shown. The program may have dropped it, as it
// does just after an editor closes and in vim's normal mode, or may only be slow, when a second paste would
// double it. Input is taken in order, so once one more character shows, nothing else
// is on its way, and the box can be emptied for another try.
func (d *delivery) recoverPaste(ctx context.Context) error {
	if d.live.Screen.Box && d.makeRoom(ctx) == nil && d.enter(ctx, ".") == nil && d.sees(ctx, timing.Echo, d.showsText) {
		d.of.reason = "its input box did not show the text"
		return d.withdraw(ctx, errNotNow)
	}
	// The keys that bring a draft back would stash a late text over it.
	what := "the text did not appear in its input box, and was not submitted"
	if d.live.Screen.Stashed {
		what += "; a draft is stashed"
	}
	return d.lost(what)
}

func (d *delivery) takeFocus(ctx context.Context) {
	if d.input.NeedsFocus {
		_ = d.keys.Focus(ctx, true)
	}
}

// giveFocusBack lets the program go on notifying a user who is not looking.
func (d *delivery) giveFocusBack(ctx context.Context) {
	if d.tookFocus && !d.live.Pane.Viewed() {
		_ = d.keys.Focus(ctx, false)
	}
}
