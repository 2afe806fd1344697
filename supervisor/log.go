package supervisor

import (
	"context"
	"fmt"
	"time"

	"ca/internal/api"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
)

// Log visits what was said in an agent's conversation, oldest first, until visit
// fails. It starts nothing. Showing the end of the last turn marks that as read.
func (s *Supervisor) Log(ctx context.Context, name string, how Log, visit func(Said) error) error {
	a, err := s.fleet.Look(ctx, name, false)
	if err != nil {
		return err
	}
	// What a hook or an agent reads, the user has still not seen.
	how.Peek = how.Peek || s.inHook() || s.inAgent()
	r := &logReader{Supervisor: s, how: how, visit: visit, began: time.Now(), transcripts: map[string]program.Transcript{}}
	if how.Session != "" {
		if r.how.Session, err = existingSession(a, how.Session); err != nil {
			return err
		}
	} else if a.PinErr != nil && a.Session() == "" {
		return api.WithCode(api.ExitUsage, a.PinErr)
	}
	if how.Reply {
		return r.showReply(a)
	}
	for nextLook := time.Now().Add(time.Second); ; {
		if err := r.showNew(a); err != nil || !how.Follow {
			return err
		}
		if sleep(ctx, 100*time.Millisecond) != nil {
			return nil //nolint:nilerr // That is how following ends.
		}
		if time.Now().After(nextLook) {
			if later, err := s.fleet.Look(ctx, name, false); err == nil {
				a = later
			}
			nextLook = time.Now().Add(time.Second)
		}
	}
}

// logReader is one `ca log`.
type logReader struct {
	*Supervisor
	how   Log
	visit func(Said) error
	began time.Time
	// transcripts are by session, so that one that comes back goes on where it was.
	transcripts map[string]program.Transcript
	// last is the session that was read last.
	last string
}

func (r *logReader) session(a *fleet.Agent) string {
	if r.how.Session != "" {
		return r.how.Session
	}
	return a.Conversation()
}

func (r *logReader) showNew(a *fleet.Agent) error {
	session := r.session(a)
	if session == "" {
		return nil
	}
	// The turn is read first, so that one which ends meanwhile stays unread.
	turn, span := a.LastTurn(false), r.how.Span
	if r.last != "" {
		span.Last, span.Since = api.Everything, r.began
	}
	if r.transcripts[session] == nil {
		r.transcripts[session] = a.Home.Sessions().Transcript(session, span)
	}
	if r.last != "" && r.last != session {
		if err := r.transcripts[r.last].Read(r.visit); err != nil {
			return err
		}
		r.say("%s has moved to session %s", a.Name, session)
	}
	r.last = session
	if err := r.transcripts[session].Read(r.visit); err != nil {
		return err
	}
	if inSpan := r.how.Last != 0 && !turn.Time.Before(r.how.Since); inSpan || turn.Time.After(r.began) {
		r.noteShown(a, turn)
	}
	return nil
}

func (r *logReader) showReply(a *fleet.Agent) error {
	turn := a.LastTurn(true)
	if session := r.session(a); session != a.Conversation() {
		turn = a.Home.Sessions().LastTurn(session, true)
	}
	switch {
	case turn.Outcome == api.TurnError:
		r.say("%s's last turn failed: %s", a.Name, turn.Error)
	case turn.Outcome == api.TurnInterrupted:
		r.say("%s's last turn was interrupted", a.Name)
	case turn.Outcome == "" && a.HasTurn():
		r.say("%s's turn is still under way", a.Name)
	}
	if turn.Reply.Text == "" {
		return fmt.Errorf("%s has no reply yet; see `ca log %[1]s`", a.Name)
	}
	if err := r.visit(turn.Reply); err != nil {
		return err
	}
	r.noteShown(a, turn)
	return nil
}

func (r *logReader) noteShown(a *fleet.Agent, turn program.Turn) {
	if !r.how.Peek && r.session(a) == a.Conversation() {
		r.markRead(a.Name, turn)
	}
}
