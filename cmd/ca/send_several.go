package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"ca/internal/api"
	"ca/internal/render"
)

// sendResult is one agent's part of a send to several.
type sendResult struct {
	api.Sent
	// Result is "sent" or "failed", and Error says why it failed.
	Result string     `json:"result"`
	Error  api.OrNull `json:"error"`
}

// sendToSeveral sends side by side, and prints each result as it arrives.
func (a *app) sendToSeveral(ctx context.Context, agents []string, m api.Message) error {
	results, errs := make([]sendResult, len(agents)), make([]error, len(agents))
	var wg sync.WaitGroup
	for i, name := range agents {
		wg.Go(func() {
			sent, err := a.fleet.Send(ctx, name, m)
			results[i], errs[i] = sendResult{Sent: sent, Result: "sent"}, err
			switch {
			case err != nil:
				results[i].Result, results[i].Error = "failed", api.OrNull(err.Error())
				if !a.json {
					a.println("%s: failed", name)
				}
			case a.json:
			case m.Wait:
				reply := render.Indent("  ", render.Lines(sent.Reply))
				fmt.Fprintf(a.out, "%s\n%s\n", a.paint.Paint(render.Bold, name+":"), reply)
			default:
				a.showSent(sent)
			}
		})
	}
	wg.Wait()
	if a.json {
		errs = append(errs, a.printJSON(results))
	}
	return errors.Join(distinct(errs)...)
}
