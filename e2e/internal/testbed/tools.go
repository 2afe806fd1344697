package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// Program is an executable to test against.
type Program struct {
	// Kind is "copilot", "claude" or "codex".
	Kind string
	// Name is "stand-in", or a real one's version.
	Name, Bin string
	Real      bool
	// cache is where a real one unpacks itself. In a shared one it would find
	// a newer version, and run that.
	cache string
}

// Unpacked returns the variables that lead a real Copilot to its own unpacked copy.
func (c Program) Unpacked() []string { return UnpackIn(c.cache) }

// UnpackIn returns the variables that make every bed's Copilot share one unpacked
// copy of itself. On a Mac it heeds only the second.
func UnpackIn(dir string) []string {
	return []string{"XDG_CACHE_HOME=" + dir, "COPILOT_PKG_CACHE_HOME=" + dir + "/copilot"}
}

// Tools are the programs that beds share.
type Tools struct {
	// CA has the race detector if this program does, and Plain never has.
	CA, Plain string
	// Releases are the earlier builds of ca whose commits CA_TEST_RELEASES names, oldest first.
	Releases []string
	StandIn  Program
	// Real is empty unless CA_TEST_COPILOTS names versions.
	Real []Program
	// Others are the real Claude Code and Codex, if CA_TEST_PROGRAMS names them, as claude-2.1.358.
	Others []Program
	// Thorough is set by CA_TEST_THOROUGH, and has every test that can take the real Copilots do so.
	Thorough bool
	// Coverage, from CA_TEST_COVERAGE, is a folder in which every run of ca is to leave its counters.
	Coverage string
	// Source is the module's folder. SDK has the Copilot SDK in its node_modules.
	Source, SDK string
}

// Newest returns the real Copilots but 1.0.63, which lacks /fork, /worktree and more.
func (t Tools) Newest() []Program {
	return slices.DeleteFunc(slices.Clone(t.Real), func(c Program) bool { return c.Name == "1.0.63" })
}

// WithTools builds the tools, and returns run's exit code.
func WithTools(run func(Tools) int) int {
	var tools Tools
	dir, err := os.MkdirTemp("", "ca-tools-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		tools, err = build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return run(tools)
}

// build compiles ca and the stand-in into dir. ca gets the race detector if
// this program has it.
func build(dir string) (Tools, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return Tools{}, fmt.Errorf("cannot find the module: %w", err)
	}
	source := filepath.Dir(strings.TrimSpace(string(module)))
	cache := source + "/.cache"
	tools := Tools{CA: dir + "/ca", Plain: dir + "/plain/ca", StandIn: Program{Kind: "copilot", Name: "stand-in", Bin: dir + "/copilot"}, Source: source, SDK: cache + "/sdk"}
	tools.Thorough, tools.Coverage = os.Getenv("CA_TEST_THOROUGH") != "", os.Getenv("CA_TEST_COVERAGE")
	for _, commit := range strings.Fields(os.Getenv("CA_TEST_RELEASES")) {
		tools.Releases = append(tools.Releases, cache+"/ca-"+commit+"/ca")
	}
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	for _, target := range []struct {
		pkg, out string
		race     bool
	}{{"./cmd/ca", tools.CA, race}, {"./cmd/ca", tools.Plain, false}, {"./e2e/cmd/copilot", tools.StandIn.Bin, false}} {
		if target.out == tools.Plain && !race {
			tools.Plain = tools.CA
			continue
		}
		cover := tools.Coverage != "" && target.pkg == "./cmd/ca"
		cmd := exec.Command("go", "build", fmt.Sprint("-race=", target.race), fmt.Sprint("-cover=", cover), "-o", target.out, target.pkg)
		if cmd.Dir = source; !target.race {
			cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			return tools, fmt.Errorf("cannot build %s: %w\n%s", target.pkg, err, out)
		}
	}
	folders := strings.Fields(os.Getenv("CA_TEST_PROGRAMS"))
	for _, version := range strings.Fields(os.Getenv("CA_TEST_COPILOTS")) {
		folders = append(folders, "copilot-"+version)
	}
	for _, folder := range folders {
		kind, version, _ := strings.Cut(folder, "-")
		dir := cache + "/" + folder
		p := Program{kind, version, dir + "/node_modules/.bin/" + kind, true, dir + "/unpacked"}
		if _, err := os.Stat(p.Bin); err != nil {
			return tools, fmt.Errorf("the real %s is missing, and scripts/test installs it: %w", folder, err)
		}
		if kind == "copilot" {
			tools.Real = append(tools.Real, p)
		} else {
			tools.Others = append(tools.Others, p)
		}
	}
	return tools, nil
}
