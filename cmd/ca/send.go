package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/render"
)

func (a *app) sendCommand() *cobra.Command {
	var m api.Message
	var all bool
	timeout := 10 * time.Minute
	cmd := &cobra.Command{
		Use:   "send <agent>[,<agent>...] | --all <text | ->",
		Short: "Give agents a prompt, once, when their prompt is free",
		Long: `Give an agent a prompt, and succeed only when its own log shows it. It starts a
stopped agent, waits while the agent works or is at a dialog, and keeps a draft.
"-" reads standard input. Put "--" before a text that starts with a dash.`,
		Example: "  ca send alpha 'run the tests' --wait\n  git diff | ca send reviewer -\n  ca send api,web 'git pull'\n  ca send alpha --command /compact",
		Args: func(cmd *cobra.Command, args []string) error {
			if all {
				return cobra.MinimumNArgs(1)(cmd, args)
			}
			return cobra.MinimumNArgs(2)(cmd, args)
		},
		ValidArgsFunction: a.completeRecipients,
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			agents, words, err := a.recipients(cmd.Context(), all, args)
			if err != nil {
				return err
			}
			m.NoStart = all
			m.Text, err = a.textOrInput(cmd.Context(), strings.Join(words, " "))
			if err != nil {
				return err
			}
			ctx, cancel := within(cmd.Context(), timeout)
			defer cancel()
			if all || strings.Contains(args[0], ",") {
				return a.sendToSeveral(ctx, agents, m)
			}
			return a.sendToOne(ctx, agents[0], m)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "send to every running agent")
	cmd.Flags().BoolVar(&m.Wait, "wait", false, "wait for the turn to end, and print the final reply")
	cmd.Flags().BoolVar(&m.Now, "now", false, "steer a turn that is under way, instead of waiting for its end")
	cmd.Flags().BoolVar(&m.Command, "command", false, "send the text as a slash command")
	durationVar(cmd, &timeout, "timeout", "give up after this `long`; 0 is never")
	return a.withJSON(cmd)
}

func (a *app) sendToOne(ctx context.Context, agent string, m api.Message) error {
	sent, err := a.fleet.Send(ctx, agent, m)
	return a.report(sent, err, func() {
		if m.Wait {
			fmt.Fprintln(a.out, render.Lines(sent.Reply))
		} else {
			a.showSent(sent)
		}
	})
}

func (a *app) showSent(sent api.Sent) {
	address := api.Address(sent.Name, sent.Machine)
	if sent.Pending {
		a.println("%s: sent to session %s, which reads it when its present step ends", address, sent.Session)
		return
	}
	a.println("%s: sent to session %s", address, sent.Session)
}

// recipients splits the arguments into agents and the words of the text.
func (a *app) recipients(ctx context.Context, all bool, args []string) (agents, words []string, err error) {
	if all {
		agents, err = a.running(a.fleet.Running(ctx))
		words = args
	} else {
		// A stray comma is no name, and neither is nothing but commas.
		named := strings.FieldsFunc(args[0], func(r rune) bool { return r == ',' })
		for i, name := range named {
			named[i] = strings.TrimSpace(name)
		}
		if len(named) == 0 {
			named = args[:1]
		}
		agents, err = a.fleet.Known(named...)
		words = args[1:]
	}
	if err != nil {
		return nil, nil, err
	}
	return agents, words, a.checkRecipients(ctx, strings.Join(agents, ","), words)
}

// checkRecipients is for `ca send api web 'git pull'`, which looks as if it went
// to two agents.
func (a *app) checkRecipients(ctx context.Context, agent string, words []string) error {
	if len(words) < 2 || !slices.Contains(a.fleet.Remembered(), words[0]) {
		return nil
	}
	doubt := fmt.Sprintf("%s is an agent too, but it is taken as part of the text", words[0])
	text := render.Clip(strings.Join(words, " "), 60)
	switch {
	case !a.terminal:
		a.say(fmt.Sprintf("ca: %s; sending %q to %s", doubt, text, agent))
	case !a.ask(ctx, fmt.Sprintf("%s. Send %q to %s?", doubt, text, agent)):
		return api.Errorf(api.ExitUsage,
			"nothing was sent; put commas between the agents, or put the whole text in quotes")
	}
	return nil
}

// textOrInput returns text, or for "-" standard input. It reads one byte past the limit, so that
// endless input is refused.
func (a *app) textOrInput(ctx context.Context, text string) (string, error) {
	if text != "-" {
		return text, nil
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(a.in, api.MaxMessage+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("cannot read standard input: %w", err)
		}
	}
	if len(data) > api.MaxMessage {
		return string(data), nil
	}
	return files.Text(data), nil
}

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
