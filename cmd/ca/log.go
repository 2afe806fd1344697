package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/cmd/ca/internal/view"
	"ca/internal/api"
	"ca/internal/render"
)

const sinceHelp = "start at this `time`: an age such as 2h, a date, or an RFC 3339 time"

func (a *app) logCommand() *cobra.Command {
	how := api.Log{Span: api.Span{Last: 20}}
	var since string
	cmd := &cobra.Command{
		Use:               "log <agent>",
		Short:             "Show an agent's prompts and replies",
		Long:              "Show the end of an agent's conversation, whether it runs or not, and mark its result as read.\nWith --json each message is one line.",
		Example:           "  ca log alpha -n 4\n  ca log alpha --since 2h --tools\n  ca log alpha --reply",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) (err error) {
			how.Since, err = parseSince(since, time.Now())
			if err != nil {
				return api.WithCode(api.ExitUsage, err)
			}
			if err := checkSessionFlag(cmd, how.Session); err != nil {
				return err
			}
			for _, flag := range []string{"lines", "since", "follow", "tools"} {
				if how.Reply && cmd.Flags().Changed(flag) {
					return api.Errorf(api.ExitUsage, "--reply is the last reply alone, so leave out --%s", flag)
				}
			}
			if since != "" && !cmd.Flags().Changed("lines") {
				how.Last = api.Everything
			}
			return a.log(cmd, args[0], how)
		}),
	}
	cmd.Flags().VarP(count{&how.Last}, "lines", "n", "show the last `count` messages, or all")
	cmd.Flags().StringVar(&since, "since", "", sinceHelp)
	cmd.Flags().BoolVarP(&how.Follow, "follow", "f", false, "go on printing new messages")
	cmd.Flags().BoolVar(&how.Tools, "tools", false, "also show tool calls, their results and subagents")
	cmd.Flags().StringVar(&how.Session, "session", "", "read the session with this `id`, or a unique prefix of it")
	cmd.Flags().BoolVar(&how.Reply, "reply", false, "print the last reply alone")
	_ = cmd.RegisterFlagCompletionFunc("session", a.completeSessions)
	return a.withJSON(cmd)
}

func (a *app) log(cmd *cobra.Command, agent string, how api.Log) error {
	shown := 0
	printer := a.saidPrinter(func(said api.Said) string {
		shown++
		if how.Reply {
			return render.Lines(said.Text) + "\n"
		}
		return view.Message(a.paint, said, agent, a.width())
	})
	_, err := machines.Do(cmd.Context(), a.fleet, api.LogVerb.For(agent).With(how).Streaming(api.EachSaid(printer)))
	if err == nil && shown == 0 && !a.json && !how.Follow && how.Last != 0 {
		a.say(agent + " has said nothing in that time")
	}
	return unlessOutputLost(err)
}

// errOutputLost ends a reader whose results can no longer be written.
var errOutputLost = errors.New("the output is closed")

// unlessOutputLost leaves that to be reported with every other failure to write.
func unlessOutputLost(err error) error {
	if errors.Is(err, errOutputLost) {
		return nil
	}
	return err
}

// saidPrinter returns a visitor that prints JSON if that was asked for, and otherwise
// what format gives.
func (a *app) saidPrinter(format func(api.Said) string) func(api.Said) error {
	return func(said api.Said) (err error) {
		if a.json {
			err = a.printJSON(said)
		} else {
			fmt.Fprint(a.out, format(said))
		}
		if a.out.broken() {
			return errOutputLost
		}
		return err
	}
}

// count is a flag that takes a number, or "all".
type count struct{ *int }

func (count) Type() string { return "count" }

func (c count) String() string { return strconv.Itoa(*c.int) }

func (c count) Set(text string) error {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "all") {
		*c.int = api.Everything
		return nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	*c.int = int(n)
	if err != nil {
		return errors.New("give a number such as 20, or all")
	}
	return nil
}
