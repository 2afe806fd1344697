package talk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/program"
	"ca/supervisor/internal/timing"
)

// delivery is one try at typing a message into an agent. The key that submits it is pressed only while
// the text is seen in the input box, so it can neither answer a dialog nor submit the text twice.
type delivery struct {
	*typist
	of        *sending
	input     program.Input
	isCommand bool
	began     time.Time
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

func (d *delivery) sent(reply string) api.Sent {
	return api.Sent{Name: d.name, Session: d.session, Pending: d.pending, Reply: reply}
}

func (d *delivery) deliver(ctx context.Context) error {
	d.began = d.Clock.Now()
	if err := d.keepViewersOut(ctx); err != nil {
		return err
	}
	defer d.letOthersIn()
	d.live.WholeText = true
	// Only now does a hidden cursor mean no focus: typing hides it for each frame.
	d.session, d.tookFocus = d.live.Shown.Session, d.input.NeedsFocus && !d.live.Pane.Cursor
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
	if err := d.enter(ctx, pieces[0], d.input.Nudges...); errors.Is(err, errNotNow) {
		d.restore(ctx)
		return err
	}
	if !d.sees(ctx, timing.Echo, d.showsText) {
		return d.recoverPaste(ctx)
	}
	if err := d.pasteRest(ctx, pieces[1:]); err != nil {
		return d.withdraw(ctx, err)
	}
	// A turn or a switch may have begun by itself meanwhile. Only a refusal proves
	// that the key did not go in: after any other error of tmux's, the log tells.
	mayBeSubmitted := d.maySubmit() && d.live.Shown.Settled()
	if !mayBeSubmitted || errors.Is(d.enter(ctx, d.input.Rest, d.input.Submit), errNotNow) {
		return d.withdraw(ctx, errNotNow)
	}
	d.letOthersIn()
	d.session = d.live.Shown.Session
	if err := d.confirm(ctx); err != nil {
		return err
	}
	d.sayIfMixed()
	if d.input.Switches {
		d.awaitSwitch(ctx)
	} else if d.isCommand && len(d.undo) > 0 {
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
	d.look(ctx)
	return nil
}

func (d *delivery) showsText() bool { return d.live.Screen.Draft || d.live.Screen.Dialog != "" }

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

func (d *delivery) lost(what string) error {
	return advice.Errorf("sending to %s failed: %s; look with %s before you send it again",
		d.name, what, advice.Attach(d.name))
}

// keepViewersOut is for a pane that someone has on screen. A key that they type just as a send does
// would be submitted with its text. Keys that are on their way come first, so that someone who has
// begun to type goes on.
func (d *delivery) keepViewersOut(ctx context.Context) error {
	if !d.live.Pane.Viewed() {
		return nil
	}
	if d.awaitKeys() {
		d.look(ctx)
		if d.of.isHeldBackBy(d.live.Verdict) {
			return errNotNow
		}
	}
	return d.keepOthersOut(ctx)
}

// enter types into the input box, and nowhere else.
func (d *delivery) enter(ctx context.Context, text string, keys ...string) error {
	return d.pressInBox(ctx, func() { d.takeFocus(ctx) }, text, keys...)
}

// confirm waits for the prompt to be recorded, or for a command to leave the box.
func (d *delivery) confirm(ctx context.Context) error {
	// Most prompts are recorded at once, and need no look at the screen.
	const recordTime, submitAgainAfter = 250 * time.Millisecond, 2500 * time.Millisecond
	// A draft that was stashed returns to the box once the text has left it.
	hadStash, leftBox := d.live.Screen.Stashed, false
	var events []program.Event
	lookAtBox := func() bool {
		events = append(events, d.look(ctx)...)
		s := d.live.Screen
		leftBox = leftBox || s.Recognised() && (!s.Draft || s.Stashed != hadStash)
		return leftBox || !d.live.Inner().Alive()
	}
	submitted := d.Clock.Now()
	lastSubmit := submitted
	wait := d.of.within(timing.Record)
	err := d.Clock.Until(ctx, wait, func() (bool, error) {
		alive := d.live.Inner().Alive()
		events = append(events, d.live.Poll(d.Clock.Now())...)
		if d.isCommand || d.Clock.Since(submitted) > recordTime {
			lookAtBox()
		}
		screen := d.live.Screen
		switch i := d.findPrompt(events, leftBox); {
		case i >= 0:
			d.session = d.live.Shown.Session
			// The screen can lag, and the next command would take the text for a draft.
			d.Clock.Soon(timing.Redraw, func() bool { return leftBox || lookAtBox() })
			d.events = events[i:]
			return true, nil
		case d.isCommand && (leftBox || !alive || !screen.Recognised() && d.live.Shown.Changing):
			return true, nil
		case d.input.Steers && leftBox && screen.Pending:
			d.pending = true
			return true, nil
		case !alive:
			return false, d.lost(d.live.Home.Name + " ended before it recorded the prompt")
		}
		wasIgnored := !leftBox && screen.Box && !d.live.Verdict.InTurn() && d.Clock.Since(lastSubmit) > submitAgainAfter
		if wasIgnored && !d.input.SubmitOnce {
			d.takeFocus(ctx)
			_ = d.enter(ctx, "", d.input.Submit)
			lastSubmit = d.Clock.Now()
		}
		return false, nil
	})
	switch limit := wait.Limit; {
	case !errors.Is(err, context.DeadlineExceeded):
		return err
	case leftBox:
		return d.lost(fmt.Sprintf("the text left its input box, but was not recorded within %s", limit))
	case limit < timing.Record.Limit:
		// A program that is only slow may yet act on the key.
		return d.withdraw(ctx, d.lost(fmt.Sprintf("it was not seen to take the text within %s", limit)))
	default:
		return d.withdraw(ctx, advice.Errorf("nothing was sent to %s: it did not take the text within %s; look with %s",
			d.name, limit, advice.Attach(d.name)))
	}
}

// findPrompt returns the index of the message's own prompt, or -1. A program may
// rewrite one past recognition, as it does an image's path. But a turn that a
// person's prompt began, as the text left the box, can be no other.
func (d *delivery) findPrompt(events []program.Event, leftBox bool) int {
	return slices.IndexFunc(events, func(e program.Event) bool {
		return e.Kind == program.Prompted && (d.input.IsRecordedIn(e.Text) || leftBox && e.NewTurn && !e.Automatic)
	})
}

// awaitSwitch holds the next send back, since what is typed during a switch is
// lost or goes to the session that is being left.
func (d *delivery) awaitSwitch(ctx context.Context) {
	began := d.Clock.Now()
	d.sees(ctx, d.of.within(timing.Record), func() bool {
		shown := d.live.Shown
		// A command that was refused changes nothing at all.
		refused := shown.Settled() && !d.live.Verdict.InTurn() && d.Clock.Since(began) > timing.Echo.Limit
		return shown.Session != d.session || d.live.Closed || d.live.Screen.Dialog != "" || refused
	})
}

// sayIfMixed tells of keys that got in all the same, as another tool's may.
func (d *delivery) sayIfMixed() {
	if len(d.events) > 0 && d.input.IsMixedIn(d.events[0].Text) {
		d.User.Say("%s took the prompt together with other text, which was typed into it at that moment; see %s",
			d.name, advice.CA("log", d.name))
	}
}
