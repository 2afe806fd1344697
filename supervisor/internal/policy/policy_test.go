package policy

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"ca/internal/api"
	"ca/internal/program"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// idle is a program that has sat at an empty box for an hour.
func idle() Facts {
	hourAgo := now.Add(-time.Hour)
	return Facts{
		Status: program.Status{
			Shown:    program.Shown{Session: "a", Rank: program.ByOwnWord, Since: hourAgo},
			Activity: program.Activity{TurnID: "t", Last: hourAgo},
			Opened:   true, CanStash: true,
		},
		Pin: Pin{Session: "a", Rank: program.ByOwnWord}, Started: hourAgo,
		OnTerminal: true, Recoverable: true, Screen: program.Screen{Box: true}, FullScreen: true, Drew: true,
	}
}

// changes are the things that can be so, by name.
var changes = map[string]func(*Facts){
	"turn": func(f *Facts) { f.Activity.Turn = true },
	"paused": func(f *Facts) {
		f.Activity.Turn, f.Activity.Lapse, f.Activity.Last = true, 10*time.Second, now.Add(-time.Second)
	},
	"long-paused":    func(f *Facts) { f.Activity.Turn, f.Activity.Lapse = true, 10*time.Second },
	"subagent":       func(f *Facts) { f.Activity.Subagents = []string{"s"} },
	"approval":       func(f *Facts) { f.Activity.Turn, f.Activity.Dialog = true, api.DialogApproval },
	"shell":          func(f *Facts) { f.Shells = []int{7} },
	"spinner":        func(f *Facts) { f.Screen.Busy = program.BusyTurn },
	"vague-spinner":  func(f *Facts) { f.Screen.Busy = program.BusyTurnOrShells },
	"agents-spinner": func(f *Facts) { f.Screen.Busy = program.BusySubagents },
	"menu":           func(f *Facts) { f.Screen = program.Screen{Dialog: api.DialogOther} },
	"editor":         func(f *Facts) { f.Screen = program.Screen{} },
	"draft":          func(f *Facts) { f.Screen.Draft = f.Screen.Box },
	"stash":          func(f *Facts) { f.Screen.Stashed = f.Screen.Box },
	"paste":          func(f *Facts) { f.Screen.Draft, f.Screen.Pasted = f.Screen.Box, f.Screen.Box },
	"unread-keys":    func(f *Facts) { f.UnreadKeys = true },
	"old-version":    func(f *Facts) { f.CanStash = false },
	"vim":            func(f *Facts) { f.Screen.Mode = program.NormalMode },
	"shell-mode":     func(f *Facts) { f.Screen.Mode = program.ShellMode },
	"typing":         func(f *Facts) { f.Typed = now.Add(-time.Second) },
	"typed":          func(f *Facts) { f.Typed = now.Add(-10 * time.Second) },
	"other-turn":     func(f *Facts) { f.Others = []program.Other{{Session: "b", Activity: program.Activity{Turn: true}}} },
	"other-stash":    func(f *Facts) { f.Others, f.Stashes = []program.Other{{Session: "b"}}, []string{"b"} },
	"young":          func(f *Facts) { f.Started, f.Activity, f.Drew = now.Add(-5*time.Second), program.Activity{}, false },
	"unopened":       func(f *Facts) { f.Opened, f.FullScreen, f.Shown.Rank = false, false, program.ByArgv },
	"restarting":     func(f *Facts) { f.Shown = program.Shown{Changing: true} },
	"host-behind":    func(f *Facts) { f.HostBehind = true },
	"warming":        func(f *Facts) { f.WarmingUp = true },
	"suspended":      func(f *Facts) { f.OnTerminal, f.Suspended = false, true },
	"detached":       func(f *Facts) { f.OnTerminal, f.Recoverable = false, false },
	"no-folder":      func(f *Facts) { f.Shown.Missing = true },
	"unreadable":     func(f *Facts) { f.Err = errors.New("denied") },
	"two-locks":      func(f *Facts) { f.Shown = program.Shown{} },
	"other-lock":     func(f *Facts) { f.Shown = program.Shown{Session: "b", Rank: program.ByLock} },
	"retyped":        func(f *Facts) { f.Shown.Session, f.Shown.Untouched = "b", true },
}

func judge(t *testing.T, names string) Verdict {
	f := idle()
	for _, name := range strings.Fields(names) {
		if changes[name] == nil {
			t.Fatalf("there is no change named %s", name)
		}
		changes[name](&f)
	}
	return Judge(f, now)
}

func kinds(blockers api.Blockers) string {
	var words []string
	for _, b := range blockers {
		words = append(words, string(b.Kind))
	}
	return strings.Join(words, " ")
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct{ facts, state, stop, send string }{
		{"", "idle", "", ""},
		{"turn", "working", "turn", "turn"},
		{"turn shell", "working", "turn", "turn"},
		{"turn editor", "working", "turn unseen", "turn"},
		{"spinner", "working", "turn", "turn"},
		{"paused", "working", "turn", "turn"},
		{"long-paused", "idle", "", ""},
		{"long-paused spinner", "working", "turn", "turn"},
		{"subagent", "working (subagent)", "subagent", ""},
		{"agents-spinner", "working (subagent)", "subagent", ""},
		{"shell", "working (background shell)", "shell", ""},
		{"shell vague-spinner", "working (background shell)", "shell", ""},
		{"vague-spinner", "working", "turn", "turn"},
		{"approval", "waiting (approval)", "dialog turn", "dialog turn"},
		{"menu", "waiting (dialog)", "dialog", "dialog"},
		{"young host-behind", "starting", "", "unseen"},
		{"young host-behind draft", "starting", "draft", "unseen"},
		{"host-behind", "idle", "", ""},

		{"draft", "idle", "draft", ""},
		{"stash", "idle", "draft", ""},
		{"draft stash", "idle", "draft draft", "draft"},
		{"draft old-version", "idle", "draft", "draft"},
		{"paste", "idle", "draft", "draft"},
		{"unread-keys", "idle", "unseen", ""},
		{"subagent vague-spinner", "working (subagent)", "subagent", ""},
		{"draft typing", "idle", "draft", "typing"},
		{"vim draft", "idle", "draft", ""},
		{"shell-mode", "idle", "", "unseen"},
		{"other-turn", "idle", "turn", ""},
		{"other-stash", "idle", "draft", ""},

		{"editor", "unknown", "unseen", "unseen"},
		{"young editor", "starting", "unseen", "unseen"},
		{"young editor unopened", "starting", "", "unseen"},
		{"young restarting", "starting", "", "unseen"},
		{"young restarting draft", "starting", "draft", "unseen"},
		{"restarting", "idle", "unseen", "unseen"},
		{"warming", "idle", "", "unseen"},
		{"suspended", "unknown", "unseen", "unseen"},
		{"detached", "unknown", "", "unseen"},
		{"detached turn", "unknown", "turn", "unseen"},
		{"no-folder", "idle", "unseen", "unseen"},
		{"no-folder draft", "idle", "draft unseen", "unseen"},
		{"unreadable", "idle", "unseen", "unseen"},
		{"two-locks", "idle", "unseen", "unseen"},
		{"other-lock", "idle", "unseen", "unseen"},
		{"retyped", "idle", "", ""},
	} {
		v := judge(t, c.facts)
		state := v.State.With(v.Reason)
		if v.State == api.Unknown {
			state = "unknown"
		}
		if stop, send := kinds(v.Against(Stop)), kinds(v.AgainstSend(program.Input{})); state != c.state || stop != c.stop || send != c.send {
			t.Errorf("%q: got %q, %q against a stop and %q against a send; want %q, %q and %q", c.facts, state, stop, send, c.state, c.stop, c.send)
		}
	}
}

func TestActsDiffer(t *testing.T) {
	for facts, want := range map[string]string{
		"typing":           "stop[] drain[typing] fix[typing] switch[] exit[]",
		"typed":            "stop[] drain[] fix[typing] switch[] exit[]",
		"young restarting": "stop[] drain[unseen] fix[unseen] switch[unseen] exit[unseen]",
		"stash":            "stop[draft] drain[draft] fix[draft] switch[draft] exit[draft]",
		"subagent":         "stop[subagent] drain[subagent] fix[subagent] switch[subagent] exit[subagent]",
		"shell":            "stop[shell] drain[shell] fix[shell] switch[shell] exit[shell]",
		"other-turn":       "stop[turn] drain[turn] fix[turn] switch[] exit[turn]",
	} {
		v := judge(t, facts)
		got := fmt.Sprintf("stop[%s] drain[%s] fix[%s] switch[%s]", kinds(v.Against(Stop)), kinds(v.Against(Drain)), kinds(v.Against(Fix)), kinds(v.AgainstSend(program.Input{Switches: true})))
		got += fmt.Sprintf(" exit[%s]", kinds(v.AgainstSend(program.Input{Ends: true})))
		if got != want {
			t.Errorf("%q: got %s, want %s", facts, got, want)
		}
	}
}

// Whatever else is so, safe needs its proof, and text needs a free box.
func TestSafeIsProved(t *testing.T) {
	names := slices.Sorted(maps.Keys(changes))
	for seed := range uint64(20_000) {
		random, f := rand.New(rand.NewPCG(seed, 0)), idle()
		for range random.IntN(6) {
			changes[names[random.IntN(len(names))]](&f)
		}
		v := Judge(f, now)
		a := f.Activity
		atWork := a.Turn && a.Lapse == 0 || a.Dialog != "" || len(a.Subagents) > 0 || len(f.Shells) > 0
		emptyBox := f.OnTerminal && f.Screen.Box && !f.Screen.Draft && !f.Screen.Stashed
		if proved := emptyBox || !f.Opened && !f.Drew || !f.Recoverable; len(v.Against(Stop)) == 0 && (atWork || !proved) {
			t.Fatalf("seed %d: safe to end: %+v", seed, f)
		}
		if len(v.AgainstSend(program.Input{})) == 0 && (!f.OnTerminal || !f.Screen.Box || a.Dialog != "" || !f.Shown.Settled()) {
			t.Fatalf("seed %d: safe to type into: %+v", seed, f)
		}
		if v.State == api.Idle && (atWork || !f.Screen.Box) {
			t.Fatalf("seed %d: idle: %+v", seed, f)
		}
	}
}

func TestAccepted(t *testing.T) {
	agreed := judge(t, "turn draft").Against(Stop)
	nextTurn := idle()
	nextTurn.Activity.Turn, nextTurn.Activity.TurnID = true, "next"
	for name, c := range map[string]struct {
		now  Verdict
		want bool
	}{
		"the same":                          {judge(t, "turn draft"), true},
		"less":                              {judge(t, "draft"), true},
		"a dialog since":                    {judge(t, "approval"), false},
		"another turn":                      {Judge(nextTurn, now), false},
		"a turn that only the screen shows": {judge(t, "spinner"), false},
	} {
		if got := Accepted(c.now.Against(Stop), agreed); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestPinDecision(t *testing.T) {
	strong, weak := Pin{Session: "a", Rank: program.ByOwnWord}, Pin{Session: "a", Rank: program.ByArgv}
	hosted := Pin{Session: "a", Rank: program.ByOwnWord, Hosted: true}
	shows := func(rank program.Rank, untouched bool) program.Shown {
		return program.Shown{Session: "b", Rank: rank, Untouched: untouched}
	}
	for name, c := range map[string]struct {
		pin   Pin
		shown program.Shown
		want  PinDecision
	}{
		"the same":                  {strong, program.Shown{Session: "a", Rank: program.ByArgv}, Stay},
		"nothing known":             {strong, program.Shown{}, Stay},
		"a session with no folder":  {strong, program.Shown{Session: "b", Rank: program.ByOwnWord, Missing: true}, Stay},
		"a switch":                  {strong, shows(program.ByOwnWord, false), Move},
		"a switch, remembered":      {strong, shows(program.ByMemory, false), Move},
		"a lock":                    {strong, shows(program.ByLock, false), TooWeak},
		"argv":                      {strong, shows(program.ByArgv, true), TooWeak},
		"a lock, over argv":         {weak, shows(program.ByLock, false), Move},
		"argv, with no pin":         {Pin{}, shows(program.ByArgv, true), Move},
		"a retyped command line":    {strong, shows(program.ByOwnWord, true), NotPrompted},
		"a start that is not up":    {Pin{Session: "a", Hosted: true, Unearned: true}, shows(program.ByOwnWord, true), Stay},
		"the session that ca chose": {hosted, shows(program.ByArgv, true), Move},
	} {
		if got := c.pin.Decide(c.shown); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
