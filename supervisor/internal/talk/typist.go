package talk

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"ca/internal/advice"
	"ca/internal/poll"
	"ca/internal/program"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
	"ca/tmux"
)

// typist is the only thing that types into an agent. It sees the effect of one key before it presses
// the next. Its user has the agent's lock.
type typist struct {
	*core.Core
	name string
	live *fleet.Stack
	keys tmux.Keyboard
	// letOthersIn undoes keepOthersOut, and may be called at any time.
	letOthersIn func()
	// pressed is when it last pressed a key.
	pressed time.Time
}

func (t *Talk) typistFor(ctx context.Context, a *fleet.Agent) (*typist, error) {
	keys, err := t.Tmux.Keyboard(ctx, a.Live.Pane.ID)
	return &typist{Core: t.Core, name: a.Name, live: a.Live, keys: keys, letOthersIn: func() {}}, err
}

// keepOthersOut turns the pane's input off for everyone else. A key means whatever is on screen when
// it arrives, so a person's key just before ca's could give ca's another meaning, and the other way round.
func (t *typist) keepOthersOut(ctx context.Context) error {
	shared := t.keys
	alone, release, err := shared.Alone(ctx)
	if err == nil {
		t.keys, t.letOthersIn = alone, sync.OnceFunc(func() { release(); t.keys = shared })
	}
	return err
}

// awaitKeys lets the keys that are already on their way take effect, and reports whether there were any.
func (t *typist) awaitKeys() bool { return fleet.AwaitKeys(t.Clock, []*fleet.Stack{t.live}) }

// typeAlone has the keyboard to itself while it acts, and looks again first.
func (t *Talk) typeAlone(ctx context.Context, a *fleet.Agent, act func(*typist) error) error {
	// Other keys are kept out for afterKey more, since they were aimed at what was on screen before.
	const focusTime, afterKey = 50 * time.Millisecond, 700 * time.Millisecond
	ty, err := t.typistFor(ctx, a)
	if err == nil {
		err = ty.keepOthersOut(ctx)
	}
	if err != nil {
		return err
	}
	defer ty.letOthersIn()
	ty.awaitKeys()
	if ty.live.UnreadKeys {
		return advice.Errorf("no key was pressed: %s has not read what was typed into it; look with %s",
			a.Name, advice.Attach(a.Name))
	}
	// A program may ignore keys without the focus, and notifies only without it.
	_ = ty.keys.Focus(ctx, true)
	if pane := ty.live.Pane; ty.keys.ReportsFocus && !pane.Visited.IsZero() && pane.Input.IsZero() {
		defer func() { _ = ty.keys.Focus(ctx, false) }()
	}
	_ = t.Clock.Pause(ctx, focusTime)
	ty.look(ctx)
	err = act(ty)
	_ = t.Clock.Pause(ctx, afterKey-t.Clock.Since(ty.pressed))
	return err
}

// look returns what has happened since the last. A capture that fails is a screen on which nothing is seen.
func (t *typist) look(ctx context.Context) []program.Event {
	events, _ := t.Refresh(ctx, t.live)
	return events
}

// sees looks until something holds, the time is up or the program has ended.
func (t *typist) sees(ctx context.Context, w poll.Wait, wanted func() bool) (holds bool) {
	t.Clock.Soon(w, func() bool {
		alive := t.live.Inner().Alive()
		t.look(ctx)
		holds = wanted()
		return holds || !alive
	})
	return holds
}

// press pastes text, if there is any, and presses the keys.
func (t *typist) press(ctx context.Context, text string, keys ...string) error {
	err := t.keys.Type(ctx, text, keys...)
	t.pressed = t.Clock.Now()
	return err
}

// errNotNow means that nothing was submitted and the box is as it was, so it is safe to try again.
var errNotNow = errors.New("the agent is not taking text")

// pressInBox is press that types only into the input box, as it was last seen. If tmux refuses, it
// tries again for a moment: the cursor is hidden while a frame is drawn or the focus is gone, and the
// user may have scrolled. refocus is called before each further try.
func (t *typist) pressInBox(ctx context.Context, refocus func(), text string, keys ...string) error {
	before, err, isFirst := t.live.Screen, errNotNow, true
	t.Clock.Soon(timing.Retry, func() bool {
		if !isFirst {
			t.look(ctx)
			now := t.live.Screen
			someoneTyped := before.Box && !before.Draft && now.Draft || now.Box && now.Mode != before.Mode
			if someoneTyped || now.Dialog != "" {
				return true
			}
			refocus()
		}
		isFirst = false
		if !t.live.Inner().Alive() {
			return true
		}
		typeErr := t.boxKeys().Type(ctx, text, keys...)
		if errors.Is(typeErr, tmux.ErrRefused) {
			return false
		}
		err = typeErr
		return true
	})
	return err
}

func (t *typist) boxKeys() tmux.Keyboard {
	keys := t.keys.WithCursor()
	if t.live.Home.HidesCursor {
		keys = keys.Anywhere()
	}
	if !t.live.Screen.Box {
		return keys.At(-1, -1)
	}
	return keys.At(t.live.CursorX, t.live.CursorY)
}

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
