package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/render"
)

func (a *app) sendCommand() *cobra.Command {
	var m api.Message
	timeout := 10 * time.Minute
	cmd := &cobra.Command{
		Use:   "send <agent> <text | ->",
		Short: "Give an agent a prompt, once, when its prompt is free",
		Long: `Give an agent a prompt, and succeed only when Copilot's log shows it. It starts a
stopped agent, waits while the agent works or is at a dialog, and keeps a draft.
"-" reads standard input. Put "--" before a text that starts with a dash.`,
		Example:           "  ca send alpha 'run the tests' --wait\n  git diff | ca send reviewer -\n  ca send alpha --command /compact",
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) (err error) {
			if err := a.checkRecipients(cmd.Context(), args[0], args[1:]); err != nil {
				return err
			}
			if m.Text = strings.Join(args[1:], " "); m.Text == "-" {
				if m.Text, err = a.readInput(cmd.Context()); err != nil {
					return err
				}
			}
			ctx, cancel := within(cmd.Context(), timeout)
			defer cancel()
			sent, err := a.fleet.Send(ctx, args[0], m)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(sent)
			case m.Wait:
				fmt.Fprintln(a.out, render.Lines(sent.Reply))
			default:
				a.println("%s: sent to session %s", sent.Name, sent.Session)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&m.Wait, "wait", false, "wait for the turn to end, and print the final reply")
	cmd.Flags().BoolVar(&m.Command, "command", false, "send the text as a slash command")
	durationVar(cmd, &timeout, "timeout", "give up after this `long`; 0 is never")
	return a.withJSON(cmd)
}

// checkRecipients is for `ca send api web 'git pull'`, which looks as if it went
// to two agents.
func (a *app) checkRecipients(ctx context.Context, agent string, words []string) error {
	if len(words) < 2 {
		return nil
	}
	if _, err := a.fleet.Known(words[0]); err != nil {
		return nil //nolint:nilerr // It is just a word.
	}
	doubt := fmt.Sprintf("%s is an agent too, but a send goes to one agent only", words[0])
	text := render.Clip(strings.Join(words, " "), 60)
	switch {
	case !a.terminal:
		a.say(fmt.Sprintf("ca: %s; sending %q to %s", doubt, text, agent))
	case !a.ask(ctx, fmt.Sprintf("%s. Send %q to %s?", doubt, text, agent)):
		return api.Errorf(api.ExitUsage, "nothing was sent; run `ca send` once for each agent, or put the whole text in quotes")
	}
	return nil
}

// readInput reads one byte past the limit, so that endless input is refused.
func (a *app) readInput(ctx context.Context) (string, error) {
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
