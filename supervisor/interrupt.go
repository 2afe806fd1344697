package supervisor

import (
	"context"
	"fmt"
	"time"

	"ca/internal/api"
	"ca/internal/journal"
	"ca/internal/program"
	"ca/supervisor/internal/fleet"
)

// Interrupt ends each agent's turn, and keeps its process and its draft. An agent
// that has no turn under way is left as it is.
func (s *Supervisor) Interrupt(ctx context.Context, agents []string) []Outcome {
	return parallel(agents, 16, func(name string) (o Outcome) {
		err := s.withAgent(ctx, name, func(a *fleet.Agent) (err error) {
			result := "no turn to interrupt"
			if a.HasTurn() {
				result, err = s.interrupt(context.WithoutCancel(ctx), a)
			}
			o = outcome(a, result)
			return err
		})
		if err != nil {
			return failure(name, err)
		}
		return o
	})
}

func (s *Supervisor) interrupt(ctx context.Context, a *fleet.Agent) (result string, err error) {
	switch {
	case ranBy(a):
		return "", api.Errorf(api.ExitUsage, "%s cannot interrupt itself; it can just end its turn", a.Name)
	case !a.Live.OnTerminal:
		return "", fmt.Errorf("%s is %s; look with `ca %[1]s`", a.Name, a.Describe())
	}
	wasPending := a.Live.Screen.Pending
	if wasPending {
		s.say("%s has a prompt pending for this turn, which may be dropped with it or run next; `ca log %[1]s` shows whether it was taken", a.Name)
	}
	i := &interruption{name: a.Name, turn: a.Live.Activity.TurnID}
	if err := s.typeAlone(ctx, a, func(t *soleTypist) error { i.soleTypist = t; return i.run(ctx) }); err != nil {
		return "", err
	}
	i.look(ctx)
	// A pending prompt may have had a whole turn of its own since.
	isLater := a.Live.Activity.TurnID != i.turn && wasPending
	if a.Judge(time.Now()); i.pressed.IsZero() || a.LastTurn(false).Outcome == api.TurnDone && !isLater {
		return "its turn ended first", nil
	}
	s.markCutShort(a)
	return "interrupted", nil
}

// interruption ends one turn, and not one that follows it.
type interruption struct {
	*soleTypist
	name, turn string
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
	const maxKeys, keyTime = 4, 3 * time.Second
	defer i.restoreDraft(ctx)
	i.hadText = i.live.Screen.Draft || i.live.Screen.Stashed || i.live.Screen.Pending
	hasKey := func() bool { _, ok := i.key(); return ok }
	for range maxKeys {
		if !i.sees(ctx, keyTime, func() bool { return i.isOver() || hasKey() }) || i.isOver() {
			break
		}
		if err := i.stashDraft(ctx); err != nil {
			return err
		}
		key, ok := i.key()
		if !ok || i.isOver() {
			continue
		}
		i.fleet.Journal.Add(journal.Entry{Agent: i.name, Kind: journal.Interrupt, Session: i.live.Shown.Session, PID: i.live.Inner().PID, Evidence: "`ca interrupt` pressed " + key})
		atDialog := !i.live.Screen.Box
		if err := i.press(ctx, "", key); err != nil {
			return fmt.Errorf("cannot interrupt %s: %w", i.name, err)
		}
		i.sees(ctx, keyTime, func() bool {
			// The model goes on after a question that was skipped, so there is no time to lose.
			return i.isOver() || atDialog && i.live.Screen.Box
		})
	}
	if !i.sees(ctx, echoLimit, i.isOver) {
		return fmt.Errorf("%s's turn has not ended; look with `ca %[1]s`, or end its process with `ca restart %[1]s --force`", i.name)
	}
	// The records can end the turn before the screen has dropped its dialog, and then its spinner.
	i.sees(ctx, recordLag, func() bool { return !i.live.Verdict.InTurn() })
	i.clearReturnedPrompt(ctx)
	return nil
}

// clearReturnedPrompt empties the box of a program that puts an unanswered prompt back there.
// It would pass for a draft, and keep the agent from being stopped. Other keys are still kept
// out, so it can be nobody's typing.
func (i *interruption) clearReturnedPrompt(ctx context.Context) {
	key := i.live.Home.Traits().ClearKey
	hasText := func() bool { return i.live.Screen.Box && i.live.Screen.Draft }
	if key != "" && !i.hadText && !i.pressed.IsZero() && hasText() && i.press(ctx, "", key) == nil {
		i.sees(ctx, echoLimit, func() bool { return !hasText() })
	}
}

// stashDraft guards against the turn ending first, when the key would clear the draft.
func (i *interruption) stashDraft(ctx context.Context) error {
	screen := i.live.Screen
	if !screen.Draft || !i.live.Home.Traits().InterruptClears {
		return nil
	}
	if screen.Stashed || screen.Pasted || !i.live.CanStash || screen.Mode == program.SearchMode {
		return api.Errorf(api.ExitBusy, "%s was not interrupted: it has a draft that cannot be put aside, and could be lost; attach with `ca %[1]s`", i.name)
	}
	screen.Mode = program.TextMode
	step, _ := i.live.Home.MakeRoom(screen)
	if i.press(ctx, "", step.Key) != nil || !i.sees(ctx, echoLimit, func() bool { return i.live.Screen.Stashed && !i.live.Screen.Draft }) {
		return fmt.Errorf("%s was not interrupted: its draft could not be put aside; look with `ca %[1]s`", i.name)
	}
	i.undo = step.Undo
	return nil
}

func (i *interruption) restoreDraft(ctx context.Context) {
	isAside := func() bool { s := i.live.Screen; return s.Box && s.Stashed && !s.Draft }
	if i.undo != "" && i.sees(ctx, time.Second, isAside) && i.press(ctx, "", i.undo) == nil {
		i.sees(ctx, echoLimit, func() bool { return i.live.Screen.Draft })
	}
}
