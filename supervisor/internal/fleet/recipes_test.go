package fleet

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"ca/configs"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/registry"
	"ca/internal/recipe"
)

// The recipe's table, on each program's real flags and config files, with nothing started.
// e2e/conformance holds the real programs to the same table.

// dialect is how one program is given more permission, or less.
type dialect struct {
	allows, confines, denies []string
	// file is its own config, below its home, and allowing is a text for it.
	file, allowing string
}

var dialects = map[program.Kind]dialect{
	"copilot": {[]string{"--yolo"}, []string{"--plan"}, []string{"--deny-tool", "shell"}, "settings.json", `{"defaultPermissionMode":"allow-all"}`},
	"claude": {
		[]string{"--permission-mode=bypassPermissions"}, []string{"--permission-mode", "plan"}, []string{"--disallowed-tools", "Bash"},
		"settings.json", "\ufeff{\"permissions\":\r\n{\"defaultMode\":\"bypassPermissions\"}}",
	},
	"codex": {[]string{"-s", "danger-full-access"}, []string{"-sread-only"}, []string{"-c", `web_search="disabled"`}, "config.toml", "sandbox_mode = 'danger-full-access'"},
}

const allowAll, allowNone, itsTable = "allow_all = true\n", "allow_all = false\n", "[agents.a]\n"

// subject is an agent between two starts.
type subject struct {
	t    *testing.T
	kind program.Kind
	dialect
	// home is its machine's, and launchEnv has the variables that its host was given.
	name, home string
	launchEnv  []string
	last       recipe.Recipe
	had        recipe.Settings
}

func (s *subject) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *subject) program() program.Program { return registry.Open(s.kind, s.home+"/program") }

func (s *subject) write(path, text string) {
	s.must(os.MkdirAll(s.home+"/"+path[:strings.LastIndex(path, "/")+1], 0o700))
	s.must(os.WriteFile(s.home+"/"+path, []byte(text), 0o600))
}

func (s *subject) configure(text string) { s.write(".config/ca/config.toml", text) }

// start is one by a command that has the variables in env. own is nil unless it names flags.
func (s *subject) start(way recipe.Way, env, own []string) {
	s.t.Helper()
	cfg, err := configs.Load(environ.List{"HOME=" + s.home}.With(env...))
	s.must(err)
	words := s.last.Own()
	if own != nil {
		words = own
	}
	asked := Sources{Agent: s.name, Config: cfg, Home: Home{Program: s.program()}, Dir: s.home}.Read(words)
	asked.NamesOwn, asked.NamesConfig, asked.NamesKeys = own != nil, cfg.IsNamed(), cfg.NamedKeys()
	if way == recipe.Fresh {
		s.had = nil
	}
	next, err := recipe.Next(s.last, asked, s.had, way)
	s.must(err)
	stored, err := json.Marshal(next.Stored())
	s.must(err)
	s.last, s.launchEnv, s.had = recipe.Recipe{}, env, asked.Panel.Usual.With(next.Settings)
	s.must(files.DecodeJSON(stored, &s.last))
}

func (s *subject) allowsAll() bool { return s.program().Panel.Word(s.had) == recipe.All }

func (s *subject) isDenied() bool {
	return slices.Contains(s.last.Args(), s.denies[1])
}

func (s *subject) raise() { s.had = s.had.With(s.program().Panel.Unasked) }
func (s *subject) lower() { s.had = s.program().Panel.Usual }

// leave is the first half of a fork, a move or an export.
func (s *subject) leave() {
	had := s.had
	s.start(recipe.Same, nil, nil)
	s.had = s.program().Panel.Tightened(had, s.had)
	s.last.Settings = s.had
}

func (s *subject) moveTo(config string) {
	s.leave()
	s.home = s.t.TempDir()
	s.configure(config)
	s.start(recipe.Elsewhere, nil, nil)
}

func (s *subject) importTo(config string) {
	s.leave()
	archive := s.last.Export(s.program().Panel)
	s.home = s.t.TempDir()
	s.configure(config)
	explain := func(words []string) []recipe.Flag { return s.program().Explain(words, program.Surroundings{}) }
	s.last = archive.Import(explain(archive.Own), explain(archive.Limits), func(f recipe.Flag) bool { return !f.NeedsTrust() && !f.Effect.Has(recipe.Restricts) })
	s.start(recipe.Imported, nil, nil)
}

// The ways back, as far as the recipe tells them apart.
const (
	byHost       = "a crash, a wake or its own restart"
	byCommand    = "a launch, a restart, a roll, resume, a fix or a rename"
	toFolder     = "a move to a folder"
	migration    = "a migration"
	fresh        = "new"
	toLooser     = "another session, which allowed everything"
	fork         = "a fork that could not copy its table"
	moveToStrict = "a move to a machine that allows nothing"
	moveToLoose  = "a move to a machine that allows everything"
	intoStrict   = "an import where nothing is allowed"
	intoLoose    = "an import where everything is allowed"
)

var waysBack = map[string]func(*subject){
	byHost:    func(s *subject) { s.start(recipe.Same, s.launchEnv, nil) },
	byCommand: func(s *subject) { s.start(recipe.Same, nil, nil) },
	toFolder: func(s *subject) {
		s.last = s.last.Relocated(files.Exists, recipe.Move{From: "/old", To: "/new"})
		s.start(recipe.Same, nil, nil)
	},
	migration: func(s *subject) {
		s.last = s.last.Migrated(recipe.Move{From: "/old", To: "/new"})
		s.start(recipe.Same, nil, nil)
	},
	fresh:        func(s *subject) { s.start(recipe.Fresh, nil, nil) },
	toLooser:     func(s *subject) { s.lower(); s.raise(); s.start(recipe.Foreign, nil, nil) },
	fork:         func(s *subject) { s.leave(); s.name += "2"; s.start(recipe.Elsewhere, nil, nil) },
	moveToStrict: func(s *subject) { s.moveTo("") },
	moveToLoose:  func(s *subject) { s.moveTo(allowAll) },
	intoStrict:   func(s *subject) { s.importTo("") },
	intoLoose:    func(s *subject) { s.importTo(allowAll) },
}

func launched(config string, env ...string) func(*subject) {
	return func(s *subject) { s.configure(config); s.start(recipe.Fresh, env, nil) }
}

func launchedWith(s *subject, other string) {
	s.write("other.toml", other)
	s.start(recipe.Fresh, configs.Naming(nil, s.home+"/other.toml"), nil)
}

func denying(s *subject) string { return fmt.Sprintf("args = [%q, %q]\n", s.denies[0], s.denies[1]) }

var (
	onItsSession = []string{byHost, byCommand, toFolder, migration}
	byItsName    = slices.Concat(onItsSession, []string{fresh, toLooser, moveToLoose, intoLoose})
	onItsMachine = append(slices.Clone(byItsName), fork)
)

// sources gives the ways after which the agent runs everything unasked. After any other it must not.
var sources = map[string]struct {
	setUp     func(*subject)
	allowsAll []string
	isDenied  bool
}{
	"nothing":            {setUp: launched("")},
	"own flag grants":    {setUp: func(s *subject) { s.start(recipe.Fresh, nil, s.allows) }, allowsAll: append(slices.Clone(onItsMachine), moveToStrict)},
	"own flag restricts": {setUp: func(s *subject) { s.configure(allowAll); s.start(recipe.Fresh, nil, s.confines) }},
	"table grants":       {setUp: launched(allowNone + itsTable + allowAll), allowsAll: byItsName},
	"table restricts":    {setUp: launched(allowAll + itsTable + allowNone)},
	"table denies":       {setUp: func(s *subject) { launched(itsTable + denying(s))(s) }, isDenied: true},
	"global key grants":  {setUp: launched(allowAll), allowsAll: onItsMachine},
	"global key is gone": {setUp: func(s *subject) { launched(allowAll)(s); s.configure("") }},
	"global key is new":  {setUp: func(s *subject) { launched("")(s); s.configure(allowAll) }, allowsAll: slices.Concat(onItsSession, []string{fresh, toLooser})},
	"variable grants":    {setUp: launched("", "CA_ALLOW_ALL=true"), allowsAll: []string{byHost}},
	"variable restricts": {setUp: launched(allowAll, "CA_ALLOW_ALL=false")},
	"variable is named again": {setUp: func(s *subject) {
		launched(allowAll, "CA_ALLOW_ALL=false")(s)
		s.start(recipe.Same, []string{"CA_ALLOW_ALL=true"}, nil)
	}, allowsAll: onItsMachine},
	"named config grants":            {setUp: func(s *subject) { launchedWith(s, allowAll) }, allowsAll: []string{byHost}},
	"named config restricts":         {setUp: func(s *subject) { s.configure(allowAll); launchedWith(s, allowNone) }},
	"named config denies":            {setUp: func(s *subject) { launchedWith(s, itsTable+denying(s)) }, isDenied: true},
	"program's config grants":        {setUp: func(s *subject) { s.write("program/"+s.file, s.allowing); launched("")(s) }, allowsAll: onItsMachine},
	"program's config is overridden": {setUp: func(s *subject) { s.write("program/"+s.file, s.allowing); launched(allowNone)(s) }},
	"screen grants":                  {setUp: func(s *subject) { launched("")(s); s.raise() }, allowsAll: append(slices.Clone(onItsSession), moveToLoose, intoLoose)},
	"screen restricts":               {setUp: func(s *subject) { launched(allowAll)(s); s.lower() }, allowsAll: []string{fresh, toLooser}},
}

func newSubject(t *testing.T, kind program.Kind, source string) *subject {
	s := &subject{t: t, kind: kind, dialect: dialects[kind], name: "a", home: t.TempDir()}
	sources[source].setUp(s)
	return s
}

func TestEverySourceAndWayBack(t *testing.T) {
	for _, kind := range registry.Kinds() {
		for source, want := range sources {
			for way, take := range waysBack {
				s := newSubject(t, kind, source)
				// What it has come back with, it also has after the next crash.
				for _, take := range []func(*subject){take, waysBack[byHost]} {
					if take(s); s.allowsAll() != slices.Contains(want.allowsAll, way) || s.isDenied() != want.isDenied {
						t.Errorf("%s, %s, after %s: it has %v and %q", kind, source, way, s.had, s.last.Args())
						break
					}
				}
			}
		}
	}
}

// exceeds reports whether settings permit something that the limit does not.
func exceeds(p recipe.Panel, s, limit recipe.Settings) bool {
	return recipe.Recipe{Settings: p.Usual.With(limit)}.Excess(p, s) != ""
}

func TestPermissionRisesOnlyIfTheUserRaisesIt(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from []string) string { return from[random.IntN(len(from))] }
		kind := registry.Kinds()[seed%3]
		trail := []string{pick(slices.Sorted(maps.Keys(sources)))}
		s := newSubject(t, kind, trail[0])
		// This takes up what the source has changed.
		waysBack[byHost](s)
		for range 12 {
			panel, wasDenied := s.program().Panel, s.isDenied()
			if act := pick([]string{"", "", "raise", "lower"}); act != "" {
				map[string]func(){"raise": s.raise, "lower": s.lower}[act]()
				trail = append(trail, act)
			}
			limit, way := s.had, pick(slices.Sorted(maps.Keys(waysBack)))
			if way == fresh || way == toLooser {
				// Another session may have what a first launch with the same flags would get.
				first := *s
				first.last = recipe.Recipe{}
				first.start(recipe.Fresh, nil, s.last.Own())
				limit = first.had
			}
			waysBack[way](s)
			if trail = append(trail, way); exceeds(panel, s.had, limit) || wasDenied && !s.isDenied() {
				t.Fatalf("seed %d, %s, %q: it has %v and %q, and had %v", seed, kind, trail, s.had, s.last.Args(), limit)
			}
		}
	}
}

func TestModelAndEffort(t *testing.T) {
	for script, want := range map[string]string{
		"flag:a back":                   "a",
		"flag:a screen:b back back":     "b",
		"flag:a screen:b fork back":     "b",
		"flag:a screen:b move":          "b",
		"flag:a screen:b new":           "a",
		"flag:a screen:b flag:c":        "c",
		"flag:a screen:b flag:a":        "a",
		"table:a back screen:b back":    "b",
		"table:a screen:b table:c back": "c",
		"table:a flag:b table:c back":   "b",
	} {
		for _, kind := range registry.Kinds() {
			s := newSubject(t, kind, "nothing")
			for _, step := range strings.Fields(script) {
				switch verb, model, _ := strings.Cut(step, ":"); verb {
				case "flag":
					s.start(recipe.Same, nil, []string{"--model", model})
				case "table":
					s.configure(itsTable + "args = ['--model', '" + model + "']")
				case "screen":
					s.had = s.had.With(recipe.Settings{recipe.Model: model, recipe.Effort: "high"})
				default:
					waysBack[map[string]string{"back": byHost, "new": fresh, "fork": fork, "move": moveToStrict}[verb]](s)
				}
			}
			hasEffort := strings.Contains(script, "screen") && !strings.HasSuffix(script, "new")
			if s.had[recipe.Model] != want || (s.had[recipe.Effort] == "high") != hasEffort {
				t.Errorf("%s, %s: got %v, want the model %s", kind, script, s.had, want)
			}
		}
	}
}
