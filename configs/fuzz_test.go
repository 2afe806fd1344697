package configs

import (
	"os"
	"reflect"
	"testing"

	"ca/internal/files"
)

func FuzzFiles(f *testing.F) {
	example, err := os.ReadFile("example.toml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(example), "WORKSPACE_BASE=\"${HOME}/a b\" # old\r\nexport COPILOT_BIN=x\n")
	f.Add("\ufeffsleep_after = '4h'\r\n[agents.web] # web\nprogram = 'claude'\nenv.web = 'web'\n[machines.box]\nssh_args = ['-p', '2']\n", "")
	f.Add("agents = {web={remote=true,args=['--model=x']},b={env={}}}\n[programs.codex]\nargs = []\n", "A=$(b)")
	f.Fuzz(func(t *testing.T, text, legacyText string) {
		c, err := load(t, text, legacyText)
		if err != nil {
			return
		}
		// An edit may be refused, but never changes what a setting means.
		for _, change := range []func(from, to string) (*Edit, error){c.RenameTable, c.CopyTable} {
			edit, err := change("web", "fresh-name")
			if edit == nil || err != nil {
				continue
			}
			before, _ := parseFile(files.Text(edit.Before))
			after, err := parseFile(files.Text(edit.After))
			if before.has("fresh-name") {
				continue
			}
			if err != nil || !reflect.DeepEqual(after.Agents["fresh-name"].SleepAfter, before.Agents["web"].SleepAfter) {
				t.Fatalf("%q became %q: %v", edit.Before, edit.After, err)
			}
			if before.Agents, after.Agents = nil, nil; !reflect.DeepEqual(before, after) {
				t.Fatalf("%q became %q, which changes more than the agents", edit.Before, edit.After)
			}
		}
	})
}
