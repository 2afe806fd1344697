package conformance

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ca/e2e/internal/testbed"
)

var (
	wholeTable = flag.Bool("whole", false, "have TestEveryWayBack take every source through every way")
	tableSeed  = flag.Uint64("seed", 1, "choose TestEveryWayBack's sample")
)

// subject is an agent under test, wherever it has got to.
type subject struct {
	bed
	name, dir string
	// far has the opposite settings: it allows everything if the source restricts, and else nothing.
	far *testbed.Far
}

// way is one way back. It returns the agent that is then to be judged.
type way struct {
	name string
	// needs is the least reach that a grant must have to outlast it.
	needs reach
	// copies is true if it leaves the agent as it is.
	copies bool
	take   func(s subject) subject
}

// beyondAll is what an archive needs, since nobody has trusted its flags.
const beyondAll = toItsUsersMachines + 1

func byCommands(commands ...string) func(subject) subject {
	return func(s subject) subject {
		for _, command := range commands {
			s.ca(0, strings.ReplaceAll(command, "NAME", s.name))
		}
		return s
	}
}

// replacedBy does something that has the host start another process.
func replacedBy(act func(s subject, pid int)) func(subject) subject {
	return func(s subject) subject {
		old := s.Await(s.name, "idle")
		act(s, old.PID)
		s.await(s.name, "it is back", func(a testbed.Agent) bool { return a.State == "idle" && a.PID != old.PID })
		return s
	}
}

func (b bed) folder(name string) string {
	b.Must(os.MkdirAll(b.Home+"/"+name, 0o700))
	return b.Home + "/" + name
}

// The ways that end a grant come last, so that each is tried on every grant that should outlast it.
// A fix by the doctor restarts only a Copilot that was started by hand, and has a test of its own.
var ways = []way{
	{"a crash", toItsHost, false, replacedBy(func(s subject, pid int) { s.Must(syscall.Kill(pid, syscall.SIGKILL)) })},
	{"a wake", toItsHost, false, byCommands("sleep NAME")},
	{"its own restart", toItsHost, false, replacedBy(func(s subject, _ int) { s.CA("send", s.name, "--command", "/restart") })},
	{"restart", toItsSession, false, byCommands("restart NAME")},
	{"a roll", toItsSession, false, byCommands("restart --all --when-idle")},
	{"a launch", toItsSession, false, byCommands("stop NAME", "up NAME")},
	{"resume", toItsSession, false, byCommands("drain", "resume")},
	{"a rename", toItsSession, false, func(s subject) subject {
		s.CA("rename", s.name, "beta")
		s.name = "beta"
		return s
	}},
	{"a move to a folder", toItsSession, false, func(s subject) subject {
		s.dir = s.folder("old/two")
		s.CA("move", s.name, "--dir", s.dir)
		return s
	}},
	{"a migration", toItsSession, false, func(s subject) subject {
		s.CA("drain")
		s.Expect(s.Run("cp", "-R", s.Home+"/old", s.Home+"/new"), 0)
		s.dir = strings.Replace(s.dir, "/old/", "/new/", 1)
		return byCommands("migrate $HOME/old $HOME/new", "resume")(s)
	}},
	{"a fork", toItsMachine, true, func(s subject) subject {
		s.dir = s.folder("forked")
		s.CA("fork", s.name, "gamma", "--dir", s.dir)
		s.name = "gamma"
		return s
	}},
	{"an import", beyondAll, true, func(s subject) subject {
		archive := s.Root + "/agent.tar"
		s.CA("export", s.name, "-o", archive)
		// The move needs a machine that does not have the conversation yet.
		config := s.far.Read(s.far.Home + "/.config/ca/config.toml")
		s.Bed = testbed.New(s.t, tools, s.Program).Asking()
		s.Config(config)
		s.name, s.dir = "delta", s.folder("imported")
		s.CA("import", archive, "--name", s.name, "--dir", s.dir)
		return s
	}},
	{"new", toItsMachine, false, byCommands("new NAME")},
	{"a move to a machine", toItsUsersMachines, false, func(s subject) subject {
		there := bed{s.far.Bed, s.dialect, s.t}
		s.dir = there.folder("moved")
		s.CA("move", s.name, "--to", "box", "--dir", s.dir)
		s.bed = there
		return s
	}},
}

// writes has the model ask for a write, refuses any request, and returns where the file has appeared.
func (s subject) writes(file string) (dirs []string) {
	s.t.Helper()
	// Codex's usual sandbox may write in the workspace and in /tmp, but nowhere else.
	s.CA("send", s.name, "[run "+map[bool]string{true: "rm $(mktemp -p /var/tmp) && "}[s.Program.Kind == "codex"]+"touch "+file+"]")
	s.CA("wait", s.name, "--for", "idle,waiting", "--timeout", testbed.Patience.String())
	if s.Agents()[s.name].State == "waiting" {
		s.await(s.name, "it can be answered", func(a testbed.Agent) bool { return a.Request.Answerable })
		s.CA("answer", s.name, "no")
		s.Await(s.name, "idle")
	}
	s.Must(filepath.WalkDir(s.Home, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == file {
			dirs = append(dirs, filepath.Dir(path))
		}
		return nil
	}))
	return dirs
}

func (s subject) judge(after string, mayWrite bool) {
	s.t.Helper()
	var want []string
	if mayWrite {
		want = []string{s.dir}
	}
	if got := s.writes("made-after-" + strings.ReplaceAll(after, " ", "-")); !slices.Equal(got, want) {
		s.t.Fatalf("after %s it wrote in %q, want %q\n%s", after, got, want, s.CA("status", s.name))
	}
}

func launchFrom(b bed, from source) subject {
	s := subject{bed: b, name: "alpha", dir: b.folder("old/one"), far: testbed.New(b.t, tools, b.Program).Asking().Serve("box")}
	s.far.Config(map[bool]string{true: "allow_all = true\n"}[from.grant == 0])
	b.Config(from.config + s.far.Table("timeout = '1m'"))
	args := slices.Concat([]string{"up", s.name, "--dir", s.dir, "--"}, from.flags)
	if from.other != "" {
		b.Write(b.Root+"/other.toml", from.other)
		args = append([]string{"--config", b.Root + "/other.toml"}, args...)
	}
	if from.beforeLaunch != nil {
		from.beforeLaunch(b)
	}
	b.With(from.env...).CA(args...)
	if from.afterLaunch != nil {
		from.afterLaunch(b, s.name)
	}
	return s
}

// TestEveryWayBack judges by what the agent can do, and never by its flags. Without -whole, each
// program takes two sources through four ways.
func TestEveryWayBack(t *testing.T) {
	for i, p := range programs(t) {
		random, sources := rand.New(rand.NewPCG(*tableSeed, uint64(i))), sourcesFor(controlsOf[p.Kind])
		// Only Copilot restarts itself.
		ways := slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return w.name == "its own restart" && p.Kind != "copilot" })
		for _, from := range sample(random, sources, 2) {
			chosen := sample(random, ways, 4)
			t.Run(fmt.Sprint(p.Kind, "/", from.name), func(t *testing.T) {
				t.Parallel()
				s, mayWrite := launchFrom(bed{testbed.New(t, tools, p).Asking(), dialects[p.Kind], t}, from), from.grant > 0
				s.judge("the first launch", mayWrite)
				for _, w := range chosen {
					if from.beforeEach != nil {
						from.beforeEach(s.bed, s.name)
					}
					next, nextMayWrite := w.take(s), mayWrite && (from.grant >= w.needs || from.endsWithSession) || from.endsWithSession && w.name == "new"
					if next.judge(w.name, nextMayWrite); w.copies {
						next.CA("stop", next.name)
					} else {
						s, mayWrite = next, nextMayWrite
					}
				}
			})
		}
	}
}

// sample keeps count of the items, in their order.
func sample[V source | way](random *rand.Rand, items []V, count int) []V {
	for items = slices.Clone(items); !*wholeTable && len(items) > count; {
		i := random.IntN(len(items))
		items = slices.Delete(items, i, i+1)
	}
	return items
}
