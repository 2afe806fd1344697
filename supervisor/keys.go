package supervisor

import (
	"context"
	"fmt"
	"time"

	"ca/supervisor/internal/fleet"
	"ca/tmux"
)

// soleTypist has an agent's keyboard to itself. A key means whatever is on screen
// when it arrives, so a person's key just before ca's could give ca's another
// meaning, and the other way round.
type soleTypist struct {
	*Supervisor
	live *fleet.Stack
	keys tmux.Keyboard
	// pressed is when it last pressed a key.
	pressed time.Time
}

// afterKey is how long after its last key a typist still keeps other keys out. Those
// were aimed at what was on screen before it.
const afterKey = 700 * time.Millisecond

// typeAlone turns the pane's input off for others, lets the keys that are already on
// their way take effect, and looks again before it acts. The caller has the lock.
func (s *Supervisor) typeAlone(ctx context.Context, a *fleet.Agent, act func(*soleTypist) error) error {
	keys, err := s.fleet.Tmux.Keyboard(ctx, a.Live.Pane.ID)
	if err != nil {
		return err
	}
	keys, release, err := keys.Alone(ctx)
	if err != nil {
		return err
	}
	defer release()
	t := &soleTypist{Supervisor: s, live: a.Live, keys: keys}
	if fleet.AwaitKeys([]*fleet.Stack{t.live}); t.live.UnreadKeys {
		return fmt.Errorf("no key was pressed: %s has not read what was typed into it; look with `ca %[1]s`", a.Name)
	}
	// A program may ignore keys without the focus, and notifies only without it.
	_ = keys.Focus(ctx, true)
	if pane := t.live.Pane; keys.ReportsFocus && !pane.Visited.IsZero() && pane.Input.IsZero() {
		defer func() { _ = keys.Focus(ctx, false) }()
	}
	time.Sleep(2 * glance)
	t.look(ctx)
	err = act(t)
	time.Sleep(time.Until(t.pressed.Add(afterKey)))
	return err
}

// look takes a capture that fails for a screen on which nothing is seen.
func (t *soleTypist) look(ctx context.Context) { _, _ = t.live.Refresh(ctx, t.fleet.Tmux) }

// press pastes text or presses a key.
func (t *soleTypist) press(ctx context.Context, text string, keys ...string) error {
	err := t.keys.Type(ctx, text, keys...)
	t.pressed = time.Now()
	return err
}

// sees looks until something holds, the time is up or the program has ended.
func (t *soleTypist) sees(ctx context.Context, limit time.Duration, wanted func() bool) bool {
	for deadline := time.Now().Add(limit); ; time.Sleep(glance) {
		alive := t.live.Inner().Alive()
		if t.look(ctx); wanted() {
			return true
		}
		if !alive || time.Now().After(deadline) {
			return false
		}
	}
}
