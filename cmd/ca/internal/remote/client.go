package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"ca/configs"
	"ca/internal/advice"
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

// Version returns that of the machine's ca, or "" if there is no link.
func (c *Client) Version() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return ""
	}
	return c.link.hello.Version
}

// Remembered returns the agents that the machine was last known to have.
func (c *Client) Remembered() []state.PeerAgent { return c.peer().Agents }

// Remember changes what Remembered returns.
func (c *Client) Remember(change func([]state.PeerAgent) []state.PeerAgent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.peer()
	if now := change(slices.Clone(p.Agents)); !slices.Equal(p.Agents, now) {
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

// noteResult records how a try has ended, for the backoff. It needs the lock.
func (c *Client) noteResult(trouble *Unreachable) {
	p := c.peer()
	c.failure = trouble
	switch {
	case trouble != nil:
		// Commands that fail side by side count as one.
		if p.Failures == 0 || time.Now().After(p.Retry) {
			p.Failures++
		}
		p.Trouble, p.Refused = trouble.Why.Error(), trouble.NeedsUser
		p.Retry = time.Now().Add(backoff(p.Failures, trouble.NeedsUser))
	case p.Failures == 0:
		return
	default:
		p = state.Peer{Route: p.Route, Agents: p.Agents}
	}
	// The stored wait is the one that counts, since another command's success can end it. If it
	// cannot be stored, this client keeps the whole of it.
	c.failedUntil = p.Retry
	if c.store.SavePeer(c.route.Name, p) == nil {
		c.failedUntil = time.Now().Add(backoff(1, false))
	}
}

// heldBack returns the last failure, if it is too soon for another try. It needs the lock.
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
	next := duration.Text(wait.Truncate(time.Second) + time.Second)
	trouble := c.route.trouble("%s (the next try is in %s, or at %s)", p.Trouble, next, advice.CA("machines"))
	trouble.NeedsUser = p.Refused
	return trouble
}

// connect shares one dial among all who call meanwhile.
func (c *Client) connect(ctx context.Context) (*link, error) {
	for {
		c.mu.Lock()
		l, dialing, trouble := c.link, c.dialing, (*Unreachable)(nil)
		if dialing == nil && (l == nil || l.isBroken()) {
			trouble = c.heldBack()
			if trouble == nil {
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
				return nil, api.WithCode(api.ExitTimeout, c.route.trouble("it had not answered by the timeout"))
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
func (c *Client) dropped(l *link, cause error) *Unreachable {
	trouble := c.route.trouble("the link dropped")
	if errors.Is(cause, os.ErrDeadlineExceeded) {
		trouble = c.route.trouble("it fell silent for %s", duration.Text(c.route.Timeout))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == l {
		c.link = nil
		c.noteResult(trouble)
	}
	return &Unreachable{Machine: trouble.Machine, Why: trouble.Why, Dropped: true}
}

// Do makes a call on the client's machine. A call is never repeated, since it may have taken
// effect. Some verbs return a result along with an error.
func Do[How, Result any](ctx context.Context, c *Client, call api.Call[How, Result]) (result Result, _ error) {
	args, err := json.Marshal(call.Args)
	if err != nil {
		return result, err
	}
	body, err := c.call(ctx, call.Verb.Name, args, call.Stream)
	if body != nil {
		err = cmp.Or(err, c.decodeResult(body, &result))
	}
	if lost, isLost := errors.AsType[*Unreachable](err); isLost && lost.Dropped && call.Verb.Need == api.Acts {
		events := advice.CA("events", "--since", "5m").On(lost.Machine)
		err = advice.Errorf("%w, so it is unknown whether this took effect; see %s", err, events)
	}
	return result, err
}

func (c *Client) call(ctx context.Context, verb string, args json.RawMessage, s api.Stream) (json.RawMessage, error) {
	if err := ctx.Err(); errors.Is(err, context.Canceled) {
		return nil, err
	}
	l, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	ask := c.user.Confirm
	if ask == nil {
		ask = c.user.Ask
	}
	call := frame{Kind: kindCall, Verb: verb, Body: args, CanAsk: ask != nil}
	if api.Declared[verb] == api.Acts && c.user.Bounds != nil {
		call.Bounds = c.user.Bounds()
	}
	if call.Bounds != nil && !l.hello.Heeds {
		return nil, api.Errorf(api.ExitUsage,
			"the ca on %s is too old to hold the agent %s to its own permission; upgrade it there",
			c.route.Name, call.Bounds.Agent)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stopped error
	result, err := l.exchange(ctx, call, s.Upload, func(f frame) *frame {
		switch {
		case f.Kind == kindSay && c.user.Say != nil:
			c.user.Say(c.quote(f.Text))
		case f.Kind == kindAsk:
			return &frame{Kind: kindAnswer, Yes: ask != nil && ask(c.quote(f.Text))}
		case f.Kind == kindItem && stopped == nil:
			f.Item.Item.Outcomes = c.unpack(f.Item.Outcomes)
			stopped = s.Emit(f.Item.Item)
			if stopped != nil {
				cancel()
			}
		}
		return nil
	})
	switch {
	case stopped != nil:
		return nil, stopped
	case err != nil:
		return nil, c.dropped(l, err)
	}
	return result.Body, c.errorOf(result.Failure)
}

func (c *Client) quote(text string) string { return api.Machine{Name: c.route.Name}.Quote(text) }
