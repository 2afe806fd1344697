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
		// An edit may be refused. Otherwise the file means what it did, but for the new table.
		for isCopy, change := range map[bool]func(from, to string) (*Edit, error){false: c.RenameTable, true: c.CopyTable} {
			edit, err := change("web", "fresh-name")
			if edit == nil || err != nil {
				continue
			}
			want, _ := parseFile(files.Text(edit.Before))
			table := want.Agents["web"]
			if isCopy {
				table.Dir = nil
			} else {
				delete(want.Agents, "web")
			}
			want.Agents["fresh-name"] = table
			if got, err := parseFile(files.Text(edit.After)); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q became %q: %v", edit.Before, edit.After, err)
			}
		}
	})
}
