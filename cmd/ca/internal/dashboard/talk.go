package dashboard

import (
	"context"
	"errors"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"ca/cmd/ca/internal/view"
	"ca/internal/api"
)

// Sends and answers.

// outgoing is a text for an agent: being written, or sent and not yet taken.
type outgoing struct {
	agent, text string
	// request is the id of the request that it answers, or "" for a prompt.
	request string
	cancel  context.CancelFunc
}

// compose opens the editor, with any text that could not be sent before.
func (m *model) compose(r api.Agent) {
	m.draft = outgoing{agent: r.Name}
	if q := r.Request; q != nil && q.Answerable && (q.Kind == api.DialogQuestion || q.Kind == api.DialogPlan) {
		if !q.TakesText {
			m.status = "this question takes only its choices: press a digit"
			return
		}
		m.draft.request = q.ID
	}
	m.mode = composing
	m.editor.SetValue(m.unsent[r.Name])
	delete(m.unsent, r.Name)
	m.fitInput()
	m.editor.Focus()
}

func (m *model) submitDraft(text string) tea.Cmd {
	out := m.draft
	if out.text = text; out.request != "" {
		return m.answer(out.agent, api.Answer{Request: out.request, Text: text})
	}
	return m.send(&out)
}

// send starts an agent only if it was stopped when the user asked. One that stops
// later was meant to.
func (m *model) send(out *outgoing) tea.Cmd {
	ctx, cancel := context.WithCancel(m.ctx)
	out.cancel, m.outbox = cancel, append(m.outbox, out)
	mustStart := slices.ContainsFunc(m.rows, func(r api.Agent) bool { return r.Name == out.agent && r.Pane == "" })
	return m.act("", func() doneMsg {
		defer cancel()
		var err error
		if mustStart {
			_, err = m.up(ctx, out.agent, api.Launch{})
		}
		if err == nil {
			_, err = m.fleet.Send(ctx, out.agent, api.Message{Text: out.text, NoStart: true})
		}
		if errors.Is(err, context.Canceled) {
			err = errors.New("the send to " + out.agent + " was cancelled")
		}
		return doneMsg{text: "sent to " + out.agent, err: err, out: out}
	})
}

// settle takes a text out of the outbox, and keeps it if it did not arrive.
func (m *model) settle(out *outgoing, err error) {
	m.outbox = slices.DeleteFunc(m.outbox, func(other *outgoing) bool { return other == out })
	if err == nil {
		return
	}
	if m.answered[out.agent] == out.request {
		delete(m.answered, out.agent)
	}
	if out.text != "" {
		if earlier := m.unsent[out.agent]; earlier != "" {
			out.text = earlier + "\n" + out.text
		}
		m.unsent[out.agent] = out.text
		m.status += " (s has the text)"
	}
}

func (m *model) pendingFor(agent string) []*outgoing {
	return slices.DeleteFunc(slices.Clone(m.outbox), func(out *outgoing) bool { return out.agent != agent })
}

// cancelSend cancels an agent's latest pending send.
func (m *model) cancelSend(agent string) {
	if pending := m.pendingFor(agent); len(pending) > 0 {
		pending[len(pending)-1].cancel()
		return
	}
	m.status = "no send to " + agent + " is pending"
}

// choose answers the request that is shown, and no other.
func (m *model) choose(r api.Agent, digit string) tea.Cmd {
	switch {
	case r.Request == nil:
		m.status = r.Name + " asks nothing"
	case m.answered[r.Name] == r.Request.ID:
		m.status = "that has been answered"
	case m.live:
		m.status = "press v to see the request first"
	case time.Since(m.requestSince) < reactionTime:
		m.status = "the request has just changed; read it, and answer again"
	default:
		return m.answer(r.Name, api.Answer{Request: r.Request.ID, Choice: digit})
	}
	return nil
}

func (m *model) answer(agent string, answer api.Answer) tea.Cmd {
	m.answered[agent] = answer.Request
	return m.act("answering "+agent+"…", func() doneMsg {
		answered, err := m.fleet.Answer(m.ctx, agent, answer)
		out := &outgoing{agent: agent, text: answer.Text, request: answer.Request}
		return doneMsg{text: "answered " + agent + ": " + view.Gist(answered.Answer), err: err, out: out}
	})
}
