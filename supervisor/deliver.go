package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ca/internal/fleet"
	"ca/internal/program/copilot"
	"ca/tmux"
)

// delivery is one attempt to type a message into an idle agent. Enter is
// pressed only while the text is seen in the input box, so it can neither
// answer a dialog nor submit the text twice.
type delivery struct {
	*Supervisor
	Message
	agent *fleet.Agent

	keys tmux.Keyboard
	// session is the one on screen, and events follows it.
	session string
	events  *copilot.Follower
	// turn is the events from the prompt on that have been read so far.
	turn []copilot.Event
}

const (
	// echoLimit is how long Copilot gets to show a key's effect, and logLimit
	// how long to log a prompt that has left the box.
	echoLimit = 10 * time.Second
	logLimit  = 30 * time.Second
	glance    = 25 * time.Millisecond
)

func (d *delivery) deliver(ctx context.Context) (err error) {
	live := d.agent.Live
	if d.keys, err = d.fleet.Tmux.Keyboard(ctx, live.Pane.ID); err != nil {
		return err
	}
	// Subscribe, then act, so that not even the fastest reply is missed.
	d.follow(d.agent.Session(), time.Now())
	if !live.Pane.Cursor {
		// Without the focus Copilot hides its cursor, and drops Enter.
		_ = d.keys.Focus(ctx, true)
		defer func() { _ = d.keys.Focus(ctx, live.Pane.Visible && !live.Pane.Input.IsZero()) }()
	}
	text := copilot.AsPrompt(d.Text)
	if d.Command {
		text = copilot.Printable(d.Text) + " "
	}
	if live.Screen.Draft {
		if err := d.press(ctx, "", copilot.KeyStash); err != nil {
			return err
		}
		if !d.sees(ctx, func(s copilot.Screen) bool { return s.Prompt && !s.Draft }) {
			return errNotNow
		}
	}
	head, rest := copilot.SplitPaste(text)
	if err := d.press(ctx, head); err != nil {
		return err
	}
	if !d.sees(ctx, func(s copilot.Screen) bool { return s.Draft && !s.Working }) {
		// Pasting again could double a text that is only slow to show.
		return d.lost("the text did not appear in its input box, and was not submitted")
	}
	if err := d.press(ctx, rest, copilot.KeySubmit); err != nil {
		return d.lost("the text is in its input box, but was not submitted")
	}
	if err := d.confirm(ctx, text); err != nil || !d.Command || !copilot.Switches(text) {
		return err
	}
	// What is typed during the switch is lost, so the next send must not start.
	d.sees(ctx, func(s copilot.Screen) bool {
		fg := copilot.ReadForeground(live.Inner().Log)
		return s.Dialog != "" || fg != live.Inner().Foreground
	})
	return nil
}

func (d *delivery) follow(session string, since time.Time) {
	d.session, d.events = session, d.fleet.Home.Follow(session, since, true)
}

func (d *delivery) lost(what string) error {
	return fmt.Errorf("sending to %s failed: %s; look with `ca %[1]s` before you send it again", d.agent.Name, what)
}

// press types, and tries again for a moment if tmux refuses: the cursor is
// hidden while a frame is drawn, and the user may have scrolled.
func (d *delivery) press(ctx context.Context, text string, keys ...string) error {
	for range 20 {
		if !d.agent.Live.Inner().Alive() {
			break
		}
		if err := d.keys.Type(ctx, text, keys...); !errors.Is(err, tmux.ErrRefused) {
			return err
		}
		if time.Sleep(glance); d.screen(ctx).Dialog != "" {
			break
		}
	}
	return errNotNow
}

func (d *delivery) screen(ctx context.Context) copilot.Screen {
	pane := d.agent.Live.Pane.ID
	texts, _ := d.fleet.Tmux.Capture(ctx, pane)
	return copilot.ParseScreen(texts[pane])
}

func (d *delivery) sees(ctx context.Context, wanted func(copilot.Screen) bool) bool {
	for deadline := time.Now().Add(echoLimit); time.Now().Before(deadline) && d.agent.Live.Inner().Alive(); time.Sleep(glance) {
		if wanted(d.screen(ctx)) {
			return true
		}
	}
	return false
}

// confirm waits for the prompt to be logged, or for a command to leave the box.
func (d *delivery) confirm(ctx context.Context, text string) error {
	began := time.Now()
	// A draft that was stashed returns to the box once the text has left it.
	hasStash := d.agent.Live.Screen.Draft || d.agent.Live.Screen.Stashed
	for nextEnter := began.Add(2 * time.Second); time.Since(began) < logLimit; time.Sleep(glance) {
		alive := d.agent.Live.Inner().Alive()
		events, _ := d.events.Next()
		for i, e := range events {
			if logged, ok := e.Prompt(); ok && copilot.SamePrompt(logged, text) {
				d.turn = events[i:]
				return nil
			}
		}
		if !alive && !d.Command {
			return d.lost("Copilot ended before it logged the prompt")
		}
		if !d.Command && time.Now().Before(nextEnter) {
			continue
		}
		// The user's /new may have been under way.
		if shown := copilot.ReadForeground(d.agent.Live.Inner().Log).Session; shown != "" && shown != d.session {
			d.follow(shown, began.Add(-time.Second))
		}
		screen := d.screen(ctx)
		inBox := screen.Draft && !screen.Working && screen.Stashed == hasStash
		if d.Command && (!inBox || !alive) {
			return nil
		}
		if inBox && time.Now().After(nextEnter) {
			_ = d.keys.Focus(ctx, true)
			_ = d.press(ctx, "", copilot.KeySubmit)
			nextEnter = time.Now().Add(3 * time.Second)
		}
	}
	return d.lost(fmt.Sprintf("Copilot did not take it within %s", logLimit))
}

// awaitReply follows the turn that the prompt began, to its end.
func (d *delivery) awaitReply(ctx context.Context) (reply string, err error) {
	name := d.agent.Name
	var activity copilot.Activity
	for events, alive, told := d.turn, true, false; ; {
		for _, e := range events {
			if why, failed := e.Failure(); failed {
				return "", fmt.Errorf("%s took the prompt, but %s", name, why)
			}
			if text, ok := e.Reply(); ok {
				reply = text
			}
			if activity.Apply(e); activity.Answered() {
				return reply, nil
			}
		}
		switch {
		case !alive:
			return "", fmt.Errorf("%s took the prompt, but its Copilot ended before it replied", name)
		case activity.Stalled() && !d.screen(ctx).Working:
			return reply, nil
		case activity.Waiting() != "" && !told:
			d.say("%s is waiting for you (%s); answer it with `ca %[1]s`", name, activity.Waiting())
		}
		told = activity.Waiting() != ""
		if err := sleep(ctx, 2*glance); err != nil {
			return "", timedOut(err, "%s took the prompt, and has not replied yet; follow it with `ca wait %[1]s`", name)
		}
		alive = d.agent.Live.Inner().Alive()
		var rewritten bool
		if events, rewritten = d.events.Next(); rewritten && len(events) == 0 {
			// Esc before the first token takes the prompt back out of the log.
			if now, _ := d.fleet.Home.Activity(d.session, d.turn[0].Time); now.Since.IsZero() {
				return "", fmt.Errorf("%s took the prompt, but the turn was aborted", name)
			}
		}
	}
}
