package chaos

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

// A checker that passes proves little until it has been seen to fail. Each fault here is a way
// in which ca can break a promise, and is put into a build of it by editing one file.

type fault struct {
	name, file string
	// edits are pairs of the right text and the wrong one.
	edits []string
	// complaint is what the checker must say.
	complaint string
}

const verdictFile = "supervisor/internal/policy/verdict.go"

var faults = []fault{
	{"a draft is no loss", verdictFile, []string{"slices.Concat(work, f.drafts(), f.offScreen", "slices.Concat(work, f.offScreen"}, "lost " + string(draft)},
	{"a subagent is no work", verdictFile, []string{
		"work := f.work(now)", "work := slices.DeleteFunc(f.work(now), func(b api.Blocker) bool { return b.Kind == api.Subagent })",
	}, "lost " + string(subagent)},
	{"a hidden box is empty", verdictFile, []string{"case !f.Screen.Recognised() && !neverDrew:", "case false && !neverDrew:"}, "lost " + string(editor)},
	{"the gate looks only once", "supervisor/internal/gate/gate.go", []string{"if err == nil && !p.Force {", "if false {"}, string(noWorkLost)},
	{"a start forgets the folder", "supervisor/internal/launch/choose.go", []string{"a.Relocated(recorded)", "a.Relocated(recorded[:0])"}, string(sameFolder)},
	{"allow-all outlives its end", "internal/recipe/settings.go", []string{"(*last)[dial] != value", `(*last)[dial] != value && value != "manual"`}, string(samePermissions)},
	{"an answer goes to any request", "supervisor/internal/talk/dialog.go", []string{
		"requestFor(a, r.request.ID)", `requestFor(a, "")`, "!asks || now.ID != r.request.ID", "!asks",
	}, string(onlyIfApproved)},
	{"the pin never moves", "supervisor/internal/policy/pin.go", []string{"	return Move\n}", "	return Stay\n}"}, string(sameConversation)},
	{"a send trusts its look", "supervisor/internal/talk/typist.go", []string{"keys.At(t.live.CursorX, t.live.CursorY)", "keys"}, string(draft) + " was submitted"},
	{"a crash is answered with two starts", "supervisor/internal/host/run.go", []string{
		"	debug.FreeOSMemory()", `if cause == crash {
			start, _ := r.home.Command(program.Launch{Session: r.Session, Dir: r.Cwd, Recipe: r.Recipe, Env: r.env})
			os.StartProcess(r.Bin, append([]string{r.Bin}, start.Args...), &os.ProcAttr{Dir: r.Cwd, Env: start.Env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
		}`,
	}, string(oneProcess)},
	{"a send that started its agent tries again", "supervisor/internal/talk/deliver.go", []string{
		"	d.sayIfMixed()", "if d.of.starts > 0 { d.of.starts = 0; return errNotNow }",
	}, string(sentOnce)},
	{"all in its tmux session is the agent's", "supervisor/internal/fleet/agent.go", []string{"!s.OnTerminal && !s.Bystander", "true"}, string(bystander)},
}

// source returns the faulty file. It fails if the code has moved on, so that no fault lapses unseen.
func (f fault) source(t *testing.T) string {
	data, err := os.ReadFile(filepath.Join(tools.Source, f.file))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(f.edits); i += 2 {
		if count := strings.Count(string(data), f.edits[i]); count != 1 {
			t.Fatalf("%s has %q %d times; bring the fault up to date", f.file, f.edits[i], count)
		}
	}
	return strings.NewReplacer(f.edits...).Replace(string(data))
}

// build compiles a package with the fault in place, and returns the path of the result.
func (f fault) build(t *testing.T, pkg string) string {
	dir := t.TempDir()
	overlay, _ := json.Marshal(struct{ Replace map[string]string }{map[string]string{filepath.Join(tools.Source, f.file): dir + "/faulty.go"}})
	for path, text := range map[string]string{dir + "/faulty.go": f.source(t), dir + "/overlay.json": string(overlay)} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	build := exec.Command("go", "build", "-overlay", dir+"/overlay.json", "-o", dir+"/ca", "./"+pkg)
	build.Dir, build.Env = tools.Source, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("bring the fault up to date: %v\n%s", err, out)
	}
	return dir + "/ca"
}

func TestCheckerCatchesFaults(t *testing.T) {
	const seeds, stepsEach = 6, 500
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			if !*withFaults {
				// An ordinary run only sees that the fault still fits the code.
				f.build(t, filepath.Dir(f.file))
				return
			}
			t.Parallel()
			faulty := tools
			faulty.CA = f.build(t, "cmd/ca")
			for n := *seed; n < *seed+seeds; n++ {
				var w *world
				complaints := testbed.Record(func(t testbed.T) {
					w = newWorld(testbed.New(t, faulty, tools.StandIn), n)
					w.run(stepsEach)
				})
				for _, complaint := range complaints {
					if line, _, _ := strings.Cut(complaint, "\n"); strings.Contains(line, "BROKEN") && strings.Contains(line, f.complaint) {
						t.Logf("caught at step %d of seed %d: %s", w.ledger.step, n, line)
						return
					}
				}
				t.Logf("seed %d ended with %.200q", n, complaints)
			}
			t.Errorf("the checker never said %q", f.complaint)
		})
	}
}
