package supervisor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"ca/internal/fault"
	"ca/internal/fleet"
	"ca/internal/program/copilot"
)

// MaxMessage is the most bytes that one send takes.
const MaxMessage = 1 << 20

// Message is something to say to an agent.
type Message struct {
	Text string
	// Command sends Text as a slash command. Otherwise it is only ever text.
	Command bool
	// Wait also waits for the turn to end, and returns its final reply.
	Wait bool
}

// Sent is a message that Copilot has taken.
type Sent struct {
	Name    string `json:"name"`
	Session string `json:"session"`
	Reply   string `json:"reply"`
}

func (m Message) check() error {
	text := copilot.Printable(m.Text)
	switch {
	case len(m.Text) > MaxMessage:
		return errors.New("the text is over 1 MB; put it in a file, and send the file's path")
	case text == "":
		return errors.New("there is no text to send; give it as an argument, or on standard input with -")
	case !utf8.ValidString(m.Text):
		return errors.New("the text is not UTF-8; convert it first, as with iconv")
	case m.Command && (!strings.HasPrefix(text, "/") || strings.Contains(text, "\n")):
		return errors.New("--command takes one line that starts with /, such as /compact")
	case m.Command && m.Wait:
		return errors.New("a slash command has no reply to wait for; use `ca wait` after it")
	}
	return nil
}

// Send delivers a message once, when the agent is idle, and succeeds only when
// Copilot's own log shows it. It starts a stopped agent. ctx bounds the wait.
func (s *Supervisor) Send(ctx context.Context, name string, m Message) (Sent, error) {
	if err := m.check(); err != nil {
		return Sent{}, fault.With(fault.Usage, err)
	}
	d, err := s.deliverInTurn(ctx, name, m)
	if err != nil {
		return Sent{}, err
	}
	sent := Sent{Name: name, Session: d.session}
	if m.Wait {
		sent.Reply, err = d.awaitReply(ctx)
	}
	return sent, err
}

// errNotNow means that nothing was submitted, so it is safe to try again.
var errNotNow = errors.New("the agent is not taking text")

func (s *Supervisor) deliverInTurn(ctx context.Context, name string, m Message) (d *delivery, err error) {
	reason := "earlier sends are still queued"
	defer func() { err = timedOut(err, "nothing was sent to %s: %s; try a longer --timeout", name, reason) }()
	unlock, err := s.fleet.State.LockSend(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	began, told := time.Now(), ""
	for starts := 0; ; {
		a, err := s.fleet.Look(ctx, name, false)
		switch {
		case err != nil:
		case !a.Running() && starts == 3:
			err = fmt.Errorf("nothing was sent: %s keeps stopping; see `ca status %[1]s`", name)
		case !a.Running() || a.Record.Drain != nil:
			if reason, err = "it is still starting", s.checkNotMoving(a); err == nil {
				starts++
				_, _, err = s.up(ctx, name, Launch{})
			}
		case a.State != fleet.Idle:
			reason = "it is " + a.Describe()
		default:
			err = s.withAgent(ctx, name, func(a *fleet.Agent) error {
				if reason = unready(a); reason != "" {
					return errNotNow
				}
				d, reason = &delivery{Supervisor: s, agent: a, Message: m}, errNotNow.Error()
				s.adoptQuietly(a)
				err := d.deliver(context.WithoutCancel(ctx))
				if m.Command && !a.Hosted() {
					// No host is there to move the pin after /new.
					if after, err := s.look(context.WithoutCancel(ctx), name); err == nil {
						s.adoptQuietly(after)
					}
				}
				return err
			})
			if err == nil {
				return d, nil
			}
		}
		if err != nil && !errors.Is(err, errNotNow) {
			return nil, err
		}
		if reason != told && time.Since(began) > 3*time.Second {
			s.say("waiting to send to %s: %s", name, reason)
			told = reason
		}
		if err := sleep(ctx, min(50*time.Millisecond+time.Since(began)/20, time.Second)); err != nil {
			return nil, err
		}
	}
}

// sessionWarmUp is how long Copilot may lose prompts after it opens a session.
const sessionWarmUp = 750 * time.Millisecond

// unready says why nothing may be typed into the agent now.
func unready(a *fleet.Agent) string {
	if a.State != fleet.Idle || a.Record.Drain != nil {
		return "it is " + a.Describe()
	}
	switch screen := a.Live.Screen; {
	case !a.Live.Shown.Settled():
		return "it is unclear which session is on screen: " + a.Live.Shown.Evidence
	case time.Since(a.Live.Inner().Foreground.At).Abs() < sessionWarmUp:
		return "it has only just opened its session"
	case !screen.Prompt:
		return "its input box is not on screen"
	case screen.Shell:
		return "its input box is in shell mode"
	case screen.Draft && screen.Stashed:
		return "it has both a draft and a stashed one, and no place to keep a third"
	case screen.Draft && a.Live.Typing(drainQuiet):
		return "someone is typing"
	}
	return ""
}
