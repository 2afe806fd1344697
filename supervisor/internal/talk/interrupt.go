package talk

import (
	"context"
	"fmt"
	"time"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/supervisor/internal/core"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/timing"
)

// Interrupt ends each agent's turn, and keeps its process and its draft. An agent
// that has no turn under way is left as it is.
func (t *Talk) Interrupt(ctx context.Context, agents []string, _ api.None) []api.Outcome {
	return core.Parallel(agents, core.AtOnce, func(name string) (o api.Outcome) {
		err := t.WithExistingAgent(ctx, name, func(a *fleet.Agent) (err error) {
			result := "no turn to interrupt"
			if a.HasTurn() {
				result, err = t.interrupt(context.WithoutCancel(ctx), a)
			}
			o = core.Outcome(a, result)
			return err
		})
		if err != nil {
			return api.Failure(name, err)
		}
		return o
	})
}

func (t *Talk) interrupt(ctx context.Context, a *fleet.Agent) (result string, err error) {
	switch {
	case core.IsCalledFrom(a):
		return "", api.Errorf(api.ExitUsage, "%s cannot interrupt itself; it can just end its turn", a.Name)
	case !a.Live.OnTerminal:
		return "", advice.Errorf("%s is %s; look with %s", a.Name, a.Describe(), advice.Attach(a.Name))
	}
	wasPending := a.Live.Screen.Pending
	if wasPending {
		t.User.Say("%s has a prompt pending for this turn, which may be dropped with it or run next; %s shows whether it was taken",
			a.Name, advice.CA("log", a.Name))
	}
	i := &interruption{turn: a.Live.Activity.TurnID}
	if err := t.typeAlone(ctx, a, func(ty *typist) error { i.typist = ty; return i.run(ctx) }); err != nil {
		return "", err
	}
	i.look(ctx)
	// A pending prompt may have had a whole turn of its own since.
	isLater := a.Live.Activity.TurnID != i.turn && wasPending
	a.Judge(t.Clock.Now())
	if i.pressed.IsZero() || a.LastTurn(false).Outcome == api.TurnDone && !isLater {
		return "its turn ended first", nil
	}
	t.MarkCutShort(a)
	return "interrupted", nil
}

// interruption ends one turn, and not one that follows it.
type interruption struct {
	*typist
	turn string
	// undo is the key that brings back a draft that was put aside.
	undo string
	// hadText is true if the box was seen with text of the user's, or there was some to come back to it.
	hadText bool
}

func (i *interruption) isOver() bool {
	activity := i.live.Activity
	isAnother := activity.TurnID != i.turn && activity.Turn && !i.pressed.IsZero()
	return isAnother || !i.live.Verdict.HasTurn()
}

// key goes by the records for a dialog that is drawn past recognition.
func (i *interruption) key() (string, bool) {
	screen := i.live.Screen
	if !screen.Recognised() {
		screen.Dialog = i.live.Activity.Dialog
	}
	return i.live.Home.InterruptKey(screen)
}

// run may need several keys: a dialog or a pending prompt takes the first.
func (i *interruption) run(ctx context.Context) error {
	const maxKeys = 4
	defer i.restoreDraft(ctx)
	i.hadText = i.live.Screen.Draft || i.live.Screen.Stashed || i.live.Screen.Pending
	hasKey := func() bool { _, ok := i.key(); return ok }
	for range maxKeys {
		if !i.sees(ctx, timing.Brief, func() bool { return i.isOver() || hasKey() }) || i.isOver() {
			break
		}
		if err := i.stashDraft(ctx); err != nil {
			return err
		}
		key, ok := i.key()
		if !ok || i.isOver() {
			continue
		}
		entry := journal.Entry{Agent: i.name, Kind: journal.Interrupt, Evidence: "`ca interrupt` pressed " + key}
		entry.Session, entry.PID = i.live.Shown.Session, i.live.Inner().PID
		i.Journal.Add(entry)
		atDialog := !i.live.Screen.Box
		if err := i.press(ctx, "", key); err != nil {
			return fmt.Errorf("cannot interrupt %s: %w", i.name, err)
		}
		i.sees(ctx, timing.Brief, func() bool {
			// The model goes on after a question that was skipped, so there is no time to lose.
			return i.isOver() || atDialog && i.live.Screen.Box
		})
	}
	if !i.sees(ctx, timing.Echo, i.isOver) {
		return advice.Errorf("%s's turn has not ended; look with %s, or end its process with %s",
			i.name, advice.Attach(i.name), advice.CA("restart", i.name, "--force"))
	}
	// The records can end the turn before the screen has dropped its dialog, and then its spinner.
	i.sees(ctx, timing.Lag, func() bool { return !i.live.Verdict.InTurn() })
	i.clearReturnedPrompt(ctx)
	return nil
}

// clearReturnedPrompt empties the box of a program that puts an unanswered prompt back there.
// It would pass for a draft, and keep the agent from being stopped. Other keys are still kept
// out, so it can be nobody's typing.
func (i *interruption) clearReturnedPrompt(ctx context.Context) {
	key := i.live.Home.ClearKey
	hasText := func() bool { return i.live.Screen.Box && i.live.Screen.Draft }
	if key != "" && !i.hadText && !i.pressed.IsZero() && hasText() && i.press(ctx, "", key) == nil {
		i.sees(ctx, timing.Echo, func() bool { return !hasText() })
	}
}

// stashDraft guards against the turn ending first, when the key would clear the draft.
func (i *interruption) stashDraft(ctx context.Context) error {
	screen := i.live.Screen
	if !screen.Draft || !i.live.Home.InterruptClears {
		return nil
	}
	if screen.Stashed || screen.Pasted || !i.live.CanStash || screen.Mode == program.SearchMode {
		return api.Errorf(api.ExitBusy, "%s was not interrupted: it has a draft that cannot be put aside, and could be lost; attach with %s",
			i.name, advice.Attach(i.name))
	}
	screen.Mode = program.TextMode
	step, _ := i.live.Home.MakeRoom(screen)
	if i.press(ctx, "", step.Key) != nil || !i.sees(ctx, timing.Echo, i.isDraftAside) {
		return advice.Errorf("%s was not interrupted: its draft could not be put aside; look with %s",
			i.name, advice.Attach(i.name))
	}
	i.undo = step.Undo
	return nil
}

func (i *interruption) restoreDraft(ctx context.Context) {

	if i.undo != "" && i.sees(ctx, timing.Echo.For(time.Second), i.isDraftAside) && i.press(ctx, "", i.undo) == nil {
		i.sees(ctx, timing.Echo, func() bool { return i.live.Screen.Draft })
	}
}

func (i *interruption) isDraftAside() bool { s := i.live.Screen; return s.Box && s.Stashed && !s.Draft }
