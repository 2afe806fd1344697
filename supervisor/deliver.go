package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
	"ca/tmux"
)

// delivery types one message into an agent. The key that submits it is pressed
// only while the text is seen in the input box, so it can neither answer a dialog
// nor submit the text twice.
type delivery struct {
	*Supervisor
	name    string
	message Message
	// input is the message as it is typed into the program composedFor.
	input       program.Input
	composedFor program.Kind
	// reason is why it has not been delivered yet, and advice, unless empty, what would help.
	reason, advice string
	// starts counts the times that it has started the agent.
	starts int

	live *fleet.Stack
	keys tmux.Keyboard
	// tookFocus is true if the program had to be told that it has the focus.
	tookFocus bool
	// undo are the keys that put the box back, in the order of what they undo.
	undo []string
	// session is the one that took the message, and events are from its prompt on.
	session string
	events  []program.Event
	// pending is true while the program holds the prompt for its turn's next step.
	pending bool
}

const (
	// echoLimit is how long the program gets to show a key's effect, and logLimit
	// how long to record a prompt that has left the box, or to switch session.
	echoLimit = 10 * time.Second
	logLimit  = 30 * time.Second
	// redrawLimit is short, since the box never empties if someone types on.
	redrawLimit = 5 * time.Second
	glance      = 25 * time.Millisecond
)

// pace is how long to wait between looks for something that follows from what happened at a time.
// It is most likely to come soon.
func pace(since time.Time, most time.Duration) time.Duration {
	return min(5*time.Millisecond+time.Since(since).Abs()/25, most)
}

func (d *delivery) deliver(ctx context.Context) (err error) {
	began := time.Now()
	if d.keys, err = d.fleet.Tmux.Keyboard(ctx, d.live.Pane.ID); err != nil {
		return err
	}
	shareKeyboard, err := d.keepViewersOut(ctx)
	if err != nil {
		return err
	}
	defer shareKeyboard()
	d.live.WholeText()
	// Only now does a hidden cursor mean no focus: typing hides it for each frame.
	d.session, d.undo, d.tookFocus = d.live.Shown.Session, nil, d.input.NeedsFocus && !d.live.Pane.Cursor
	defer d.giveFocusBack(ctx)
	// A focus-out may be on its way, and not show in the cursor yet.
	d.takeFocus(ctx)
	if err := d.makeRoom(ctx); err != nil {
		d.restore(ctx)
		return err
	}
	pieces := d.input.Pieces
	if pieces == nil {
		pieces = []string{d.input.Head}
	}
	if err := d.press(ctx, pieces[0], d.input.Nudges...); errors.Is(err, errNotNow) {
		d.restore(ctx)
		return err
	}
	if !d.sees(ctx, echoLimit, d.showsText) {
		return d.recoverPaste(ctx, began)
	}
	if err := d.pasteRest(ctx, pieces[1:]); err != nil {
		return d.withdraw(ctx, began, err)
	}
	// A turn or a switch may have begun by itself meanwhile. Only a refusal proves
	// that the key did not go in: after any other error of tmux's, the log tells.
	if !d.maySubmit() || !d.live.Shown.Settled() || errors.Is(d.press(ctx, d.input.Rest, d.input.Submit), errNotNow) {
		return d.withdraw(ctx, began, errNotNow)
	}
	shareKeyboard()
	d.session = d.live.Shown.Session
	if err := d.confirm(ctx, began); err != nil {
		return err
	}
	d.sayIfMixed()
	if d.input.Switches {
		d.awaitSwitch(ctx)
	} else if d.message.Command && len(d.undo) > 0 {
		d.restoreAfterCommand(ctx)
	}
	return nil
}

// pasteRest needs no guard once the first piece is seen in the box: while that holds text, a
// program that takes pieces gives no key to a dialog.
func (d *delivery) pasteRest(ctx context.Context, pieces []string) error {
	if len(pieces) == 0 {
		return nil
	}
	if !d.live.Screen.Box || !d.live.Screen.Draft {
		return errNotNow
	}
	for _, piece := range pieces {
		if err := d.keys.Anywhere().Type(ctx, piece); err != nil {
			return err
		}
	}
	d.refresh(ctx)
	return nil
}

func (d *delivery) showsText() bool { return d.live.Screen.Draft || d.live.Screen.Dialog != "" }

// recoverPaste is for text that has not shown. The program may have dropped it, as it
// does just after an editor closes and in vim's normal mode, or may only be slow, when a second paste would
// double it. Input is taken in order, so once one more character shows, nothing else
// is on its way, and the box can be emptied for another try.
func (d *delivery) recoverPaste(ctx context.Context, began time.Time) error {
	if d.live.Screen.Box && d.makeRoom(ctx) == nil && d.press(ctx, ".") == nil && d.sees(ctx, echoLimit, d.showsText) {
		d.reason = "its input box did not show the text"
		return d.withdraw(ctx, began, errNotNow)
	}
	// The keys that bring a draft back would stash a late text over it.
	what := "the text did not appear in its input box, and was not submitted"
	if d.live.Screen.Stashed {
		what += "; a draft is stashed"
	}
	return d.lost(what)
}

// maySubmit reports whether the key would go to the box, and do what was asked.
func (d *delivery) maySubmit() bool {
	// A person's last key may have changed the mode, without moving the cursor.
	if mode := d.live.Screen.Mode; mode != program.TextMode && mode != program.NormalMode {
		return false
	}
	if d.input.Steers {
		return d.live.Screen.Box && d.live.Verdict.State != api.Waiting
	}
	return !d.live.Verdict.InTurn()
}

// restoreAfterCommand brings back a draft, which only a prompt does by itself. If
// the command has opened a dialog, the draft stays stashed.
func (d *delivery) restoreAfterCommand(ctx context.Context) {
	const dialogTime = time.Second
	if !d.sees(ctx, dialogTime, func() bool { s := d.live.Screen; return !s.Box || s.Draft || !s.Stashed }) {
		d.restore(ctx)
	}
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

// makeRoom gets to an empty box that takes text.
func (d *delivery) makeRoom(ctx context.Context) error {
	for {
		before := d.live.Screen
		step, needed := d.live.Home.MakeRoom(before)
		if !needed {
			return nil
		}
		if err := d.press(ctx, "", step.Key); err != nil {
			return err
		}
		tookEffect := func() bool { next, _ := d.live.Home.MakeRoom(d.live.Screen); return d.live.Screen.Box && next != step }
		if !d.sees(ctx, echoLimit, tookEffect) {
			return errNotNow
		}
		if step.Undo != "" {
			d.undo = append(d.undo, step.Undo)
		}
		// Each step may uncover something else, such as a draft under a search.
		if d.heldBackBy(d.live.Verdict) {
			return errNotNow
		}
	}
}

// restore undoes makeRoom. The box must be empty.
func (d *delivery) restore(ctx context.Context) {
	for _, key := range slices.Backward(d.undo) {
		before := d.live.Screen
		if d.press(ctx, "", key) != nil || !d.sees(ctx, echoLimit, func() bool { return d.live.Screen != before }) {
			return
		}
	}
}

// withdraw takes unsubmitted text out of the box again, and then returns err.
func (d *delivery) withdraw(ctx context.Context, began time.Time, err error) error {
	a, lookErr := d.fleet.Look(ctx, d.name, false)
	if !d.live.Inner().Alive() {
		return errNotNow
	}
	// What someone has typed since would be erased with it.
	if lookErr == nil && a.Live != nil && a.Live.Pane.Input.Before(began.Add(-time.Second)) {
		const linesAtOnce = 20
		for lines := strings.Count(d.input.Head+d.input.Rest, "\n") + 1; lines > 0; lines -= linesAtOnce {
			if d.press(ctx, "", slices.Repeat(d.input.Erase, min(lines, linesAtOnce))...) != nil {
				break
			}
		}
		if d.sees(ctx, 3*time.Second, func() bool { return d.live.Screen.Box && !d.live.Screen.Draft }) {
			d.restore(ctx)
			return err
		}
	}
	return d.lost("the text is in its input box, but was not submitted")
}

func (d *delivery) lost(what string) error {
	return fmt.Errorf("sending to %s failed: %s; look with `ca %[1]s` before you send it again", d.name, what)
}

// press types, and tries again for a moment if tmux refuses: the cursor is
// hidden while a frame is drawn or the focus is gone, and the user may have scrolled.
func (d *delivery) press(ctx context.Context, text string, keys ...string) error {
	wasEmpty, mode := d.live.Screen.Box && !d.live.Screen.Draft, d.live.Screen.Mode
	for deadline := time.Now().Add(3 * time.Second); time.Now().Before(deadline) && d.live.Inner().Alive(); {
		if err := d.guarded().Type(ctx, text, keys...); !errors.Is(err, tmux.ErrRefused) {
			return err
		}
		time.Sleep(glance)
		d.refresh(ctx)
		now := d.live.Screen
		if someoneTyped := wasEmpty && now.Draft || now.Box && now.Mode != mode; someoneTyped || now.Dialog != "" {
			break
		}
		d.takeFocus(ctx)
	}
	return errNotNow
}

// guarded returns a keyboard that types only into the input box, as it was last seen.
func (d *delivery) guarded() tmux.Keyboard {
	keys := d.keys
	if d.live.Home.Traits().HidesCursor {
		keys = keys.Anywhere()
	}
	if !d.live.Screen.Box {
		return keys.At(-1, -1)
	}
	return keys.At(d.live.CursorX, d.live.CursorY)
}

// refresh looks again, and returns what has happened. A capture that fails is a
// screen on which nothing is seen.
func (d *delivery) refresh(ctx context.Context) []program.Event {
	events, _ := d.live.Refresh(ctx, d.fleet.Tmux)
	return events
}

func (d *delivery) sees(ctx context.Context, limit time.Duration, wanted func() bool) bool {
	for began := time.Now(); time.Since(began) < limit && d.live.Inner().Alive(); time.Sleep(pace(began, glance)) {
		if d.refresh(ctx); wanted() {
			return true
		}
	}
	return false
}

// confirm waits for the prompt to be recorded, or for a command to leave the box.
func (d *delivery) confirm(ctx context.Context, began time.Time) error {
	// A draft that was stashed returns to the box once the text has left it.
	hasStash, leftBox := d.live.Screen.Stashed, false
	hasLeft := func() bool { s := d.live.Screen; return s.Recognised() && (!s.Draft || s.Stashed != hasStash) }
	submitted := time.Now()
	var events []program.Event
	for nextSubmit := submitted.Add(2 * time.Second); time.Since(submitted) < logLimit; time.Sleep(pace(submitted, glance)) {
		alive := d.live.Inner().Alive()
		events = append(events, d.live.Poll(time.Now())...)
		// Most prompts are recorded at once, and need no look at the screen.
		if d.message.Command || time.Since(submitted) > 10*glance {
			events = append(events, d.refresh(ctx)...)
			leftBox = leftBox || hasLeft()
		}
		if i := d.findPrompt(events, leftBox); i >= 0 {
			d.session, d.events = d.live.Shown.Session, events[i:]
			// The screen can lag, and the next command would take the text for a draft.
			for found := time.Now(); !leftBox && d.live.Inner().Alive() && time.Since(found) < redrawLimit; {
				d.events = append(d.events, d.refresh(ctx)...)
				if leftBox = hasLeft(); !leftBox {
					time.Sleep(pace(found, glance))
				}
			}
			return nil
		}
		switch {
		case d.message.Command && (leftBox || !alive || !d.live.Screen.Recognised() && d.live.Shown.Changing):
			return nil
		case d.input.Steers && leftBox && d.live.Screen.Pending:
			d.pending = true
			return nil
		case !alive:
			return d.lost(d.live.Home.Name() + " ended before it recorded the prompt")
		case !d.input.SubmitOnce && !leftBox && d.live.Screen.Box && !d.live.Verdict.InTurn() && time.Now().After(nextSubmit):
			d.takeFocus(ctx)
			_ = d.press(ctx, "", d.input.Submit)
			nextSubmit = time.Now().Add(3 * time.Second)
		}
	}
	if leftBox {
		return d.lost(fmt.Sprintf("the text left its input box, but was not recorded within %s", logLimit))
	}
	return d.withdraw(ctx, began, fmt.Errorf("nothing was sent to %s: it did not take the text within %s; look with `ca %[1]s`", d.name, logLimit))
}

// findPrompt returns the index of the message's own prompt, or -1. A program may
// rewrite one past recognition, as it does an image's path. But a turn that a
// person's prompt began, as the text left the box, can be no other.
func (d *delivery) findPrompt(events []program.Event, leftBox bool) int {
	return slices.IndexFunc(events, func(e program.Event) bool {
		return e.Kind == program.Prompted && (d.live.Home.Recorded(d.input, e.Text) || leftBox && e.NewTurn && !e.Automatic)
	})
}

// awaitSwitch holds the next send back, since what is typed during a switch is
// lost or goes to the session that is being left.
func (d *delivery) awaitSwitch(ctx context.Context) {
	began := time.Now()
	d.sees(ctx, logLimit, func() bool {
		shown := d.live.Shown
		// A command that was refused changes nothing at all.
		refused := shown.Settled() && !d.live.Verdict.InTurn() && time.Since(began) > echoLimit
		return shown.Session != d.session || d.live.Closed || d.live.Screen.Dialog != "" || refused
	})
}
