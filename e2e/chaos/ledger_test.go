package chaos

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"ca/e2e/internal/testbed"
)

// ledger compares the prompts that were sent with those that reach the model. Each comes
// there with the conversation before it, which shows the session without any program's files.
type ledger struct {
	t testbed.T
	// lag is how long a program may take to write a prompt to disk.
	lag time.Duration

	mu            sync.Mutex
	step          int
	prompts       map[string]*prompt
	conversations map[*agent]*conversation
	// unchecked are the requests since the last check, and lastWords the end of every one.
	unchecked []request
	lastWords []string
	// open are the prompts that may still need an answer.
	open []*prompt
}

// token is in each prompt and draft, and in no other text.
var token = regexp.MustCompile(`(prompt|draft)[0-9a-f]{8}`)

type prompt struct {
	token string
	agent *agent
	// sent and arrived are steps, and the latter is 0 until it has.
	sent, arrived int
	// accepted is true once `ca send` has said so, and denied once it has said that nothing
	// was sent. A held one waits for a person.
	accepted, denied, held bool
	// excused is true if a kill or an interrupt may have cost it.
	excused, dropped bool
	answered         time.Time
	// place is how many prompts came before it in its conversation.
	place int
}

type request struct {
	tokens []string
	step   int
}

// conversation is the one that an agent has on screen.
type conversation struct {
	prompts []*prompt
	// mayBeLeft is the latest step that tried to open a fresh one, and left the latest that did.
	mayBeLeft, left int
}

func newLedger(b *testbed.Bed) *ledger {
	l := &ledger{t: b.T, prompts: map[string]*prompt{}, conversations: map[*agent]*conversation{}}
	if b.Program.Real {
		l.lag = 5 * time.Second
	}
	b.Model.Watch(l.witness)
	return l
}

func (l *ledger) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *ledger) begin(step int) { l.locked(func() { l.step = step }) }

// prompt returns the text of a new one.
func (l *ledger) prompt(a *agent, directive string) (text string) {
	l.locked(func() {
		p := &prompt{token: fmt.Sprintf("prompt%08x", len(l.prompts)), agent: a, sent: l.step}
		l.prompts[p.token], l.open, text = p, append(l.open, p), strings.TrimSpace(p.token+" "+directive)
	})
	return text
}

func (l *ledger) of(text string) *prompt { return l.prompts[token.FindString(text)] }

func (l *ledger) accept(text string)   { l.locked(func() { l.of(text).accepted = true }) }
func (l *ledger) deny(text string)     { l.locked(func() { l.of(text).denied = true }) }
func (l *ledger) hold(text string)     { l.locked(func() { l.of(text).held = true }) }
func (l *ledger) withdraw(text string) { l.locked(func() { l.of(text).excused = true }) }

// heard reports whether the model has been asked to answer the text.
func (l *ledger) heard(text string) (was bool) {
	l.locked(func() {
		was = slices.ContainsFunc(l.lastWords, func(words string) bool { return strings.Contains(words, text) })
	})
	return was
}

func (l *ledger) conversation(a *agent) *conversation {
	if l.conversations[a] == nil {
		l.conversations[a] = &conversation{}
	}
	return l.conversations[a]
}

// switched notes a try at a fresh conversation.
func (l *ledger) switched(a *agent, succeeded bool) {
	l.locked(func() {
		c := l.conversation(a)
		if c.mayBeLeft = l.step; succeeded {
			c.left = l.step
		}
	})
}

// excuse notes a kill in this step.
func (l *ledger) excuse(a *agent, at time.Time) {
	l.locked(func() {
		for _, p := range l.prompts {
			isRecent := p.sent == l.step || p.answered.IsZero() || at.Sub(p.answered) < l.lag
			p.excused = p.excused || p.agent == a && isRecent
		}
		if c := l.conversation(a); c.left == l.step {
			c.left = 0
		}
	})
}

func (l *ledger) witness(prompts []string) func(answered bool) {
	last := prompts[len(prompts)-1]
	l.locked(func() {
		if l.lastWords = append(l.lastWords, last); token.MatchString(last) {
			l.unchecked = append(l.unchecked, request{token.FindAllString(strings.Join(prompts, " "), -1), l.step})
		}
	})
	return func(answered bool) {
		l.locked(func() {
			if p := l.of(last); p != nil && p.answered.IsZero() {
				if p.dropped = !answered; answered {
					p.answered = time.Now()
				}
			}
		})
	}
}

// latest returns the token of the last prompt that must be in the session on screen, or "".
func (l *ledger) latest(a *agent) (token string) {
	l.locked(func() {
		if c := l.conversation(a); len(c.prompts) > 0 {
			if p := c.prompts[len(c.prompts)-1]; !p.excused && c.mayBeLeft < p.sent {
				token = p.token
			}
		}
	})
	return token
}

// check reports what is broken for good, and returns what may yet come right. A turn is left
// to run into the next step, to be in its way.
func (l *ledger) check() (pending error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.unchecked {
		if fault := l.follow(r); fault != "" {
			l.t.Errorf("%s", fault)
		}
	}
	l.unchecked = nil
	l.open = slices.DeleteFunc(l.open, func(p *prompt) bool { return p.excused || !p.answered.IsZero() })
	for _, p := range l.open {
		lost := noWorkLost.broken("%s lost the turn of %s", p.agent.name, p.token)
		if p.dropped {
			l.t.Errorf("%s", lost)
		} else if p.accepted && !p.held && l.step > p.sent {
			pending = errors.New(lost)
		}
	}
	return pending
}

// follow takes in one request, and returns what it shows to be broken.
func (l *ledger) follow(r request) string {
	var before []*prompt
	for i, token := range r.tokens {
		switch p := l.prompts[token]; {
		case p == nil:
			return noWorkLost.broken("%s was submitted: %s", draft, token)
		case p.denied:
			return sentOnce.broken("%s has arrived, though nothing was said to be sent", token)
		case slices.Contains(r.tokens[:i], token):
			return sentOnce.broken("%s is twice in a conversation", token)
		case p.arrived > 0 && i < len(r.tokens)-1:
			before = append(before, p)
		}
	}
	p := l.prompts[r.tokens[len(r.tokens)-1]]
	if p.arrived > 0 {
		// A program may ask again for the same answer.
		if p.place != len(before) {
			return sentOnce.broken("%s has arrived in two places", p.token)
		}
		return ""
	}
	c := l.conversation(p.agent)
	if !c.allows(p, before) {
		return sameConversation.broken("%s's %s came after %s, and its conversation was %s", p.agent.name, p.token, tokens(before), tokens(c.prompts))
	}
	p.arrived, p.place, c.prompts = r.step, len(before), append(slices.Clip(before), p)
	return ""
}

// allows reports whether a prompt may come after those.
func (c *conversation) allows(p *prompt, before []*prompt) bool {
	if len(c.prompts) == 0 {
		return len(before) == 0
	}
	last := c.prompts[len(c.prompts)-1]
	isMissing := func(old *prompt) bool { return !old.excused && !slices.Contains(before, old) }
	if len(before) == 0 {
		return c.mayBeLeft >= last.sent || !slices.ContainsFunc(c.prompts, isMissing)
	}
	wasLeft := last.arrived < c.left && c.left < p.sent
	isForeign := func(old *prompt) bool { return !slices.Contains(c.prompts, old) }
	return !wasLeft && !slices.ContainsFunc(c.prompts, isMissing) && !slices.ContainsFunc(before, isForeign)
}

func tokens(prompts []*prompt) (all []string) {
	for _, p := range prompts {
		all = append(all, p.token)
	}
	return all
}
