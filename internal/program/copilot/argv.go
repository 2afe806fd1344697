package copilot

import (
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/program"
	"ca/internal/program/kit"
)

// command is a Copilot process's command line.
type command kit.Command

// parseArgv recognises a Copilot by its argv. The process name is no help:
// it is "MainThread" or "node". aliases are other file names that the user
// runs Copilot by.
func parseArgv(argv []string, aliases ...string) (command, bool) {
	found, ok := kit.CommandOf(argv)
	c := command(found)
	if !ok {
		return c, false
	}
	switch name := filepath.Base(c.Path); {
	case name == "copilot", name == "copilot-runtime", slices.Contains(aliases, name):
		return c, true
	case name == "npm-loader.js", name == "index.js", name == "app.js":
		return c, strings.Contains(c.Path, "/@github/copilot/") || strings.Contains(c.Path, "/copilot/pkg/")
	case strings.HasPrefix(name, "copilot"):
		return c, c.flags().Has("--session-id")
	}
	return command{}, false
}

func (c command) flags() kit.Flags { return syntax.Parse(c.Args) }

// interactive reports whether the command shows Copilot's terminal interface,
// as opposed to one prompt, a server, a subcommand or a helper script.
func (c command) interactive() bool {
	if filepath.Base(c.Path) == "copilot-runtime" || len(c.Args) > 0 && !strings.HasPrefix(c.Args[0], "-") {
		return false
	}
	return !c.flags().Has(batchFlags...)
}

// label names the command in a message.
func (c command) label() string {
	name := filepath.Base(c.Path)
	switch {
	case c.interactive():
		return name
	case c.flags().Has("-p", "--prompt"):
		return name + " -p"
	}
	return name + ", serving an SDK client"
}

// session returns the session that the command started on, if it names one
// in full. It goes stale at the first /new, /clear or /resume.
func (c command) session() string {
	id, _ := program.ParseID(c.flags().Value("--session-id", "--resume", "-r"))
	return id
}

// resumes reports whether the command names a session, as the child of a
// /restart always does.
func (c command) resumes() bool { return c.flags().Has("--session-id", "--resume", "-r") }

// startArgs returns the arguments that start Copilot on a session in dir.
// They hold no --name, which is an error on a session that exists. A prompt,
// if given, is submitted once Copilot is ready.
func startArgs(session, dir string, extra []string, prompt string) []string {
	flags := portable(syntax.Parse(extra))
	// The process log says which session is on screen only from info up.
	level := flags.Value("--log-level")
	if level != "debug" && level != "all" {
		level = "info"
	}
	args := append([]string{"--session-id=" + session, "-C", dir, "--log-level=" + level}, flags.Without("--log-level").Args()...)
	if prompt != "" {
		args = append(args, "-i", prompt)
	}
	return args
}
