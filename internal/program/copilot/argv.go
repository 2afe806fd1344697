package copilot

import (
	"path/filepath"
	"slices"
	"strings"
)

// Command is a Copilot process's command line.
type Command struct {
	// Program is the executable, or the script that an interpreter runs.
	Program string
	// Script is true for npm's wrapper and its like.
	Script bool
	Args   []string
}

var interpreters = []string{"node", "nodejs", "bun", "sh", "bash", "dash", "zsh", "python", "python3"}

// ParseArgv recognises a Copilot by its argv. The process name is no help:
// it is "MainThread" or "node". aliases are other file names that the user
// runs Copilot by.
func ParseArgv(argv []string, aliases ...string) (Command, bool) {
	if len(argv) == 0 {
		return Command{}, false
	}
	c := Command{Program: argv[0], Args: argv[1:]}
	if slices.Contains(interpreters, filepath.Base(c.Program)) {
		i := slices.IndexFunc(c.Args, func(arg string) bool { return !strings.HasPrefix(arg, "--") })
		// A short option is -c or -e: what follows is code, not a script.
		if i < 0 || strings.HasPrefix(c.Args[i], "-") {
			return Command{}, false
		}
		c = Command{Program: c.Args[i], Script: true, Args: c.Args[i+1:]}
	}
	switch name := filepath.Base(c.Program); {
	case name == "copilot", name == "copilot-runtime", slices.Contains(aliases, name):
		return c, true
	case name == "npm-loader.js", name == "index.js", name == "app.js":
		return c, strings.Contains(c.Program, "/@github/copilot/") || strings.Contains(c.Program, "/copilot/pkg/")
	case strings.HasPrefix(name, "copilot"):
		return c, c.Flags().Has("--session-id")
	}
	return Command{}, false
}

// Flags returns the command's options.
func (c Command) Flags() Flags { return ParseFlags(c.Args) }

// Interactive reports whether the command shows Copilot's terminal interface,
// as opposed to one prompt, a server, a subcommand or a helper script.
func (c Command) Interactive() bool {
	if filepath.Base(c.Program) == "copilot-runtime" || len(c.Args) > 0 && !strings.HasPrefix(c.Args[0], "-") {
		return false
	}
	return !c.Flags().Has(batchFlags...)
}

// Session returns the session that the command started on, if it names one
// in full. It goes stale at the first /new, /clear or /resume.
func (c Command) Session() string {
	id, _ := ParseID(c.Flags().Value("--session-id", "--resume", "-r"))
	return id
}

// Resumes reports whether the command names a session, as the child of a
// /restart always does.
func (c Command) Resumes() bool { return c.Flags().Has("--session-id", "--resume", "-r") }

// StartArgs returns the arguments that start Copilot on a session in dir.
// They hold no --name, which is an error on a session that exists. A prompt,
// if given, is submitted once Copilot is ready.
func StartArgs(session, dir string, extra []string, prompt string) []string {
	flags := ParseFlags(extra).Portable()
	// The process log says which session is on screen only from info up.
	level := flags.Value("--log-level")
	if level != "debug" && level != "all" {
		level = "info"
	}
	args := append([]string{"--session-id=" + session, "-C", dir, "--log-level=" + level}, flags.without("--log-level").Args()...)
	if prompt != "" {
		args = append(args, "-i", prompt)
	}
	return args
}
