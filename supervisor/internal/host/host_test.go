package host

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/program"
)

var events = map[string]event{
	"launched": {kind: launched}, "changed": {kind: launched, hasFallback: true}, "differed": {kind: differed},
	"up": {kind: cameUp}, "refused": {kind: refused}, "time-up": {kind: timeUp},
	"stop": {kind: askedToStop}, "hold": {kind: askedToHold}, "ctrl-c": {kind: interrupted}, "abandoned": {kind: abandoned},
	"sleep": {kind: askedToSleep}, "wake": {kind: woken},
	"died":      {kind: ended},
	"died-late": {kind: ended, lasted: time.Hour},
	"left":      {kind: ended, ending: program.Ending{Kind: program.Left}},
	"busy":      {kind: ended, ending: program.Ending{Kind: program.Transient}},
	"restart":   {kind: ended, ending: program.Ending{Kind: program.Restart, Flags: []string{"asked"}}},
}

func TestMachine(t *testing.T) {
	const up, crashes = "launched up ", "died time-up launched "
	for script, want := range map[string]string{
		"":                   "launching for launch",
		up:                   "running",
		up + "left":          "exited",
		up + "stop":          "ending",
		up + "stop died":     "stopped",
		"stop":               "stopped",
		"launched stop left": "stopped",

		"launched died":         "failed",
		"launched left":         "failed",
		"launched busy":         "backing off for 500ms",
		"launched busy time-up": "launching for launch",
		strings.Repeat("launched busy time-up ", maxCrashes) + "launched busy": "failed",

		// A start with other flags than the last falls back on those, once.
		"changed died":                      "launching for launch by the recipe in hand",
		"changed died launched died":        "failed",
		"changed up died time-up":           "launching for crash",
		up + "sleep died wake changed died": "launching for wake by the recipe in hand",

		// One that comes up otherwise than its recipe says is also tried once more.
		"launched differed":                                        "launching for launch by the recipe in hand",
		"launched differed launched differed":                      "failed",
		"launched differed " + up + crashes + "differed":           "launching for crash by the recipe in hand",
		up + crashes + "differed launched differed":                "gave up",
		up + "sleep died wake launched differed launched differed": "asleep",

		up + "died":                                       "backing off for 500ms",
		up + crashes + crashes + "died":                   "backing off for 2s",
		up + crashes + crashes + "up died-late":           "backing off for 500ms",
		up + strings.Repeat(crashes, maxCrashes) + "died": "gave up",
		up + "died ctrl-c":                                "gave up",
		up + "died time-up refused":                       "gave up",
		up + "died stop":                                  "stopped",
		up + "died hold":                                  "holding",

		up + "restart":                        "launching for restart with [asked]",
		up + "restart " + up + "died time-up": "launching for crash",

		up + "hold died":                               "holding",
		up + "hold died hold":                          "holding",
		up + "hold died stop":                          "stopped",
		up + "hold died time-up":                       "stopped",
		up + "hold died abandoned":                     "launching for restart",
		up + "hold died abandoned " + up + "stop died": "stopped",

		up + "sleep":                                          "ending",
		up + "sleep died":                                     "asleep",
		up + "died sleep":                                     "asleep",
		up + "sleep died time-up":                             "asleep",
		up + "sleep died wake":                                "launching for wake",
		up + "restart " + up + "sleep died wake":              "launching for wake",
		up + "sleep died wake refused":                        "asleep",
		up + "sleep died wake launched died":                  "asleep",
		up + "sleep died wake launched busy":                  "backing off for 500ms",
		up + "sleep died wake " + up + "died time-up refused": "gave up",
		up + "sleep died hold abandoned":                      "asleep",
		up + "sleep died stop":                                "stopped",
	} {
		m := machine{phase: launching, cause: Launch}
		for _, name := range strings.Fields(script) {
			if m.phase.final() {
				t.Fatalf("%q: it was %s before %s", script, m.phase, name)
			}
			m = m.next(events[name])
		}
		got := string(m.phase)
		switch {
		case m.phase == backingOff:
			got += fmt.Sprint(" for ", m.delay())
		case m.phase != launching:
		case m.repeats:
			got += fmt.Sprint(" for ", m.cause, " by the recipe in hand")
		case m.extra != nil:
			got += fmt.Sprint(" for ", m.cause, " with ", m.extra)
		default:
			got += fmt.Sprint(" for ", m.cause)
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", script, got, want)
		}
	}
}

func TestAnnouncer(t *testing.T) {
	// Each step is state/reason/dialog id.
	for steps, want := range map[string]string{
		"idle idle":                                   "idle",
		"idle waiting/dialog idle":                    "idle waiting idle",
		"working working/subagent idle":               "working working idle",
		"starting/launch starting":                    "starting",
		"waiting/approval waiting/approval/1":         "waiting",
		"waiting/approval/1 waiting/dialog":           "waiting",
		"waiting/approval/1 waiting/approval/2":       "waiting waiting",
		"waiting/trust waiting/in-use":                "waiting waiting",
		"waiting/approval/1 working waiting/approval": "waiting working waiting",
	} {
		var a announcer
		var got []string
		for _, step := range strings.Fields(steps) {
			if parts := strings.Split(step+"//", "/"); a.isNews(api.State(parts[0]), parts[1], parts[2]) {
				got = append(got, parts[0])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", steps, got, want)
		}
	}
}

func TestEachTurnEndsOnce(t *testing.T) {
	for script, want := range map[string]string{
		"idle idle":                                "",
		"prompt reply:a idle idle":                 "done:a",
		"prompt steer reply:a reply:b idle":        "done:b",
		"prompt abort idle abort idle":             "interrupted:",
		"prompt fail:oops idle":                    "error:oops",
		"prompt fail:oops reply:a idle":            "done:a",
		"prompt reply:a shell prompt reply:b idle": "done:b",
		// The end of background work starts a turn that has no prompt.
		"prompt reply:a idle reply:b idle fail:oops idle": "done:a done:b error:oops",
		// Claude Code may be idle again before its transcript has the prompt.
		"prompt reply:a idle idle prompt reply:b idle": "done:a done:b",
		// No look falls between these turns.
		"prompt reply:a prompt fail:oops prompt abort prompt reply:b idle": "done:a error:oops interrupted: done:b",
	} {
		var tracker turnTracker
		var log program.Activity
		var got []string
		hasShell := false
		note := func(turn program.Turn, hasEnded bool) {
			if hasEnded {
				got = append(got, fmt.Sprint(turn.Outcome, ":", turn.Reply.Text, turn.Error))
			}
		}
		hear := func(e program.Event, outcome api.TurnOutcome) {
			e.Before, log.Outcome = log.Outcome, outcome
			note(tracker.hear(e, hasShell))
		}
		for _, step := range strings.Fields(script) {
			switch word, arg, _ := strings.Cut(step, ":"); word {
			case "prompt":
				hear(program.Event{Kind: program.Prompted, FromRest: true}, api.TurnInterrupted)
			case "steer":
				hear(program.Event{Kind: program.Prompted}, api.TurnInterrupted)
			case "reply":
				hear(program.Event{Kind: program.Replied, Text: arg}, api.TurnDone)
			case "fail":
				hear(program.Event{Kind: program.Failed, Error: arg}, api.TurnError)
			case "abort":
				hear(program.Event{Kind: program.Failed}, api.TurnInterrupted)
			case "shell":
				hasShell = true
			case "idle":
				note(tracker.end(log.Outcome))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}

// play calls do for each word of a script, and moves the clock for each that is a
// length of time.
func play(script string, do func(word string, now time.Time)) time.Time {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, word := range strings.Fields(script) {
		if d, err := time.ParseDuration(word); err == nil {
			now = now.Add(d)
		} else {
			do(word, now)
		}
	}
	return now
}

func TestKeysAtAnExit(t *testing.T) {
	// box is a look that finds the program going on, and working is one that finds a turn as well.
	for script, want := range map[string]program.Keys{
		"1h":                              program.NoKey,
		"key 2m":                          program.NoKey,
		"key 1m":                          program.SpentKey,
		"key":                             program.FreshKey,
		"key 10s":                         program.FreshKey,
		"key 150ms box":                   program.FreshKey,
		"key 500ms box":                   program.SpentKey,
		"key 500ms box key":               program.FreshKey,
		"key prompt working":              program.SpentKey,
		"key working prompt working done": program.SpentKey,
		"key prompt working key":          program.FreshKey,
		"key prompt working key working 1s working":                        program.SpentKey,
		"key prompt working key working 5m working done":                   program.QueuedKey,
		"key prompt working key working steer 5m working done":             program.QueuedKey,
		"key prompt working key working 5m working":                        program.NoKey,
		"key prompt working key working 5m working done 1s box":            program.NoKey,
		"key prompt working key working 5m working prompt 5m working done": program.QueuedKey,
		"blind 1h":             program.QueuedKey,
		"blind prompt working": program.NoKey,
	} {
		var k keyTrail
		var outcome api.TurnOutcome
		now := play(script, func(word string, now time.Time) {
			switch word {
			case "key":
				k.pressed(now)
			case "prompt", "steer":
				k.sawRecords([]program.Event{{Kind: program.Prompted, NewTurn: word == "prompt"}}, true, now)
				outcome = api.TurnInterrupted
			case "working":
				k.sawRecords(nil, true, now)
				k.sawGoingOn(now)
			case "box":
				k.sawGoingOn(now)
			case "done":
				outcome = api.TurnDone
			}
		})
		if got := k.atExit(outcome, strings.HasPrefix(script, "blind"), now); got != want {
			t.Errorf("%q: got %d, want %d", script, got, want)
		}
	}
}

func TestStashes(t *testing.T) {
	screens := map[string]program.Screen{"empty": {Box: true}, "draft": {Box: true, Draft: true}, "stash": {Box: true, Stashed: true}, "menu": {Dialog: "dialog"}}
	for script, want := range map[string]string{
		"a:stash 1s b:empty 1s b:empty":            "a",
		"a:stash 1s a:menu 1s a:menu 1s b:empty":   "a",
		"a:stash 1s a:draft 1s a:draft 1s b:empty": "a",
		"a:stash a:empty 100ms b:empty 1s b:empty": "a",
		"a:stash a:empty 1s a:draft b:empty":       "",
		"a:stash b:stash a:empty 1s a:empty":       "b",
	} {
		var s stashes
		var got []string
		play(script, func(word string, now time.Time) {
			session, screen, _ := strings.Cut(word, ":")
			got = s.see(program.Shown{Session: session}, screens[screen], now)
		})
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}
