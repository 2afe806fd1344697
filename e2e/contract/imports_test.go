package contract

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// features are one layer, and so cannot import each other.
var features = []string{
	"supervisor/internal/talk", "supervisor/internal/upkeep", "supervisor/internal/reshape",
	"supervisor/internal/transfer", "supervisor/internal/doctor", "supervisor/internal/report",
}

// layers is the order of the packages, lowest first. A package may import only
// from earlier layers.
var layers = [][]string{
	{"internal/duration", "internal/environ", "internal/files", "internal/names", "internal/poll", "internal/recipe", "internal/render"},
	{"tmux", "supervisor/internal/timing", "internal/advice", "internal/proc", "internal/logtail", "internal/debuglog"},
	{"internal/state", "internal/journal"},
	{"internal/api"},
	{"internal/program"},
	{"internal/program/kit", "resolver"},
	{"internal/program/copilot", "internal/program/claude", "internal/program/codex"},
	{"internal/program/registry"},
	{"configs"},
	{"supervisor/internal/policy", "supervisor/internal/terminate", "supervisor/internal/archive"},
	{"supervisor/internal/fleet", "supervisor/internal/hooks", "supervisor/internal/worktree"},
	{"supervisor/internal/diagnose", "supervisor/internal/host"},
	{"supervisor/internal/core"},
	{"supervisor/internal/gate"},
	{"supervisor/internal/launch"},
	features,
	{"supervisor"},
	{"cmd/ca/internal/view", "cmd/ca/internal/service", "cmd/ca/internal/remote"},
	{"cmd/ca/internal/machines"},
	{"cmd/ca/internal/dashboard"},
	{"cmd/ca"},
}

// importedOnlyBy limits who may import a package.
var importedOnlyBy = map[string][]string{
	// A host ends its own program, and a hook that is slow.
	"supervisor/internal/terminate": {"supervisor/internal/gate", "supervisor/internal/host", "supervisor/internal/hooks"},
	// Some settings are Copilot's alone.
	"internal/program/copilot": {"internal/program/registry", "configs"},
	"internal/program/claude":  {"internal/program/registry"},
	"internal/program/codex":   {"internal/program/registry"},
	"internal/program/kit":     {"internal/program/copilot", "internal/program/claude", "internal/program/codex"},
}

// belowPrograms are all that a program may import, since it never signals, pins or calls tmux.
var belowPrograms = []string{"internal/api", "internal/program", "internal/program/kit", "internal/environ", "internal/files", "internal/logtail", "internal/proc", "internal/recipe"}

// forEveryone are exempt from importsOnly.
var forEveryone = []string{"internal/advice", "internal/poll"}

// importsOnly limits which of ca's packages one may import.
var importsOnly = map[string][]string{
	"cmd/ca/internal/view":       {"internal/api", "internal/render"},
	"cmd/ca/internal/dashboard":  {"internal/api", "internal/render", "cmd/ca/internal/view", "cmd/ca/internal/machines"},
	"supervisor/internal/policy": {"internal/api", "internal/program", "internal/render"},
	"internal/program/kit":       belowPrograms,
	"internal/program/copilot":   belowPrograms,
	"internal/program/claude":    belowPrograms,
	"internal/program/codex":     belowPrograms,
	"cmd/ca": {
		"supervisor", "configs", "internal/api", "internal/journal", "internal/duration", "internal/environ", "internal/files", "internal/names", "internal/render",
		"cmd/ca/internal/machines", "cmd/ca/internal/remote", "cmd/ca/internal/view", "cmd/ca/internal/dashboard", "cmd/ca/internal/service",
	},
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, pkg) })
}

// product returns the imports of each package that is linked into ca.
func product(t *testing.T) map[string][]string {
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}} {{join .Imports \" \"}}{{end}}", "ca/cmd/ca").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		var own []string
		for _, path := range strings.Fields(line) {
			if rel, isOwn := strings.CutPrefix(path, "ca/"); isOwn {
				own = append(own, rel)
			}
		}
		if len(own) > 0 {
			imports[own[0]] = own[1:]
		}
	}
	return imports
}

func TestImportsRunDownward(t *testing.T) {
	t.Parallel()
	for pkg, imports := range product(t) {
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range imports {
			importers, guarded := importedOnlyBy[imported]
			allowed, limited := importsOnly[pkg]
			limited = limited && !slices.Contains(forEveryone, imported)
			if layerOf(imported) >= layerOf(pkg) || guarded && !slices.Contains(importers, pkg) || limited && !slices.Contains(allowed, imported) {
				t.Errorf("%s must not import %s", pkg, imported)
			}
		}
	}
}

// calls are patterns in the source, each with the packages that may have it.
var calls = []struct {
	what, pattern string
	only          func(pkg string) bool
}{
	{"signals a process", `\.Signal\([^)]|\.Kill\(`, oneOf("supervisor/internal/terminate", "internal/proc")},
	{"replaces or closes a pane", `\.(Respawn|KillPane)\(`, oneOf("supervisor/internal/gate", "supervisor/internal/host")},
	{"asks a host to act", `host\.Ask\(`, oneOf("supervisor/internal/gate")},
	{"parses an error's text", `strings\.\w+\(\w+(\.\w+)*\.Error\(\)`,
		// It only drops a library's prefix from a message for people.
		oneOf("configs")},
	{"uses a clock that was not passed in", `time\.(Now|Since|Until|Sleep|After|NewTimer)\(|proc\.Wait\(`, func(pkg string) bool {
		return !slices.Contains(features, pkg) && !oneOf("internal/recipe", "supervisor/internal/policy", "supervisor/internal/diagnose",
			"supervisor/internal/core", "supervisor/internal/gate", "supervisor/internal/launch")(pkg)
	}},
}

func oneOf(packages ...string) func(string) bool {
	return func(pkg string) bool { return slices.Contains(packages, pkg) }
}

func TestOnlySomePackagesDoSomeThings(t *testing.T) {
	t.Parallel()
	for pkg := range product(t) {
		paths, _ := filepath.Glob(filepath.Join(tools.Source, pkg, "*.go"))
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range calls {
				if found := regexp.MustCompile(c.pattern).Find(source); found != nil && !c.only(pkg) {
					t.Errorf("%s %s: %s", path, c.what, found)
				}
			}
		}
	}
}
