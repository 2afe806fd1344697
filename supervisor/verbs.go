package supervisor

import (
	"context"

	"ca/internal/api"
)

// Handlers binds each of api's verbs to the method that carries it out.
func (s *Supervisor) Handlers() api.Handlers {
	h := api.Handlers{}
	bare(h, api.RunningVerb, s.report.Running)
	bare(h, api.DescribeVerb, s.doctor.Describe)
	bare(h, api.IdentifyVerb, s.core.Identify)
	byOptions(h, api.ListVerb, s.report.List)
	byOptions(h, api.ExamineVerb, s.doctor.Examine)
	byOptions(h, api.FixVerb, s.doctor.Examine)
	byOptions(h, api.MigrateVerb, s.reshape.Migrate)
	byOptions(h, api.AdmitVerb, s.transfer.Admit)
	byName(h, api.StatusVerb, s.report.Status)
	byName(h, api.PreviewVerb, s.report.Preview)
	byName(h, api.WhoVerb, s.report.Who)
	byName(h, api.RequestVerb, s.talk.Request)
	byName(h, api.ForgetVerb, s.reshape.Forget)
	byName(h, api.PassportVerb, s.transfer.Passport)
	byName(h, api.SessionsVerb, s.report.Sessions)
	byName(h, api.PinnedVerb, s.report.Pinned)
	byName(h, api.SessionsStartingVerb, s.report.SessionsStarting)
	onAgent(h, api.AnswerVerb, s.talk.Answer)
	onAgent(h, api.RepairVerb, s.doctor.Repair)
	onAgent(h, api.DepartVerb, s.transfer.Depart)
	onAgent(h, api.RefuseVerb, s.transfer.Refuse)
	onAgent(h, api.RenewVerb, neverFails(s.upkeep.Renew))
	onAgent(h, api.RestartVerb, neverFails(s.upkeep.Restart))
	onAgent(h, api.RenameVerb, neverFails(s.reshape.Rename))
	onAgent(h, api.ForkVerb, neverFails(s.reshape.Fork))
	onAgent(h, api.MoveVerb, neverFails(s.reshape.Move))
	onAgent(h, api.PinVerb, noResult(s.upkeep.Pin))
	onAgent(h, api.SettleVerb, noResult(s.transfer.Settle))
	onAgent(h, api.MarkReadVerb, noResult(func(_ context.Context, name, id string) error { return s.core.MarkRead(name, id) }))
	onAgents(h, api.StopVerb, neverFails(s.upkeep.Stop))
	onAgents(h, api.SleepVerb, neverFails(s.upkeep.Sleep))
	onAgents(h, api.CheckDrainedVerb, s.doctor.CheckDrained)
	onAgents(h, api.InterruptVerb, neverFails(s.talk.Interrupt))
	onAgents(h, api.WaitVerb, s.talk.Wait)
	onAgents(h, api.AssessVerb, s.upkeep.Assess)
	onAgents(h, api.KnownVerb, func(_ context.Context, agents []string, _ api.None) ([]string, error) {
		return s.core.Known(agents...)
	})
	s.bindStreams(h)
	return h
}

// bindStreams is for the methods that report as they go, or read an upload.
func (s *Supervisor) bindStreams(h api.Handlers) {
	api.Bind(h, api.UpVerb, func(ctx context.Context, a api.Args[api.Launch]) ([]api.Outcome, error) {
		return s.launch.Up(ctx, a.Agents, a.How, emitOutcome(a.Stream))
	})
	api.Bind(h, api.ResumeVerb, func(ctx context.Context, a api.Args[api.Resumption]) ([]api.Outcome, error) {
		return s.upkeep.Resume(ctx, a.Agents, a.How, emitOutcome(a.Stream)), nil
	})
	api.Bind(h, api.RollVerb, func(ctx context.Context, a api.Args[api.Roll]) ([]api.Outcome, error) {
		a.How.Progress = func(all []api.Outcome) { _ = a.Emit(api.Item{Outcomes: all}) }
		return s.upkeep.Roll(ctx, a.Agents, a.How)
	})
	api.Bind(h, api.DrainVerb, func(ctx context.Context, a api.Args[api.Drain]) ([]api.Draining, error) {
		a.How.Progress = func(rows []api.Draining) { _ = a.Emit(api.Item{Draining: rows}) }
		return s.upkeep.Drain(ctx, a.Agents, a.How)
	})
	api.Bind(h, api.SendVerb, func(ctx context.Context, a api.Args[api.Message]) (api.Sent, error) {
		a.How.Arrived = func(sent api.Sent) { _ = a.Emit(api.Item{Sent: &sent}) }
		return s.talk.Send(ctx, a.Name, a.How)
	})
	api.Bind(h, api.EventsVerb, func(ctx context.Context, a api.Args[api.Reading]) (api.None, error) {
		s.report.Events(ctx, a.Agents, a.How, func(e api.Entry) { _ = a.Emit(api.Item{Entry: &e}) })
		return api.None{}, nil
	})
	api.Bind(h, api.LogVerb, func(ctx context.Context, a api.Args[api.Log]) (api.None, error) {
		return api.None{}, s.report.Log(ctx, a.Name, a.How, emitSaid(a.Stream))
	})
	api.Bind(h, api.SearchVerb, func(ctx context.Context, a api.Args[api.Search]) (api.None, error) {
		return api.None{}, s.report.Search(ctx, a.Agents, a.How, emitSaid(a.Stream))
	})
	api.Bind(h, api.ExportVerb, func(ctx context.Context, a api.Args[string]) (api.None, error) {
		return api.None{}, s.transfer.Export(ctx, a.Name, a.How, a.Stream)
	})
	api.Bind(h, api.ImportVerb, func(ctx context.Context, a api.Args[api.Import]) (api.Outcome, error) {
		return s.transfer.Import(ctx, a.Upload, a.How), nil
	})
}

func emitOutcome(s api.Stream) func(api.Outcome) {
	return func(o api.Outcome) { _ = s.Emit(api.Item{Outcomes: []api.Outcome{o}}) }
}

func emitSaid(s api.Stream) func(api.Said) error {
	return func(said api.Said) error { return s.Emit(api.Item{Said: &said}) }
}

// These bind the methods of the usual shapes. H is the type of the options, and R that of the result.

func bare[R any](h api.Handlers, v api.Verb[api.None, R], run func(context.Context) (R, error)) {
	api.Bind(h, v, func(ctx context.Context, _ api.Args[api.None]) (R, error) { return run(ctx) })
}

func byOptions[H, R any](h api.Handlers, v api.Verb[H, R], run func(context.Context, H) (R, error)) {
	api.Bind(h, v, func(ctx context.Context, a api.Args[H]) (R, error) { return run(ctx, a.How) })
}

func byName[R any](h api.Handlers, v api.Verb[api.None, R], run func(context.Context, string) (R, error)) {
	api.Bind(h, v, func(ctx context.Context, a api.Args[api.None]) (R, error) { return run(ctx, a.Name) })
}

func onAgent[H, R any](h api.Handlers, v api.Verb[H, R], run func(context.Context, string, H) (R, error)) {
	api.Bind(h, v, func(ctx context.Context, a api.Args[H]) (R, error) { return run(ctx, a.Name, a.How) })
}

func onAgents[H, R any](h api.Handlers, v api.Verb[H, R], run func(context.Context, []string, H) (R, error)) {
	api.Bind(h, v, func(ctx context.Context, a api.Args[H]) (R, error) { return run(ctx, a.Agents, a.How) })
}

// neverFails adapts a method whose outcomes hold its errors.
func neverFails[Who, H, R any](run func(context.Context, Who, H) R) func(context.Context, Who, H) (R, error) {
	return func(ctx context.Context, who Who, how H) (R, error) { return run(ctx, who, how), nil }
}

func noResult[H any](run func(context.Context, string, H) error) func(context.Context, string, H) (api.None, error) {
	return func(ctx context.Context, name string, how H) (api.None, error) {
		return api.None{}, run(ctx, name, how)
	}
}
