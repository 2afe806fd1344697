package launch

import (
	"context"

	"ca/internal/advice"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/gate"
	"ca/supervisor/internal/host"
	"ca/supervisor/internal/policy"
)

// Replacement ends whatever an agent runs and starts it again under a host, in the same pane.
// Everything that can be checked is checked before the end.
type Replacement struct {
	// Quiet and Asleep are as in a Plan. KeepsHost leaves the new host if its program does not come up.
	Quiet, Asleep, KeepsHost bool

	// Plan, WasRunning and After tell what its Passage has done.
	Plan       Plan
	WasRunning bool
	After      *fleet.Agent

	launcher *Launcher
	request  state.Relaunch
	order    Order
	// retiring is the session that a fresh one takes over from, or "".
	retiring string
}

// Replacement returns one that carries out a restart or a renewal.
func (l *Launcher) Replacement(request state.Relaunch, o Order) *Replacement {
	if request.Flags != nil {
		o.Flags = request.Flags
	}
	o.Fresh = request.Fresh
	return &Replacement{launcher: l, request: request, order: o}
}

// Passage returns its way through the gate.
func (r *Replacement) Passage() gate.Passage {
	p := gate.Passage{
		Verb: "Restart", Evidence: "`" + r.request.Command() + "`", Act: policy.Stop, Op: host.Hold,
		Force: r.request.Force, MayAsk: true, Check: r.Check, Prepare: r.prepare, Finish: r.finish,
	}
	if r.request.Fresh {
		p.Verb = "Replace"
	}
	return p
}

// Check finds what is wrong already, and begins the Plan.
func (r *Replacement) Check(ctx context.Context, a *fleet.Agent) (err error) {
	if err := r.order.guard(a); err != nil {
		return err
	}
	r.Plan, err = r.launcher.Prepare(ctx, a, r.order)
	return err
}

func (r *Replacement) prepare(ctx context.Context, a *fleet.Agent) error {
	if err := r.Check(ctx, a); err != nil {
		return err
	}
	l, p := r.launcher, &r.Plan
	p.Quiet, p.Asleep, p.keepsHost = r.Quiet, r.Asleep, r.KeepsHost || a.Asleep()
	choose := l.ChoosePlace
	if r.request.Fresh {
		choose = r.chooseFresh
	}
	if err := choose(a, p); err != nil || !a.Running() {
		return err
	}
	if err := l.checkBeforeEnd(ctx, a, p); err != nil {
		return err
	}
	last, err := l.RecordBeforeEnd(a)
	p.Record.Spared, p.Cause, p.replaces = last.Spared, host.Restart, true
	return err
}

// checkBeforeEnd finds what would fail a start, while the program that it replaces still runs. The
// start plans its recipe again, from the last look at the screen.
func (l *Launcher) checkBeforeEnd(ctx context.Context, a *fleet.Agent, p *Plan) error {
	if err := l.planRecipe(a, p); err != nil {
		return err
	}
	return orAfresh(l.gate.FreeSession(ctx, a, p.Home, p.Session), a, p.afresh)
}

func (r *Replacement) chooseFresh(a *fleet.Agent, p *Plan) (err error) {
	old := a.Place()
	if old.Session == "" && a.PinErr == nil {
		old.Session, _, err = r.launcher.Choose(a, a.Home)
	}
	r.retiring = ""
	if a.Home.Sessions().Has(old.Session) {
		r.retiring = old.Session
	}
	p.Session, p.why, p.Dir = p.Home.FreshID(), "`ca new`", a.Workspace
	switch {
	case err != nil || !r.request.CarryOver:
		return err
	case r.retiring == "":
		return advice.Errorf("%s has no session to carry over; run %s without --carry-over",
			a.Name, advice.CA("new", a.Name))
	}
	// It carries on the same work, so it does that in the same folder.
	p.prompt = a.Home.Sessions().CarryOverPrompt(old.Session)
	return r.launcher.chooseDir(a, p, old.Dir)
}

func (r *Replacement) finish(ctx context.Context, a *fleet.Agent) (err error) {
	l := r.launcher
	r.WasRunning = a.Running()
	if r.WasRunning {
		// From here on, an interruption would leave the agent down.
		ctx = context.WithoutCancel(ctx)
	}
	r.After, err = l.Start(ctx, a, r.Plan)
	// A start that fell back to its old flags is an error, but on the new session.
	hasMovedOn := r.After != nil && r.After.Session() != "" && r.After.Session() != r.retiring
	if err == nil || hasMovedOn {
		if err := l.State.Remember(a.Name, state.Past{Session: r.retiring, Retired: true}); err != nil {
			l.User.Say("the old session %s was not retired: %v", r.retiring, err)
		}
	}
	return err
}
