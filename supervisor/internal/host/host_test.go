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
	"launched": {kind: launched}, "up": {kind: cameUp}, "refused": {kind: refused}, "time-up": {kind: timeUp},
	"stop": {kind: askedToStop}, "hold": {kind: askedToHold}, "ctrl-c": {kind: interrupted}, "abandoned": {kind: abandoned},
	"sleep": {kind: askedToSleep}, "wake": {kind: woken},
	"died":      {kind: ended},
	"died-late": {kind: ended, lasted: time.Hour},
	"left":      {kind: ended, ending: program.Ending{Kind: program.Orderly}},
	"busy":      {kind: ended, ending: program.Ending{Kind: program.Transient}},
	"restart":   {kind: ended, ending: program.Ending{Kind: program.Restart, Flags: []string{"asked"}}},
}

func TestMachine(t *testing.T) {
	const up, crashes = "launched up ", "died time-up launched "
	for _, c := range []struct {
		events   string
		fallback bool
		want     string
	}{
		{"", false, "launching for launch with [new]"},
		{up, false, "running"},
		{up + "left", false, "exited"},
		{up + "stop", false, "ending"},
		{up + "stop died", false, "stopped"},
		{"stop", false, "stopped"},
		{"launched stop left", false, "stopped"},

		{"launched died", false, "failed"},
		{"launched left", false, "failed"},
		{"launched busy", false, "backing off for 500ms"},
		{"launched busy time-up", false, "launching for launch with [new]"},
		{strings.Repeat("launched busy time-up ", maxCrashes) + "launched busy", false, "failed"},
		{"launched died", true, "launching for launch with [old]"},
		{"launched died launched died", true, "failed"},
		{"launched died " + up + "died time-up", true, "launching for crash with [old]"},
		{up + "died time-up", true, "launching for crash with [new]"},

		{up + "died", false, "backing off for 500ms"},
		{up + crashes + crashes + "died", false, "backing off for 2s"},
		{up + crashes + crashes + "up died-late", false, "backing off for 500ms"},
		{up + strings.Repeat(crashes, maxCrashes) + "died", false, "gave up"},
		{up + "died ctrl-c", false, "gave up"},
		{up + "died time-up refused", false, "gave up"},
		{up + "died stop", false, "stopped"},
		{up + "died hold", false, "holding"},

		{up + "restart", false, "launching for restart with [asked]"},
		{up + "restart " + up + "died time-up", false, "launching for crash with [new]"},

		{up + "hold died", false, "holding"},
		{up + "hold died hold", false, "holding"},
		{up + "hold died stop", false, "stopped"},
		{up + "hold died time-up", false, "stopped"},
		{up + "hold died abandoned", false, "launching for restart with [new]"},
		{up + "hold died abandoned " + up + "stop died", false, "stopped"},

		{up + "sleep", false, "ending"},
		{up + "sleep died", false, "asleep"},
		{up + "died sleep", false, "asleep"},
		{up + "sleep died time-up", false, "asleep"},
		{up + "sleep died wake", false, "launching for wake with [new]"},
		{up + "restart " + up + "sleep died wake", false, "launching for wake with [new]"},
		{up + "sleep died wake refused", false, "asleep"},
		{up + "sleep died wake launched died", false, "asleep"},
		{up + "sleep died wake launched busy", false, "backing off for 500ms"},
		{up + "sleep died wake " + up + "died time-up refused", false, "gave up"},
		{up + "sleep died hold abandoned", false, "asleep"},
		{up + "sleep died stop", false, "stopped"},
	} {
		m := machine{phase: launching, cause: Launch, flags: []string{"new"}}
		if c.fallback {
			m.fallback = &[]string{"old"}
		}
		for _, name := range strings.Fields(c.events) {
			if m.phase.final() {
				t.Fatalf("%q: it was %s before %s", c.events, m.phase, name)
			}
			m = m.next(events[name])
		}
		got := string(m.phase)
		switch m.phase {
		case launching:
			got += fmt.Sprint(" for ", m.cause, " with ", m.startFlags())
		case backingOff:
			got += fmt.Sprint(" for ", m.delay())
		}
		if got != c.want {
			t.Errorf("%q: got %s, want %s", c.events, got, c.want)
		}
	}
}

func TestAnnouncer(t *testing.T) {
	// Each step is state/reason/dialog id, and "turn" is one seen in the log.
	for steps, want := range map[string]string{
		"idle idle":                                   "idle",
		"idle turn working idle":                      "idle working idle!",
		"idle working idle":                           "idle working idle",
		"idle waiting/dialog idle":                    "idle waiting! idle",
		"turn working waiting/approval/1 idle":        "working waiting! idle!",
		"turn working working/subagent idle":          "working working idle!",
		"turn working crashed starting idle":          "working crashed! starting idle",
		"starting/launch starting":                    "starting",
		"waiting/approval waiting/approval/1":         "waiting!",
		"waiting/approval/1 waiting/dialog":           "waiting!",
		"waiting/approval/1 waiting/approval/2":       "waiting! waiting!",
		"waiting/trust waiting/in-use":                "waiting! waiting!",
		"waiting/approval/1 working waiting/approval": "waiting! working waiting!",
	} {
		var a announcer
		var got []string
		for _, step := range strings.Fields(steps) {
			if step == "turn" {
				a.worked = true
				continue
			}
			parts := strings.Split(step+"//", "/")
			if isNews, hook := a.next(api.State(parts[0]), parts[1], parts[2]); hook != "" {
				got = append(got, parts[0]+"!")
			} else if isNews {
				got = append(got, parts[0])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", steps, got, want)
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

func TestWhoseExit(t *testing.T) {
	for script, byUser := range map[string]bool{
		"1h":                            false,
		"key 1s":                        true,
		"key 10s":                       true,
		"key 1m":                        false,
		"key prompt working cut":        false,
		"key prompt working 5s reply":   false,
		"key prompt reply 1s":           true,
		"key prompt working key cut":    true,
		"key prompt key 5m working 1s":  true,
		"key prompt key 5m working cut": false,
		"key prompt key 5m working 1m":  false,
		"blind 1h":                      true,
		"blind prompt working cut":      false,
	} {
		var k keyTrail
		tells := true
		now := play(script, func(word string, now time.Time) {
			switch kind, isEvent := map[string]program.EventKind{"prompt": program.Prompted, "reply": program.Replied, "cut": program.Failed}[word]; {
			case isEvent:
				k.saw([]program.Event{{Kind: kind}}, false, now)
			case word == "working":
				k.saw(nil, true, now)
			case word == "key":
				k.pressed(now)
			default:
				tells = false
			}
		})
		if got := k.explainExit(tells, now); got != byUser {
			t.Errorf("%q: got %t", script, got)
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
