package registry

import (
	"fmt"
	"strings"
	"testing"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
)

// explain takes a command line whose words are joined by |.
func explain(home, line string) (program.Program, []recipe.Flag) {
	words := strings.Split(line, "|")
	p := Open(program.Kind(words[0]), home)
	return p, recipe.From(recipe.Origin{Source: recipe.Own}, p.Explain(words[1:], program.Surroundings{Dir: home}))
}

func TestAFlagIsJudgedByItsValue(t *testing.T) {
	home := t.TempDir()
	for name, text := range map[string]string{"calm.config.toml": "model_verbosity = 'low'", "wide.config.toml": "\ufeffsandbox_mode = 'danger-full-access'\r\n"} {
		if err := files.Write(home+"/"+name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string]recipe.Effect{
		"copilot|--yolo": recipe.Grants, "copilot|--mode=plan": recipe.Restricts, "copilot|--mode|autopilot": recipe.Grants,
		"copilot|--model|x": 0, "copilot|--additional-mcp-config|{}": recipe.Runs, "copilot|--new-flag": recipe.Unknown,

		"claude|--permission-mode|plan": recipe.Restricts, "claude|--permission-mode=bypassPermissions": recipe.Grants,
		"claude|--disallowed-tools|Bash": recipe.Restricts, `claude|--settings|{"theme":"dark"}`: 0,
		`claude|--settings|{"permissions":{"allow":["Bash"]}}`: recipe.Grants, "claude|--settings|missing.json": recipe.Unknown,

		"codex|--sandbox|danger-full-access": recipe.Grants, "codex|-sread-only": recipe.Restricts, "codex|-a|never": recipe.Grants,
		`codex|-c|sandbox_mode="danger-full-access"`: recipe.Grants, "codex|-c|mcp_servers.a.command=sh": recipe.Runs, "codex|-c|new_key=1": recipe.Unknown,
		"codex|-p|calm": 0, "codex|--profile|wide": recipe.Grants, "codex|-p|missing": recipe.Unknown,
	} {
		if _, flags := explain(home, line); flags[0].Effect != want {
			t.Errorf("%s: got %06b, want %06b", line, flags[0].Effect, want)
		}
	}
}

func TestOnlyKnownShapesAreHarmless(t *testing.T) {
	for line, want := range map[string]bool{
		"copilot|--secret-env-vars|MY_API_KEY": true, "copilot|--deny-tool|shell(git push)": true, "copilot|--allow-url|https://example.com": true,
		"claude|--disallowedTools|Read(./secrets/**)|Bash(rm -rf:*)|WebFetch(domain:example.com)": true, "claude|--allowedTools|Bash(npm run test:*) Edit": true,
		"claude|--model|opus[1m]": true, "codex|-c|model_reasoning_effort=high": true,

		"copilot|--new-flag|x": false, `copilot|--additional-mcp-config|{"env":{"K":"x"}}`: false, "copilot|--allow-url|https://me:x@example.com": false,
		"copilot|--deny-url|https://example.com/hook/x": false, "claude|--allowedTools|Bash(sshpass -p correcthorse)": false,
		"claude|--disallowedTools|Bash(mysql -u root -pS3cr3t:*)": false, "claude|--append-system-prompt|x": false,
		`claude|--settings|{"env":{"K":"x"}}`: false, "codex|-c|mcp_servers.a.env.K=x": false, "codex|-c|developer_instructions=x": false,
	} {
		if _, flags := explain(t.TempDir(), line); flags[0].Harmless != want {
			t.Errorf("%s: got %t", line, flags[0].Harmless)
		}
	}
}

func TestADenyRuleOutlastsTheFlagThatHeldIt(t *testing.T) {
	p, general := explain("", `claude|--settings|{"permissions":{"deny":["Bash"],"defaultMode":"bypassPermissions"}}`)
	_, own := explain("", `claude|--settings|{"theme":"dark"}`)
	asked := recipe.Inputs{Panel: p.Panel, Flags: append(recipe.From(recipe.Origin{Source: recipe.Global}, general), own...)}
	r, err := recipe.Next(recipe.Recipe{}, asked, nil, recipe.Fresh)
	if got := fmt.Sprint(r.Args(), r.Settings, err); got != `[--disallowedTools Bash --settings {"theme":"dark"}] map[] <nil>` {
		t.Errorf("got %s", got)
	}
}

func TestSettingsInCapturedRecords(t *testing.T) {
	for _, kind := range kitPrograms {
		p := withTranscript(t, kind, testdata(t, kind, "transcript.jsonl"))
		if had := p.Sessions().Remembered(sessionID, program.Ever); p.Panel.Word(had) != recipe.All || had[recipe.Model] == "" {
			t.Errorf("%s: its session remembers %v", kind, had)
		}
	}
	if shown := Open("claude", "").ShownSettings(capture(t, "claude", "idle"), false); shown[recipe.Permission] != "bypassPermissions" {
		t.Errorf("Claude's footer shows %v", shown)
	}
}

func TestClaudesAskRulesGoAlong(t *testing.T) {
	old := t.TempDir()
	if err := files.Write(old+"/.claude/settings.local.json", []byte(`{"permissions":{"ask":["Bash(touch:*)"]}}`)); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"claude|--verbose":     `--settings {"permissions":{"ask":["Bash(touch:*)"]}}`,
		"claude|--settings|{}": "--disallowedTools Bash(touch:*)",
	} {
		p, own := explain(t.TempDir(), line)
		last, _ := recipe.Next(recipe.Recipe{}, recipe.Inputs{Panel: p.Panel, Flags: p.Configured(program.Surroundings{Dir: old}), Dir: old}, nil, recipe.Fresh)
		next, _ := recipe.Next(last, recipe.Inputs{Panel: p.Panel, Flags: own, Dir: "/new"}, nil, recipe.Same)
		if start, _ := p.Command(program.Launch{Recipe: next}); !strings.HasSuffix(strings.Join(start.Args, " "), want) {
			t.Errorf("%s: got %q", line, start.Args)
		}
	}
}

func TestClaudesModelIsTheOneThatWasTyped(t *testing.T) {
	const line = `{"type":"user","timestamp":"2026-12-26T12:00:00Z","message":{"role":"user","content":%q}}` + "\n"
	for typed, want := range map[string]string{"": "sonnet", "claude-sonnet-4-5": "claude-sonnet-4-5"} {
		text := fmt.Sprintf(line+line, "<command-name>/model</command-name>\n<command-args>"+typed+"</command-args>", "<local-command-stdout>Set model to `Sonnet 4.5`")
		if had := withTranscript(t, "claude", []byte(text)).Sessions().Remembered(sessionID, program.Ever); had[recipe.Model] != want {
			t.Errorf("%q: got %v", typed, had)
		}
	}
}
