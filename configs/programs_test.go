package configs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ca/internal/files"
)

// homeWith loads the settings of a home that has the files. Those under bin are on PATH.
func homeWith(t *testing.T, contents map[string]string, env ...string) (*Config, error) {
	home := t.TempDir()
	for path, text := range contents {
		if err := errors.Join(files.Write(home+"/"+path, []byte(text)), os.Chmod(home+"/"+path, 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	return Load(append(env, "HOME="+home, "PATH="+home+"/bin"))
}

const tomlPath = ".config/ca/config.toml"

func TestTheDefaultProgram(t *testing.T) {
	for have, want := range map[string]string{
		"":                                    "copilot copilot-workspace",
		"bin/copilot bin/claude":              "copilot copilot-workspace",
		"bin/codex":                           "codex agent-workspace",
		".local/bin/claude":                   "claude agent-workspace",
		"bin/claude copilot-workspace/x":      "claude copilot-workspace",
		"bin/claude .copilot/session-state/x": "copilot copilot-workspace",
		// Under cron, and once Copilot has been installed too.
		".claude/projects/x": "claude agent-workspace",
		"bin/copilot agent-workspace/agent-a/x .local/state/ca/agents/a.json": "copilot agent-workspace",
		"bin/copilot agent-workspace/agent-a/x":                               "copilot copilot-workspace",
	} {
		contents := map[string]string{}
		for _, path := range strings.Fields(have) {
			contents[path] = ""
		}
		c, err := homeWith(t, contents)
		if err != nil {
			t.Fatal(err)
		}
		if kind, _ := c.ProgramOf("alpha"); string(kind)+" "+filepath.Base(c.WorkspaceBase) != want {
			t.Errorf("with %q: got %s in %s, want %s", have, kind, c.WorkspaceBase, want)
		}
	}
}

func TestEachProgramGetsOnlyItsOwnSettings(t *testing.T) {
	c, err := homeWith(t, map[string]string{tomlPath: "\ufeffargs = ['--a']\r\nremote = true\r\nallow_all = true\r\ncopilot_bin = 'cop'\r\n" +
		"[programs.Claude]\r\nargs = ['--model', 'x']\r\n[programs.copilot]\r\nargs = ['--b']\r\n[agents.alpha]\r\nargs = ['--model', 'y']\r\n"}, "CODEX_BIN=/cx")
	if err != nil {
		t.Fatal(err)
	}
	for kind, want := range map[Program]string{
		"copilot": "cop [--allow-all --remote --a --b --model y] 1",
		"claude":  "claude [--dangerously-skip-permissions --model y] 0",
		"codex":   "/cx [--dangerously-bypass-approvals-and-sandbox --model y] 0",
	} {
		if a := c.AgentOf("alpha", kind); fmt.Sprint(a.Bin+" ", argsOf(c, "alpha", kind), len(a.DefaultEnv)) != want {
			t.Errorf("%s: got %+v, want %s", kind, a, want)
		}
	}
}

func TestBadProgramSettings(t *testing.T) {
	for text, want := range map[string]string{
		"program = 'gemini'":                                  "use copilot, claude or codex",
		"[programs.cloud]":                                    "[programs.cloud]",
		"[programs.codex]\nbni = 'x'":                         `did you mean "bin"`,
		"[programs.codex]\n[programs.CODEX]":                  "line 2: programs.CODEX is given twice",
		"[programs.claude]\nargs = ['-c']":                    "programs.claude.args",
		"[agents.a]\nprogram = 'codex'\nargs = ['--cd', '/']": "cannot be passed to Codex",
	} {
		if _, err := homeWith(t, map[string]string{tomlPath: text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestRepointingTheLaunchersBases(t *testing.T) {
	c, err := homeWith(t, map[string]string{
		tomlPath:                            "workspace_base = '/old/a'\n[programs.codex]\nworkspace_base = '/old/b' # kept\n",
		".config/remote-agent-stack/config": "CLAUDE_WORKSPACE_BASE=/old/c\n",
	})
	if err != nil {
		t.Fatal(err)
	}
	edits, _, err := c.Repoint(func(path string) (string, bool) {
		rest, ok := strings.CutPrefix(path, "/old")
		return "/new" + rest, ok
	}, func(word string) string { return word })
	want := "workspace_base = '/new/a'\n[programs.codex]\nworkspace_base = '/new/b' # kept\nCLAUDE_WORKSPACE_BASE=\"/new/c\"\n"
	if err != nil || len(edits) != 2 || string(edits[0].After)+string(edits[1].After) != want {
		t.Errorf("got %q, %v", edits, err)
	}
}
