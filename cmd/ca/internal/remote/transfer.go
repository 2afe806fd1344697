package remote

import (
	"context"
	"io"

	"ca/internal/api"
)

// The verbs that api.Machine adds to a fleet's.

// It acts in that the programs are looked for where a start would look.
var describeVerb = define("describe", Acts, func(c *farCall, _ args[none]) (api.MachineInfo, error) { return c.Describe(c.ctx) })

// Describe implements api.Machine, and adds the version from the greeting.
func (c *Client) Describe(ctx context.Context) (api.MachineInfo, error) {
	l, err := c.connect(ctx)
	if err != nil {
		return api.MachineInfo{}, err
	}
	info, err := describeVerb.on(ctx, c, "", none{})
	info.Version = api.OrNull(l.hello.Version)
	return info, err
}

var exportVerb = define("export", Looks, func(c *farCall, a args[string]) (none, error) {
	return none{}, c.Export(c.ctx, a.Name, a.How, itemWriter(c.emit))
})

// Export implements api.Machine.
func (c *Client) Export(ctx context.Context, name, ticket string, to io.Writer) error {
	_, err := exportVerb.call(ctx, c, args[string]{Name: name, How: ticket}, stream{visit: func(i item) error {
		_, err := to.Write(i.Data)
		return err
	}})
	return err
}

var importVerb = define("import", Acts, func(c *farCall, a args[api.Import]) ([]outcome, error) {
	a.How.Dir = c.path(a.How.Dir)
	return packOutcomes(c.Import(c.ctx, c.upload, a.How)), nil
})

// Import implements api.Machine.
func (c *Client) Import(ctx context.Context, from io.Reader, how api.Import) api.Outcome {
	return c.outcomesOf(how.Name)(importVerb.call(ctx, c, args[api.Import]{How: how}, stream{upload: from}))[0]
}

var identifyVerb = define("identify", Looks, func(c *farCall, _ args[none]) (api.Identity, error) { return c.Identify(c.ctx) })

// Identify implements api.Machine.
func (c *Client) Identify(ctx context.Context) (api.Identity, error) {
	return identifyVerb.on(ctx, c, "", none{})
}

var passportVerb = define("passport", Looks, func(c *farCall, a args[none]) (api.Passport, error) { return c.Passport(c.ctx, a.Name) })

// Passport implements api.Machine.
func (c *Client) Passport(ctx context.Context, name string) (api.Passport, error) {
	return passportVerb.on(ctx, c, name, none{})
}

type admitHow struct {
	Passport api.Passport
	Import   api.Import
}

var admitVerb = define("admit", Acts, func(c *farCall, a args[admitHow]) (api.Admission, error) {
	a.How.Import.Dir = c.path(a.How.Import.Dir)
	return c.Admit(c.ctx, a.How.Passport, a.How.Import)
})

// Admit implements api.Machine.
func (c *Client) Admit(ctx context.Context, p api.Passport, how api.Import) (api.Admission, error) {
	return admitVerb.on(ctx, c, "", admitHow{p, how})
}

var departVerb = define("depart", Acts, func(c *farCall, a args[api.Departure]) (api.Passport, error) {
	return c.Depart(c.ctx, a.Name, a.How)
})

// Depart implements api.Machine.
func (c *Client) Depart(ctx context.Context, name string, how api.Departure) (api.Passport, error) {
	return departVerb.on(ctx, c, name, how)
}

var refuseVerb = define("refuse", Acts, func(c *farCall, a args[string]) (api.Receipt, error) { return c.Refuse(c.ctx, a.Name, a.How) })

// Refuse implements api.Machine.
func (c *Client) Refuse(ctx context.Context, name, ticket string) (api.Receipt, error) {
	return refuseVerb.on(ctx, c, name, ticket)
}

type settleHow struct {
	Ticket  string
	Arrived bool
}

var settleVerb = define("settle", Acts, func(c *farCall, a args[settleHow]) (none, error) {
	return none{}, c.Settle(c.ctx, a.Name, a.How.Ticket, a.How.Arrived)
})

// Settle implements api.Machine.
func (c *Client) Settle(ctx context.Context, name, ticket string, arrived bool) error {
	_, err := settleVerb.on(ctx, c, name, settleHow{ticket, arrived})
	return err
}
