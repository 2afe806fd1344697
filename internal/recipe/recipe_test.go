package recipe

import (
	"fmt"
	"strings"
	"testing"
)

// The rules that need no real program. supervisor/internal/fleet has the table of sources and
// ways back, on the programs' own flags.

var panel = Panel{
	Scales:  map[Dial][]string{Permission: {"plan", "ask", "all"}, "paths": {"asked", "allowed"}},
	Usual:   Settings{Permission: "ask", "paths": "asked"},
	Unasked: Settings{Permission: "all"},
}

var meanings = map[string]Meaning{
	"--deny": {Effect: Restricts}, "--allow": {Effect: Grants}, "--dir": {Effect: Grants | Opens}, "--mcp": {Effect: Runs}, "--quiet": {},
	"--only": {Effect: Restricts | Lists}, "--limit": {Effect: Restricts, Single: true}, "--odd": {Effect: Unknown},
}

// flags reads words such as table:--deny=x. --mode sets the permission, and "secret" is not harmless.
func flags(text string) (all []Flag) {
	for _, word := range strings.Fields(text) {
		source, word, _ := strings.Cut(word, ":")
		name, value, _ := strings.Cut(word, "=")
		m := meanings[name]
		if name == "--mode" {
			m.Sets = Settings{Permission: value}
			m.Effect = panel.EffectOf(m.Sets)
		}
		if strings.HasPrefix(value, "/") && m.Effect != Restricts {
			m.Needs = []string{value}
		}
		m.Name, m.Harmless = name, value != "secret"
		f := NewFlag([]string{word}, []string{value}, m)
		f.Source = Source(source)
		all = append(all, f)
	}
	return all
}

func launch(text string) Recipe {
	r, _ := Next(Recipe{}, Inputs{Panel: panel, Flags: flags(text)}, nil, Fresh)
	return r
}

func args(r Recipe) string { return strings.Join(r.Args(), " ") }

func TestTheMoreParticularFlagWins(t *testing.T) {
	for given, want := range map[string]string{
		"own:--mode=plan table:--mode=ask config:--mode=all": "--mode=plan",
		"table:--mode=all config:--mode=plan":                "--mode=all",
		"own:--limit=1 config:--limit=2":                     "--limit=1",
		"own:--deny=a config:--deny=b config:--deny=a":       "--deny=b --deny=a",
	} {
		if got := args(launch(given)); got != want {
			t.Errorf("%s: got %q, want %q", given, got, want)
		}
	}
}

func TestAnotherPlace(t *testing.T) {
	const refused = "refused"
	for _, c := range []struct{ here, there, want string }{
		{"table:--deny=a config:--allow=b config:--quiet", "", "--deny=a"},
		{"config:--allow=a", "config:--allow=a config:--allow=b", "--allow=a"},
		{"own:--odd", "own:--odd", "--odd"},
		{"config:--odd", "config:--odd", "--odd"},
		{"config:--odd", "", refused},
		{"config:--only=a", "config:--only=b", refused},
		{"config:--limit=9", "config:--limit=1", refused},
	} {
		next, err := Next(launch(c.here), Inputs{Panel: panel, Flags: flags(c.there)}, panel.Usual, Elsewhere)
		got := args(next)
		if err != nil {
			got = refused
		}
		if got != c.want {
			t.Errorf("%+v: got %q (%v)", c, got, err)
		}
	}
}

func TestAnArchive(t *testing.T) {
	out := launch("own:--quiet own:--mcp=secret own:--allow=a own:--odd=secret table:--deny=b config:--allow=c").Export(panel)
	if got, want := fmt.Sprint(out.Own, out.Limits, out.LeftOut, out.MustAsk), "[--quiet --allow=a] [--deny=b] [--mcp … --odd …] true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for here, want := range map[string]string{
		"config:--mode=all": "--limit=9 --quiet ask",
		"config:--limit=1":  "--limit=9 (brought along) restricts it",
	} {
		last := Portable{MustAsk: true}.Import(flags("own:--quiet own:--allow=a own:--mcp=a"), flags("own:--limit=9"), func(f Flag) bool { return !f.NeedsTrust() })
		asked := Inputs{Panel: panel, Flags: append(flags(here), only(last.Flags, Flag.isOwnWord)...)}
		next, err := Next(last, asked, Settings{Permission: "all"}, Imported)
		if got := fmt.Sprint(args(next), " ", next.Settings[Permission], " ", err); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", here, got, want)
		}
	}
}

func TestARecordLeavesOutWhatTheConfigHolds(t *testing.T) {
	given := flags("config:--mcp=secret")
	stored := launch("config:--mcp=secret").Stored()
	if args(*stored) != "" || args(stored.Restored(given)) != "--mcp=secret" {
		t.Errorf("got %+v", stored)
	}
}

func TestFallback(t *testing.T) {
	for _, c := range []struct{ last, failed, want string }{
		{"own:--quiet", "own:--quiet", "none"},
		{"own:--quiet", "own:--odd", "--quiet ask"},
		{"config:--allow=a own:--quiet", "config:--deny=b own:--odd", "--deny=b --quiet ask"},
		{"own:--mode=all", "own:--odd", " ask"},
	} {
		last, got := launch(c.last), "none"
		if r, differs := Fallback(panel, last, panel.Usual.With(last.Settings), launch(c.failed)); differs {
			got = args(r) + " " + r.Settings[Permission]
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestPathsFollowTheirFolder(t *testing.T) {
	moves := []Move{{"/old", "/new"}, {"/old/deep", "/other"}, {"/ws", "/ws/inside"}}
	for text, want := range map[string]string{
		"/old": "/new", "--dir=/old/x": "--dir=/new/x", "@/old/mcp.json": "@/new/mcp.json", `{"a":["/old","/older"]}`: `{"a":["/new","/older"]}`,
		"Edit(//old/**)": "Edit(//new/**)", "/old/deep/x": "/other/x", "/not/old": "/not/old", "/ws/x": "/ws/inside/x", "/ws/inside/x": "/ws/inside/x",
	} {
		if got := Repoint(text, moves); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	r := launch("own:--dir=/old/a own:--deny=/old/b own:--mcp=/old/c")
	if got, want := args(r.Migrated(moves...)), "--dir=/new/a --deny=/new/b --mcp=/new/c"; got != want {
		t.Errorf("after a migration: got %s, want %s", got, want)
	}
	isInOldPlace := func(path string) bool { return strings.HasPrefix(path, "/old") }
	if got, want := args(r.Relocated(isInOldPlace, moves...)), "--dir=/new/a --deny=/old/b --deny=/new/b --mcp=/old/c"; got != want {
		t.Errorf("after a move: got %s, want %s", got, want)
	}
}

func TestReach(t *testing.T) {
	reach := func(text string) Reach {
		program, given, _ := strings.Cut(text, " ")
		r := launch(given)
		return ReachOf(program, panel, r, panel.Usual.With(r.Settings))
	}
	for _, c := range []struct {
		caller, started string
		isBeyond        bool
	}{
		{"a", "a own:--mode=plan own:--quiet own:--deny=x", false},
		{"a own:--allow=x", "a table:--allow=x", false},
		{"a", "b", false},
		{"a", "a own:--mode=all", true},
		{"a", "a own:--mode=custom", true},
		{"a own:--mode=plan", "a", true},
		{"a own:--mode=plan", "b", true},
		{"a own:--mode=custom", "b own:--mode=custom", true},
		{"a", "a own:--mcp=x", true},
		{"a", "a own:--odd", true},
		{"a own:--deny=x", "a", true},
	} {
		if why := reach(c.started).Beyond(panel, reach(c.caller)); (why != "") != c.isBeyond {
			t.Errorf("%+v: got %q", c, why)
		}
	}
}

func TestTheLaterWitnessIsBelieved(t *testing.T) {
	var s Sight
	s.Record(Settings{Permission: "all", Model: "a"})
	s.Show(Settings{Permission: "plan"})
	s.Record(Settings{Permission: "all", Model: "b"})
	if got := fmt.Sprint(s.Now); got != "map[model:b permission:plan]" {
		t.Errorf("got %s", got)
	}
}

func TestAnotherSessionHasWhatItsProcessWasGiven(t *testing.T) {
	p, given := panel, func() Settings { return Settings{"paths": "allowed"} }
	p.Reset = []Dial{"paths"}
	var s Sight
	s.Open(p, "first", given)
	s.Show(Settings{"paths": "asked"})
	s.Open(p, "second", given)
	// The screen has yet to be cleared.
	s.Show(Settings{"paths": "asked"})
	if why := (Recipe{Launch: p.Usual}).Regained(p, s.Now); why == "" {
		t.Errorf("it is taken to have %v", s.Now)
	}
}
