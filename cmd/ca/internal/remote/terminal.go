package remote

import (
	"encoding/hex"
	"encoding/json"
	"os/exec"
	"path"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/render"
)

// The commands that are run on the user's terminal.

// Attach returns the ssh that shows an agent. The far ca gets the outcome of its launch in hex,
// and reads it with Attachment.
func (c *Client) Attach(up api.Outcome) (*exec.Cmd, error) {
	data, err := json.Marshal(outcomeFields{Name: up.Name, Result: up.Result})
	if err != nil {
		return nil, err
	}
	return c.route.command([]string{"-t"}, bootstrap(c.route.CA, AttachFlag, hex.EncodeToString(data)))
}

// Attachment reads the argument of AttachFlag.
func Attachment(arg string) (up api.Outcome, _ error) {
	data, err := hex.DecodeString(arg)
	if err == nil {
		err = json.Unmarshal(data, &up)
	}
	return up, err
}

// Login returns an ssh that may ask for a password or about a host key. It leaves the shared
// connection behind, so that later commands need not.
func (c *Client) Login() (*exec.Cmd, error) {
	return c.route.command([]string{"-T", "-o", "BatchMode=no"}, "exit")
}

// Rsync returns a shell command that copies the contents of a folder from one machine to
// another, either of which is nil for this one.
func Rsync(source *Client, from string, target *Client, to string) string {
	// Versions of rsync quote a far path in different ways, so the far shell changes to it.
	far := func(c *Client, prepare string) string {
		words := []string{"rsync", "-a", "--rsync-path", prepare + " && rsync"}
		if len(c.route.Args) > 0 {
			words = slices.Insert(words, 2, "-e", render.Shell(append([]string{"ssh"}, c.route.Args...)...))
		}
		return render.Shell(words...)
	}
	here := func(dir string) string { return render.Shell(strings.TrimSuffix(path.Clean(dir), "/") + "/") }
	pull := func(into string) string {
		return far(source, render.Shell("cd", from)) + " " + render.Shell(source.route.SSH+":./") + " " + into
	}
	push := func(outOf string) string {
		prepare := render.Shell("mkdir", "-p", to) + " && " + render.Shell("cd", to)
		return far(target, prepare) + " " + outOf + " " + render.Shell(target.route.SSH+":./")
	}
	switch {
	case source == nil:
		return push(here(from))
	case target == nil:
		return render.Shell("mkdir", "-p", to) + " && " + pull(here(to))
	}
	return `via=$(mktemp -d) && ` + pull(`"$via/"`) + " && " + push(`"$via/"`) + ` && rm -rf "$via"`
}
