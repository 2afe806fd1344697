package report

import (
	"context"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/program"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
)

// Log visits what was said in an agent's conversation, oldest first, until visit
// fails. It starts nothing. Showing the end of the last turn marks that as read.
func (rp *Report) Log(ctx context.Context, name string, how api.Log, visit func(api.Said) error) error {
	a, err := rp.Glance(ctx, name)
	if err != nil {
		return err
	}
	// What a hook or an agent reads, the user has still not seen.
	how.Peek = how.Peek || rp.Caller.InHook() || rp.Caller.InAgent()
	r := &logReader{Report: rp, how: how, visit: visit, began: rp.Clock.Now(), transcripts: map[string]program.Transcript{}}
	if how.Session != "" {
		r.how.Session, err = core.ExistingSession(a, how.Session)
		if err != nil {
			return err
		}
	} else if err := a.CheckPin(); err != nil {
		return err
	}
	if how.Reply {
		return r.showReply(a)
	}
	looked := rp.Clock.Now()
	err = rp.Clock.Until(ctx, timing.Lines, func() (bool, error) {
		if how.Follow && rp.Clock.Since(looked) > time.Second {
			if later, err := rp.Glance(ctx, name); err == nil {
				a = later
			}
			looked = rp.Clock.Now()
			if err := rp.CheckStillThere(a); err != nil {
				return false, err
			}
			if a.HasMoved() {
				return false, core.CheckHere(a)
			}
		}
		return !how.Follow, r.showNew(a)
	})
	if how.Follow && ctx.Err() != nil {
		// That is how following ends.
		return nil
	}
	return err
}

// logReader is one `ca log`.
type logReader struct {
	*Report
	how   api.Log
	visit func(api.Said) error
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
		r.User.Say("%s has moved to session %s", a.Name, session)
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
		r.User.Say("%s's last turn failed: %s", a.Name, turn.Error)
	case turn.Outcome == api.TurnInterrupted:
		r.User.Say("%s's last turn was interrupted", a.Name)
	case turn.Outcome == "" && a.HasTurn():
		r.User.Say("%s's turn is still under way", a.Name)
	}
	if turn.Reply.Text == "" {
		return advice.Errorf("%s has no reply yet; see %s", a.Name, advice.CA("log", a.Name))
	}
	if err := r.visit(turn.Reply); err != nil {
		return err
	}
	r.noteShown(a, turn)
	return nil
}

func (r *logReader) noteShown(a *fleet.Agent, turn program.Turn) {
	if !r.how.Peek && r.session(a) == a.Conversation() {
		r.MarkShown(a.Name, turn)
	}
}
