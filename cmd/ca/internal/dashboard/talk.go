package dashboard

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"ca/cmd/ca/internal/machines"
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
	out.text = text
	if out.request != "" {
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
			_, err = m.fleet.UpOne(ctx, out.agent, api.Launch{})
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
	m.setAnswered(out.agent, out.request, false)
	if out.text != "" {
		m.keepUnsent(out.agent, out.text)
		m.status += " (s has the text)"
	}
}

// keepUnsent saves a text for the next time that the user writes to the agent.
func (m *model) keepUnsent(agent, text string) {
	m.unsent[agent] = strings.TrimSpace(m.unsent[agent] + "\n" + text)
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
	case m.asked[r.Name].answered:
		m.status = "that has been answered"
	case m.live:
		m.status = "press v to see the request first"
	case time.Since(m.asked[r.Name].since) < noticeTime || time.Since(m.jumped) < noticeTime:
		m.status = "the request has just changed; read it, and answer again"
	case r.Request.Several || len(r.Request.Choices) > 9:
		m.draft = outgoing{agent: r.Name, request: r.Request.ID}
		m.prompt(choosing, "choose: ", digit)
	default:
		return m.answer(r.Name, api.Answer{Request: r.Request.ID, Choice: digit})
	}
	return nil
}

func (m *model) answer(agent string, answer api.Answer) tea.Cmd {
	m.setAnswered(agent, answer.Request, true)
	return m.act("answering "+agent+"…", func() doneMsg {
		answered, err := machines.Do(m.ctx, m.fleet, api.AnswerVerb.For(agent).With(answer))
		out := &outgoing{agent: agent, text: answer.Text, request: answer.Request}
		return doneMsg{text: "answered " + agent + ": " + view.Gist(answered.Answer), err: err, out: out}
	})
}
