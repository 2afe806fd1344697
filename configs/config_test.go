package configs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ca/internal/program"
	"ca/internal/program/registry"
	"ca/internal/recipe"
)

// load reads settings in a fresh HOME. An empty text means no file.
func load(t *testing.T, tomlText, legacyText string, env ...string) (*Config, error) {
	t.Helper()
	home := t.TempDir()
	for path, text := range map[string]string{"/.config/ca/config.toml": tomlText, "/.config/remote-agent-stack/config": legacyText} {
		if err := os.MkdirAll(filepath.Dir(home+path), 0o700); err != nil || text != "" && os.WriteFile(home+path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return Load(append(env, "HOME="+home))
}

func TestBase(t *testing.T) {
	for _, c := range []struct{ toml, legacy, env, want string }{
		{"", "", "", "~/copilot-workspace"},
		{"", "WORKSPACE_BASE=/old", "", "/old"},
		{"", "COPILOT_WORKSPACE_BASE=/strong\nWORKSPACE_BASE=/old", "", "/strong"},
		{"workspace_base = '/toml/'", "WORKSPACE_BASE=/old", "", "/toml"},
		{"workspace_base = '/toml'", "", "WORKSPACE_BASE=/env", "/env"},
		{"", "", "CA_WORKSPACE_BASE=/ca COPILOT_WORKSPACE_BASE=/env", "/ca"},
		{"\ufeffworkspace_base = \"~/é\"\r\n", "", "", "~/é"},
		{"", "\ufeff# note\r\n  export WORKSPACE_BASE=\"$HOME/My Drive\"  # why\r\n", "", "~/My Drive"},
		{"", `WORKSPACE_BASE=~/My\ Drive/a\ b`, "", "~/My Drive/a b"},
		{"", "ROOT='/a #b'\nWORKSPACE_BASE=${ROOT}/ws", "", "/a #b/ws"},
		{"", `WORKSPACE_BASE="${UNSET:-/fallback}"`, "", "/fallback"},
		{"", "workspace_base=/lower", "", "/lower"},
	} {
		cfg, err := load(t, c.toml, c.legacy, strings.Fields(c.env)...)
		if err != nil {
			t.Errorf("%+v: %v", c, err)
		} else if got := strings.Replace(cfg.WorkspaceBase, cfg.Home, "~", 1); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct{ toml, legacy, want string }{
		{"\n[agents.a]\ndri = '/x'", "", `line 3: unknown key "agents.a.dri"; did you mean "dir"?`},
		{"[hooks]\non_wait = 'x'", "", `line 2: unknown key "hooks.on_wait"; did you mean "on_waiting"?`},
		{"[hooks]\nremote = true", "", "move it above the first [table]"},
		{"allow_all = 'maybe'", "", "line 1"},
		{"workspace_base = 'ws'", "", "not an absolute path"},
		{"args = ['--model x']", "", "two items"},
		{"args = ['--resume']", "", "ca chooses the session"},
		{"session_warn_mb = -1", "", "not a count"},
		{"[agents.'a b']", "", "not an agent name"},
		{"allow_all = false\n\nALLOW_ALL = true", "", "line 3: ALLOW_ALL is given twice, first on line 1 as allow_all"},
		{"\ufeffallow_all = false\r\nargs = [\r\n]\r\n'allow_all' = true", "", "line 4: allow_all is given twice, first on line 1;"},
		{"args = []\nargs = [\n'--plan',\n]", "", "line 2: args is given twice, first on line 1;"},
		{"[agents.a]\nallow_all = false\n[Agents.a]\nallow_all = true", "", "line 3: Agents.a is given twice, first on line 1"},
		{"[agents.a]\nremote = false\n[agents.a]", "", "line 3: agents.a is given twice, first on line 1;"},
		{"copilot_bin = 'a'\n[programs.copilot]\nbin = 'b'", "", "line 3: programs.copilot.bin is given twice, first on line 1 as copilot_bin"},
		{strings.Repeat("#", maxSize+1), "", "larger than the limit"},
		{"", "\nWORKSPACE_BASE=$(pwd)", "line 2): ca reads this file without running it"},
		{"", "if true; then WORKSPACE_BASE=/x; fi", "line 1"},
		{"", "WORKSPACE_BASE = /x", "plain NAME=value"},
		{"", "ALLOW_ALL=sure", "true or false"},
		{"", "X='open", "mend that line"},
	} {
		if _, err := load(t, c.toml, c.legacy); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q %q: got %v, want %q", c.toml, c.legacy, err, c.want)
		}
	}
}

// argsOf returns the flags that the settings give a fresh agent.
func argsOf(c *Config, name string, kind Program) []string {
	p := registry.Open(kind, "")
	r, _ := recipe.Next(recipe.Recipe{}, recipe.Inputs{Panel: p.Panel, Flags: c.Flags(name, p, program.Surroundings{})}, nil, recipe.Fresh)
	return r.Args()
}

func TestAgentSettings(t *testing.T) {
	cfg, err := load(t, "allow_all = true\nargs = ['--model', 'a', '--add-dir', '/My $Drive']\nhooks.on_idle = 'all'\n[agents.x]\nallow_all = false\nargs = ['--model=b']\nhooks.on_idle = 'own'", "")
	if err != nil {
		t.Fatal(err)
	}
	for got, want := range map[string]string{
		strings.Join(argsOf(cfg, "x", "copilot"), "|"): "--add-dir|/My $Drive|--model=b",
		strings.Join(argsOf(cfg, "y", "copilot"), "|"): "--allow-all|--model|a|--add-dir|/My $Drive",
		strings.Join(cfg.Hooks("x", "on_idle"), "|"):   "all|own",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestExampleHoldsEveryKey(t *testing.T) {
	cfg, err := load(t, regexp.MustCompile(`(?m)^#(\S|  )`).ReplaceAllString(Example, "$1"), "")
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range keys() {
		if cfg.IsDefault(k.name) {
			t.Errorf("the example lacks %s", k.name)
		}
	}
}

func TestRepointKeepsTheRestOfTheFile(t *testing.T) {
	for _, c := range []struct{ toml, legacy, want string }{
		{"# = \"/old/ws\"\r\nworkspace_base = \"/old/ws\" # here\r\nenv.X = \"/old/ws\"\r\n", "", "# = \"/old/ws\"\r\nworkspace_base = \"/it's/ws\" # here\r\nenv.X = \"/old/ws\"\r\n"},
		{"\ufeffagents = { a = { dir = '/old/a' }, b = { dir = '/older' } }", "", "\ufeffagents = { a = { dir = \"/it's/a\" }, b = { dir = '/older' } }"},
		{"args = ['--add-dir=/old/x', # why\n  \"--plan\"]", "", "args = ['--add-dir=/new/x', # why\n  \"--plan\"]"},
		{"", "A=1\r\nexport WORKSPACE_BASE='/old/ws' # here\r\n", "A=1\r\nexport WORKSPACE_BASE=\"/it's/ws\" # here\r\n"},
	} {
		cfg, err := load(t, c.toml, c.legacy)
		if err != nil {
			t.Fatal(err)
		}
		edits, _, err := cfg.Repoint(func(path string) (string, bool) {
			rest, ok := strings.CutPrefix(path, "/old/")
			return "/it's/" + rest, ok
		}, func(word string) string { return strings.ReplaceAll(word, "/old/", "/new/") })
		if err != nil || len(edits) != 1 || string(edits[0].After) != c.want {
			t.Errorf("got %q (%v), want %q", edits, err, c.want)
		}
	}
}
