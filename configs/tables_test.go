package configs

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func withFile(t *testing.T, text string) (*Config, error) {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(home+"/config.toml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load([]string{"HOME=" + home, "CA_CONFIG=" + home + "/config.toml"})
}

// In each text, @ is the agent's name where it is a key.
func TestRenameTableChangesOnlyTheKey(t *testing.T) {
	for _, text := range []string{
		"[agents.@]\n",
		"\ufeff# [agents.env]\r\n[ agents . \"@\" ] # env = x\r\nargs = ['--model=env.x']\r\n[agents.'@'.env]\r\nenv = 'env'\r\n",
		"env.A = 'b'\nagents.@.dir = '/env'\nagents.@.env.env = 'x'\nagents.env2.env.A = 'x'\n",
		"[agents]\n@ = { env = { env = 'x' } }\nother.env.A = 'x'\n",
		"agents = {@={remote=true},b={env={}}}",
		"[hooks]\non_idle = '''\n[agents.env]\n'''\n[AGENTS.@.hooks]\non_idle = 'x'\n",
	} {
		c, err := withFile(t, strings.ReplaceAll(text, "@", "env"))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if edit, err := c.RenameTable("env", "new-1"); err != nil || string(edit.After) != strings.ReplaceAll(text, "@", "new-1") {
			t.Errorf("%q: got %q, %v", text, edit, err)
		}
		if edit, err := c.RenameTable("absent", "new"); edit != nil || err != nil {
			t.Errorf("%q, for an agent with no table: got %q, %v", text, edit, err)
		}
	}
}

func TestCopyTable(t *testing.T) {
	const text = "[agents.only_dir]\ndir = '/a'\n[agents.a]\ndir = '/a'\nsleep_after = 90\nallow_all = false\nargs = []\nenv.X = 'y \"z\"'\nhooks.on_idle = 'go'"
	c, err := withFile(t, text)
	if err != nil {
		t.Fatal(err)
	}
	if edit, err := c.CopyTable("only_dir", "b"); edit != nil || err != nil {
		t.Errorf("a table that has only a folder: got %q, %v", edit, err)
	}
	edit, err := c.CopyTable("a", "b")
	if err != nil || !strings.HasPrefix(string(edit.After), text) {
		t.Fatalf("got %q, %v", edit, err)
	}
	c, err = withFile(t, string(edit.After))
	if err != nil || c.Dir("b") != "" || !reflect.DeepEqual(c.Agent("b"), c.Agent("a")) || !slices.Equal(c.Hooks("b", "on_idle"), []string{"go"}) {
		t.Errorf("%v in:\n%s", err, edit.After)
	}
}

func TestSleepAfter(t *testing.T) {
	const bad = -1
	for text, want := range map[string]time.Duration{
		"": 0, "sleep_after = '4h'": 4 * time.Hour, "sleep_after = ' 4 H '": 4 * time.Hour, "sleep_after = '2d'": 48 * time.Hour, "sleep_after = 90": 90 * time.Second,
		"sleep_after = 0": 0, "sleep_after = false": 0, "sleep_after = 'Never'": 0,
		"sleep_after = '4h'\nagents.a.sleep_after = 'off'": 0, "agents.a.sleep_after = '1h30m'": 90 * time.Minute, "agents.b.sleep_after = '1h'": 0,
		"sleep_after = true": bad, "sleep_after = '-1h'": bad, "sleep_after = '5ms'": bad, "agents.b.sleep_after = 'soon'": bad, "sleep_after = ['4h']": bad,
	} {
		got := time.Duration(bad)
		if c, err := withFile(t, text); err == nil {
			got = c.Agent("a").SleepAfter
		} else if !strings.Contains(err.Error(), "sleep_after") {
			t.Errorf("%q: the error does not name the key: %v", text, err)
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
