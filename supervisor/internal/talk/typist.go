package talk

import (
	"context"
	"errors"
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
