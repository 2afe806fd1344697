package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/cmd/ca/internal/view"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/render"
)

func (a *app) answerCommand() *cobra.Command {
	var answer api.Answer
	cmd := &cobra.Command{
		Use:   "answer <agent> [<number> | yes | no | --text <text>]",
		Short: "Show what an agent is asking, or answer it",
		Long: `Show what an agent is asking, or answer it: an approval, a question, a plan or folder
trust. "yes" is always the narrowest consent. To an approval or a plan, --text is a
refusal with your reason. "--text -" reads standard input.`,
		Example:           "  ca answer alpha\n  ca answer alpha yes --request 3fa91c07\n  ca answer alpha --text 'Use Postgres'",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: inTurn(a.completeAgents(1), completeWords("yes", "no")),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) (err error) {
			answer.Request = strings.TrimSpace(answer.Request)
			if answer.Request == "" && cmd.Flags().Changed("request") {
				// An unset variable in a script must not mean whatever is asked now.
				return advice.Errorf("nothing was answered: --request is empty; %s shows the id",
					advice.CA("answer", args[0]))
			}
			if len(args) == 1 && !cmd.Flags().Changed("text") && answer.Request == "" {
				return a.showRequest(cmd.Context(), args[0])
			}
			answer.Text, err = a.textOrInput(cmd.Context(), answer.Text)
			if err != nil {
				return err
			}
			answer.Choice = strings.Join(args[1:], "")
			return a.answer(cmd.Context(), args[0], answer)
		}),
	}
	cmd.Flags().StringVar(&answer.Text, "text", "", "answer with this `text`")
	cmd.Flags().StringVar(&answer.Request, "request", "",
		"do nothing, and exit 1, unless the request on screen has this `id`")
	return a.withJSON(cmd)
}

func (a *app) showRequest(ctx context.Context, agent string) error {
	request, err := machines.Do(ctx, a.fleet, api.RequestVerb.For(agent))
	return a.report(request, err, func() {
		if request == nil {
			a.println("%s asks nothing", agent)
		} else {
			fmt.Fprint(a.out, view.Request(a.paint, agent, *request, a.width()))
		}
	})
}

func (a *app) answer(ctx context.Context, agent string, answer api.Answer) error {
	answered, err := machines.Do(ctx, a.fleet, api.AnswerVerb.For(agent).With(answer))
	return a.report(answered, err, func() {
		asked := render.Clip(view.Gist(answered.Request.Text), 60)
		a.println("%s: answered %q with: %s", agent, asked, render.Clip(answered.Answer, 100))
		if answered.Next != nil {
			fmt.Fprint(a.out, "\n"+view.Request(a.paint, agent, *answered.Next, a.width()))
		}
	})
}
