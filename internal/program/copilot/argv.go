package copilot

import (
	"path/filepath"
	"slices"
	"strings"
)

// command is a Copilot process's command line.
type command struct {
	// path is the executable, or the script that an interpreter runs.
	path string
	// script is true for npm's wrapper and its like.
	script bool
	args   []string
}

var interpreters = []string{"node", "nodejs", "bun", "sh", "bash", "dash", "zsh", "python", "python3"}

// parseArgv recognises a Copilot by its argv. The process name is no help:
// it is "MainThread" or "node". aliases are other file names that the user
// runs Copilot by.
func parseArgv(argv []string, aliases ...string) (command, bool) {
	if len(argv) == 0 {
		return command{}, false
	}
	c := command{path: argv[0], args: argv[1:]}
	if slices.Contains(interpreters, filepath.Base(c.path)) {
		i := slices.IndexFunc(c.args, func(arg string) bool { return !strings.HasPrefix(arg, "--") })
		// A short option is -c or -e: what follows is code, not a script.
		if i < 0 || strings.HasPrefix(c.args[i], "-") {
			return command{}, false
		}
		c = command{path: c.args[i], script: true, args: c.args[i+1:]}
	}
	switch name := filepath.Base(c.path); {
	case name == "copilot", name == "copilot-runtime", slices.Contains(aliases, name):
		return c, true
	case name == "npm-loader.js", name == "index.js", name == "app.js":
		return c, strings.Contains(c.path, "/@github/copilot/") || strings.Contains(c.path, "/copilot/pkg/")
	case strings.HasPrefix(name, "copilot"):
		return c, c.flags().has("--session-id")
	}
	return command{}, false
}

func (c command) flags() Flags { return ParseFlags(c.args) }

// interactive reports whether the command shows Copilot's terminal interface,
// as opposed to one prompt, a server, a subcommand or a helper script.
func (c command) interactive() bool {
	if filepath.Base(c.path) == "copilot-runtime" || len(c.args) > 0 && !strings.HasPrefix(c.args[0], "-") {
		return false
	}
	return !c.flags().has(batchFlags...)
}

// label names the command in a message.
func (c command) label() string {
	name := filepath.Base(c.path)
	switch {
	case c.interactive():
		return name
	case c.flags().has("-p", "--prompt"):
		return name + " -p"
	}
	return name + ", serving an SDK client"
}

// session returns the session that the command started on, if it names one
// in full. It goes stale at the first /new, /clear or /resume.
func (c command) session() string {
	id, _ := ParseID(c.flags().value("--session-id", "--resume", "-r"))
	return id
}

// resumes reports whether the command names a session, as the child of a
// /restart always does.
func (c command) resumes() bool { return c.flags().has("--session-id", "--resume", "-r") }

// startArgs returns the arguments that start Copilot on a session in dir.
// They hold no --name, which is an error on a session that exists. A prompt,
// if given, is submitted once Copilot is ready.
func startArgs(session, dir string, extra []string, prompt string) []string {
	flags := ParseFlags(extra).portable()
	// The process log says which session is on screen only from info up.
	level := flags.value("--log-level")
	if level != "debug" && level != "all" {
		level = "info"
	}
	args := append([]string{"--session-id=" + session, "-C", dir, "--log-level=" + level}, flags.without("--log-level").Args()...)
	if prompt != "" {
		args = append(args, "-i", prompt)
	}
	return args
}
