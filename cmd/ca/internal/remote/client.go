package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/state"
)

// Client is another machine. It connects at its first call, and again after the link breaks.
type Client struct {
	route route
	store state.Dir
	user  api.User

	mu   sync.Mutex
	link *link
	// dialing is closed when the dial that is under way has ended.
	dialing chan struct{}
	urge    Urge
	// failure is this client's latest, and stands until failedUntil whatever the disk says.
	failure     *Unreachable
	failedUntil time.Time
}

var _ api.Machine = (*Client)(nil)

// Urge says whether a command tries a machine that has lately failed an earlier command. Once
// it has failed this one too, it is left alone for a while whatever the urge.
type Urge int

// The urges.
const (
	// Routine is for what repeats by itself. It does not try.
	Routine Urge = iota
	// Asked is for a person's command. It tries, unless the failure needs the user.
	Asked
	// Named is for a command that names the machine. It always tries.
	Named
)

// NewClient returns a client that speaks to the user for the far side.
func NewClient(cfg *configs.Config, m configs.Machine, user api.User) *Client {
	store := state.Dir(cfg.StateDir)
	return &Client{route: route{m, cfg.Environ(), store.PeerDir()}, store: store, user: user}
}

// Urge raises the client's urge.
func (c *Client) Urge(urge Urge) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.urge = max(c.urge, urge)
}

// Close ends the link. The shared connection stays for the next command.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil {
		c.link.wire.close()
	}
}

// peer returns what is stored of the machine, if it is still reached the same way.
func (c *Client) peer() state.Peer {
	if p := c.store.Peer(c.route.Name); p.Route == c.route.key() {
		return p
	}
	return state.Peer{Route: c.route.key()}
}

// Remembered returns the agents that the machine had when it was last listed.
func (c *Client) Remembered() []state.PeerAgent { return c.peer().Agents }

func (c *Client) remember(agents []api.Agent) {
	var now []state.PeerAgent
	for _, a := range agents {
		now = append(now, state.PeerAgent{Name: a.Name, Program: a.Program, Pin: string(a.Pin), Workspace: a.Workspace})
	}
	if p := c.peer(); !slices.Equal(p.Agents, now) {
		p.Agents = now
		_ = c.store.SavePeer(c.route.Name, p)
	}
}

// backoff is the wait after so many failures in a row. A server may ban whoever fails to log
// in often, so that wait is far longer.
func backoff(failures int, needsUser bool) time.Duration {
	first, longest := 2*time.Second, 30*time.Second
	if needsUser {
		first, longest = time.Minute, 30*time.Minute
	}
	return min(first<<min(max(failures-1, 0), 10), longest)
}

// noteResult needs the lock.
func (c *Client) noteResult(trouble *Unreachable) {
	p := c.peer()
	switch c.failure = trouble; {
	case trouble != nil:
		// Commands that fail side by side count as one.
		if p.Failures == 0 || time.Now().After(p.Retry) {
			p.Failures++
		}
		p.Trouble, p.Refused, p.Retry = trouble.Why, trouble.NeedsUser, time.Now().Add(backoff(p.Failures, trouble.NeedsUser))
	case p.Failures == 0:
		return
	default:
		p = state.Peer{Route: p.Route, Agents: p.Agents}
	}
	// The stored wait is the one that counts, since another command's success can end it. If it
	// cannot be stored, this client keeps the whole of it.
	if c.failedUntil = p.Retry; c.store.SavePeer(c.route.Name, p) == nil {
		c.failedUntil = time.Now().Add(backoff(1, false))
	}
}

// heldBack needs the lock. It returns the last failure, if it is too soon for another try.
func (c *Client) heldBack() *Unreachable {
	if c.failure != nil && time.Now().Before(c.failedUntil) {
		return c.failure
	}
	p := c.peer()
	wait := time.Until(p.Retry)
	// A clock that was set back must not stretch the wait.
	isDue := wait <= 0 || wait > backoff(p.Failures, p.Refused)
	if isUrged := c.urge == Named || c.urge == Asked && !p.Refused; isDue || isUrged && c.failure == nil {
		return nil
	}
	why := fmt.Sprintf("%s (the next try is in %s, or at `ca machines`)", p.Trouble, duration.Text(wait.Truncate(time.Second)+time.Second))
	return &Unreachable{Machine: c.route.Name, Why: why, NeedsUser: p.Refused}
}

// connect shares one dial among all who call meanwhile.
func (c *Client) connect(ctx context.Context) (*link, error) {
	for {
		c.mu.Lock()
		l, dialing, trouble := c.link, c.dialing, (*Unreachable)(nil)
		if dialing == nil && (l == nil || l.isBroken()) {
			if trouble = c.heldBack(); trouble == nil {
				dialing = make(chan struct{})
				c.dialing = dialing
				go c.dial()
			}
		}
		c.mu.Unlock()
		switch {
		case trouble != nil:
			return nil, trouble
		case dialing == nil:
			return l, nil
		}
		select {
		case <-dialing:
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return nil, api.WithCode(api.ExitTimeout, &Unreachable{Machine: c.route.Name, Why: "it had not answered by the timeout"})
			}
			return nil, ctx.Err()
		}
	}
}

func (c *Client) dial() {
	l, trouble := c.route.dial()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteResult(trouble)
	close(c.dialing)
	c.link, c.dialing = l, nil
}

// dropped explains a link that broke during a call.
func (c *Client) dropped(l *link) *Unreachable {
	trouble := &Unreachable{Machine: c.route.Name, Why: "the link dropped"}
	if errors.Is(l.cause, os.ErrDeadlineExceeded) {
		trouble.Why = "it fell silent for " + duration.Text(c.route.Timeout)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == l {
		c.link = nil
		c.noteResult(trouble)
	}
	return &Unreachable{Machine: trouble.Machine, Why: trouble.Why, Dropped: true}
}

// stream is what a call has besides its arguments and its result.
type stream struct {
	// visit gets the far side's items. Its error cancels the call, and is the call's.
	visit  func(item) error
	upload io.Reader
}

// call is never repeated, since it may have taken effect.
func (c *Client) call(ctx context.Context, verb string, args json.RawMessage, s stream) (json.RawMessage, error) {
	if err := ctx.Err(); errors.Is(err, context.Canceled) {
		return nil, err
	}
	l, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	var bounds *api.Bounds
	if handlers[verb].need == Acts && c.user.Bounds != nil {
		bounds = c.user.Bounds()
	}
	if bounds != nil && !l.hello.Heeds {
		return nil, api.Errorf(api.ExitUsage, "the ca on %s is too old to hold the agent %s to its own permission; upgrade it there", c.route.Name, bounds.Agent)
	}
	ask := c.user.Confirm
	if ask == nil {
		ask = c.user.Ask
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stopped error
	result, err := l.exchange(ctx, frame{Kind: kindCall, Verb: verb, Body: args, CanAsk: ask != nil, Bounds: bounds}, s.upload, func(f frame) *frame {
		switch {
		case f.Kind == kindSay:
			c.say(c.quote(f.Text))
		case f.Kind == kindAsk:
			return &frame{Kind: kindAnswer, Yes: ask != nil && ask(c.quote(f.Text))}
		case f.Kind == kindItem && s.visit != nil && stopped == nil:
			if stopped = s.visit(f.Item); stopped != nil {
				cancel()
			}
		}
		return nil
	})
	switch {
	case stopped != nil:
		return nil, stopped
	case err != nil:
		return nil, c.dropped(l)
	}
	return result.Body, c.errorOf(result.Failure)
}

// advise changes the commands in a message of the far side's, so that they work from here,
// and cannot reach an agent here that has the same name.
func (c *Client) advise(text string) string {
	return strings.ReplaceAll(text, "`ca ", "`ca --machine "+c.route.Name+" ")
}

// quote is advise for a message that stands alone, and so must say whose it is.
func (c *Client) quote(text string) string {
	if text == "" {
		return ""
	}
	return c.route.Name + ": " + c.advise(text)
}

func (c *Client) errorOf(f *failure) error {
	if f == nil {
		return nil
	}
	f.Text = c.quote(f.Text)
	return api.WithCode(f.Code, f)
}

func (c *Client) say(text string) {
	if c.user.Say != nil {
		c.user.Say(text)
	}
}
