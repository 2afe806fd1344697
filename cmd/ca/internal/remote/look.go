package remote

import (
	"context"
	"errors"
	"time"

	"ca/internal/api"
)

// The verbs that only look.

var knownVerb = define("known", Looks, func(c *farCall, a args[none]) ([]string, error) { return c.Known(a.Agents...) })

// Known implements api.Fleet.
func (c *Client) Known(wanted ...string) ([]string, error) {
	return knownVerb.onEach(context.Background(), c, wanted, none{})
}

var listVerb = define("list", Looks, func(c *farCall, a args[api.ListOptions]) (api.Listing, error) { return c.List(c.ctx, a.How) })

// List implements api.Fleet, and remembers a whole listing for when the machine is silent.
func (c *Client) List(ctx context.Context, how api.ListOptions) (api.Listing, error) {
	listing, err := listVerb.on(ctx, c, "", how)
	if err == nil && len(how.Agents) == 0 && listing.Incomplete == "" {
		c.remember(listing.Agents)
	}
	listing.Incomplete = c.quote(listing.Incomplete)
	for i, a := range listing.Agents {
		listing.Agents[i].Reason = c.advise(a.Reason)
	}
	return listing, err
}

var statusVerb = define("status", Looks, func(c *farCall, a args[none]) (api.Status, error) { return c.Status(c.ctx, a.Name) })

// Status implements api.Fleet.
func (c *Client) Status(ctx context.Context, name string) (api.Status, error) {
	status, err := statusVerb.on(ctx, c, name, none{})
	status.Reason = c.advise(status.Reason)
	for i, text := range status.Errors {
		status.Errors[i] = c.advise(text)
	}
	return status, err
}

var previewVerb = define("preview", Looks, func(c *farCall, a args[none]) (string, error) { return c.Preview(c.ctx, a.Name) })

// Preview implements api.Fleet.
func (c *Client) Preview(ctx context.Context, pane string) (string, error) {
	return previewVerb.on(ctx, c, pane, none{})
}

var sessionsVerb = define("sessions", Looks, func(c *farCall, a args[none]) ([]api.Session, error) { return c.Sessions(a.Name) })

// Sessions implements api.Fleet.
func (c *Client) Sessions(name string) ([]api.Session, error) {
	return sessionsVerb.on(context.Background(), c, name, none{})
}

var startingVerb = define("sessions-starting", Looks, func(c *farCall, a args[none]) ([]api.Session, error) { return c.SessionsStarting(a.Name), nil })

// SessionsStarting implements api.Fleet.
func (c *Client) SessionsStarting(prefix string) []api.Session {
	found, _ := startingVerb.on(context.Background(), c, prefix, none{})
	return found
}

var whoVerb = define("who", Looks, func(c *farCall, a args[none]) (api.Use, error) { return c.Who(c.ctx, a.Name) })

// Who implements api.Fleet.
func (c *Client) Who(ctx context.Context, prefix string) (api.Use, error) {
	return whoVerb.on(ctx, c, prefix, none{})
}

var pinnedVerb = define("pinned", Looks, func(c *farCall, a args[none]) (api.Pin, error) { return c.Pinned(a.Name) })

// Pinned implements api.Fleet.
func (c *Client) Pinned(name string) (api.Pin, error) {
	return pinnedVerb.on(context.Background(), c, name, none{})
}

type eventsHow struct {
	Since  time.Time
	Follow bool
}

var eventsVerb = define("events", Looks, func(c *farCall, a args[eventsHow]) (none, error) {
	c.Events(c.ctx, a.Agents, a.How.Since, a.How.Follow, func(e api.Entry) { _ = c.emit(item{Entry: &e}) })
	return none{}, nil
})

// Events implements api.Fleet. When it follows, it outlasts a broken link, and goes on after
// the last entry that it had.
func (c *Client) Events(ctx context.Context, agents []string, since time.Time, follow bool, visit func(api.Entry)) {
	for told := false; ; {
		_, err := eventsVerb.call(ctx, c, args[eventsHow]{Agents: agents, How: eventsHow{since, follow}}, stream{visit: func(i item) error {
			if i.Entry != nil {
				since, told = i.Entry.Time.Add(time.Nanosecond), false
				visit(*i.Entry)
			}
			return nil
		}})
		if err != nil && !told && ctx.Err() == nil {
			c.say("ca: " + err.Error())
			told = true
		}
		if !follow || pause(ctx) != nil {
			return
		}
	}
}

// pause is the wait between calls to a machine that does not answer. The backoff decides
// which of them really try.
func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(500 * time.Millisecond):
		return nil
	}
}

type waitHow struct {
	Targets string
	AnyOne  bool
}

var waitVerb = define("wait", Looks, func(c *farCall, a args[waitHow]) ([]outcome, error) {
	reached, err := c.Wait(c.ctx, a.Agents, a.How.Targets, a.How.AnyOne)
	return packOutcomes(reached...), err
})

// Wait implements api.Fleet. The agents of a silent machine are in none of the targets, so
// it waits on.
func (c *Client) Wait(ctx context.Context, agents []string, targets string, anyOne bool) ([]api.Outcome, error) {
	for told := false; ; told = true {
		reached, err := waitVerb.onEach(ctx, c, agents, waitHow{targets, anyOne})
		if lost, isLost := errors.AsType[*Unreachable](err); !isLost || lost.NeedsUser {
			return c.unpack(reached), err
		}
		if !told && ctx.Err() == nil {
			c.say("still waiting, but " + err.Error())
		}
		switch ended := pause(ctx); {
		case errors.Is(ended, context.DeadlineExceeded):
			return nil, api.Errorf(api.ExitTimeout, "timed out: %w", err)
		case ended != nil:
			return nil, ended
		}
	}
}

var runningVerb = define("running", Looks, func(c *farCall, _ args[none]) ([]string, error) { return c.Running(c.ctx) })

// Running implements api.Fleet.
func (c *Client) Running(ctx context.Context) ([]string, error) {
	return runningVerb.on(ctx, c, "", none{})
}

func (c *farCall) emitSaid(said api.Said) error { return c.emit(item{Said: &said}) }

func eachSaid(visit func(api.Said) error) stream {
	return stream{visit: func(i item) error {
		if i.Said == nil {
			return nil
		}
		return visit(*i.Said)
	}}
}

var logVerb = define("log", Looks, func(c *farCall, a args[api.Log]) (none, error) {
	return none{}, c.Log(c.ctx, a.Name, a.How, c.emitSaid)
})

// Log implements api.Fleet.
func (c *Client) Log(ctx context.Context, name string, how api.Log, visit func(api.Said) error) error {
	_, err := logVerb.call(ctx, c, args[api.Log]{Name: name, How: how}, eachSaid(visit))
	return err
}

var searchVerb = define("search", Looks, func(c *farCall, a args[api.Search]) (none, error) {
	return none{}, c.Search(c.ctx, a.Agents, a.How, c.emitSaid)
})

// Search implements api.Fleet.
func (c *Client) Search(ctx context.Context, agents []string, what api.Search, visit func(api.Said) error) error {
	_, err := searchVerb.call(ctx, c, args[api.Search]{Agents: agents, How: what}, eachSaid(visit))
	return err
}

var markReadVerb = define("mark-read", Looks, func(c *farCall, a args[string]) (none, error) { return none{}, c.MarkRead(a.Name, a.How) })

// MarkRead implements api.Fleet.
func (c *Client) MarkRead(name, result string) error {
	_, err := markReadVerb.on(context.Background(), c, name, result)
	return err
}

var requestVerb = define("request", Looks, func(c *farCall, a args[none]) (*api.Request, error) { return c.Request(c.ctx, a.Name) })

// Request implements api.Fleet.
func (c *Client) Request(ctx context.Context, name string) (*api.Request, error) {
	return requestVerb.on(ctx, c, name, none{})
}

var assessVerb = define("assess", Looks, func(c *farCall, a args[none]) ([]api.Draining, error) { return c.Assess(c.ctx, a.Agents) })

// Assess implements api.Fleet.
func (c *Client) Assess(ctx context.Context, agents []string) ([]api.Draining, error) {
	return assessVerb.onEach(ctx, c, agents, none{})
}

// Executable implements api.Fleet. It is empty, since no service here runs another machine's ca.
func (*Client) Executable() string { return "" }

// TmuxSocket implements api.Fleet, and is empty for the same reason.
func (*Client) TmuxSocket() string { return "" }
