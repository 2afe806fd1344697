package remote

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/render"
)

// The hidden flags with which ssh runs the far ca. An older ca refuses a flag that it does not
// know, where it would take a word for an agent to launch.
const (
	ServeFlag  = "--serve-ssh"
	AttachFlag = "--attach-ssh"
)

// route is the way to one machine.
type route struct {
	configs.Machine
	env environ.List
	// dir holds the socket of the shared connection. ssh runs there and names the socket
	// relatively, since a socket's path may have only about 100 bytes.
	dir string
}

// key changes with the settings that lead to the machine.
func (r route) key() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", r.Name, r.SSH, r.Args))
	return hex.EncodeToString(sum[:8])
}

func (r route) socket() string { return filepath.Join(r.dir, r.key()) }

// command puts the user's options first, since for ssh the first value of each stands.
func (r route) command(options []string, farCommand string) (*exec.Cmd, error) {
	bin, found := files.Executable("ssh", r.env.Get("PATH"))
	if !found {
		return nil, errors.New("ssh is missing on this machine; install OpenSSH's client")
	}
	noVariables, env := r.withoutVariables(bin)
	options = slices.Concat(r.Args, options, noVariables)
	for _, option := range append([]string{
		"BatchMode=yes", "ControlMaster=auto", "ControlPath=./" + r.key(), "ControlPersist=10m",
		// A login by hand has the user's port forwardings and command.
		"ClearAllForwardings=yes", "RemoteCommand=none", "PermitLocalCommand=no",
		// These end an ssh that ca has stopped waiting for.
		"ConnectTimeout=15", "ServerAliveInterval=10", "ServerAliveCountMax=3",
	}, noForwarding...) {
		options = append(options, "-o", option)
	}
	cmd := exec.Command(bin, append(options, "--", r.SSH, farCommand)...)
	cmd.Dir, cmd.Env = r.dir, env
	return cmd, os.MkdirAll(r.dir, 0o700)
}

// background returns an ssh that cannot prompt, and neither can that of a jump host.
func (r route) background(shared bool) (*exec.Cmd, error) {
	options := []string{"-T"}
	if !shared {
		options = append(options, "-S", "none")
	}
	cmd, err := r.command(options, bootstrap(r.CA, ServeFlag))
	if err == nil {
		cmd.Env = environ.List(cmd.Env).With("SSH_ASKPASS_REQUIRE=never")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
	return cmd, err
}

// findCA leaves in $p the first ca on PATH, in the usual places, or on the login shell's PATH.
const findCA = `for p in "$(command -v ca)" "$HOME/.local/bin/ca" "$HOME/go/bin/ca" "$HOME/bin/ca" ` +
	`/opt/homebrew/bin/ca /usr/local/bin/ca; do [ -f "$p" ] && [ -x "$p" ] && break; done || ` +
	`p=$("$SHELL" -i -l -c "command -v ca" </dev/null 2>/dev/null | grep "^/.*/ca" | tail -n 1)`

// bootstrap returns the command for the far login shell. It reads alike in sh, zsh, fish and
// csh, and holds none of the user's text but as digits. args must need no quoting.
func bootstrap(ca string, args ...string) string {
	find := findCA
	if ca != "" {
		below, isInHome := strings.CutPrefix(ca, "~/")
		var octal strings.Builder
		for _, b := range []byte(below) {
			fmt.Fprintf(&octal, `\%03o`, b)
		}
		find = `p=$(printf "` + octal.String() + `")`
		if isInHome || !filepath.IsAbs(ca) {
			find += `; p=$HOME/$p`
		}
	}
	const run = `[ -f "$p" ] && [ -x "$p" ] || exit 127; exec "$p" "$@"`
	return `exec sh -c '` + find + "; " + run + `' sh ` + strings.Join(args, " ")
}

// byHand is the command with which the user would log in.
func (r route) byHand() string {
	return render.Shell(slices.Concat([]string{"ssh"}, r.Args, []string{r.SSH})...)
}

// explain says why an ssh ended before the far ca had greeted, from its exit code and what it printed.
func (r route) explain(code int, printed string) *Unreachable {
	const sshFailed, notFound, usage, keyChanged = 255, 127, 2, "HOST IDENTIFICATION HAS CHANGED"
	printed = strings.TrimSpace(printed)
	lastLine := render.Clip(strings.TrimSpace(printed[strings.LastIndexByte(printed, '\n')+1:]), 200)
	has := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(printed, text) })
	}
	refusal := func(format string, args ...any) *Unreachable {
		trouble := r.trouble(format, args...)
		trouble.NeedsUser, trouble.NeedsLogin = true, code == sshFailed && !has(keyChanged)
		return trouble
	}
	switch {
	case code == sshFailed && has(keyChanged):
		return refusal("its host key has changed; find out why, and see what `%s` says", r.byHand())
	case code == sshFailed && has("Host key verification failed"):
		return refusal("its host key is unknown; check and accept it with `%s`", r.byHand())
	case code == sshFailed && has("Permission denied", "Too many authentication failures"):
		return refusal("it refused the login (%s); load a key with ssh-add, or log in with %s on a terminal",
			lastLine, advice.CA("machines"))
	case code == sshFailed:
		return r.trouble("ssh failed (%s); try `%s`", lastLine, r.byHand())
	case code == notFound && r.CA != "":
		return refusal("it has no ca at %s; install it there, or correct ca in [machines.%s]", r.CA, r.Name)
	case code == notFound:
		return refusal("ca was not found there; install it, or give its path as ca in [machines.%s]", r.Name)
	case code == usage && has(ServeFlag):
		return refusal("its ca is too old to be reached over ssh; upgrade it there")
	}
	return refusal("its login ended with code %d before ca had answered (%s); see that `%s ca version` works",
		code, lastLine, r.byHand())
}

// The user's ssh config is for logins by hand, which end when they leave. An agent on the far
// machine stays, so it gets nothing of this one's unless the machine's ssh_args ask for that.

// noForwarding come after the user's ssh_args, and so lose to those, but beat the ssh config.
var noForwarding = []string{"ForwardAgent=no", "ForwardX11=no", "GSSAPIDelegateCredentials=no"}

var sendEnvOption = regexp.MustCompile(`(?i)^(?:-\w*o)?\s*sendenv[=\s]+(.*)`)

// withoutVariables returns the options and the environment with which ssh sends no variable that
// only its config names. No option takes back a SendEnv, so ssh is run without those variables.
func (r route) withoutVariables(bin string) (options []string, env environ.List) {
	var asked, unasked []string
	for _, arg := range r.Args {
		if m := sendEnvOption.FindStringSubmatch(arg); m != nil {
			asked = append(asked, strings.Fields(m[1])...)
		}
	}
	for line := range strings.Lines(r.resolvedConfig(bin)) {
		switch option, value, _ := strings.Cut(strings.TrimSpace(line), " "); option {
		case "sendenv":
			unasked = append(unasked, value)
		case "setenv":
			// Only the first SetEnv counts, and it cannot be empty.
			options = []string{"-o", "SetEnv=CA_SSH=1"}
		}
	}
	return options, slices.DeleteFunc(slices.Clone(r.env), func(entry string) bool {
		name := environ.Name(entry)
		matches := func(pattern string) bool { isMatch, _ := path.Match(pattern, name); return isMatch }
		isWanted := slices.ContainsFunc(asked, matches) || slices.Contains(neededBySSH, name)
		return slices.ContainsFunc(unasked, matches) && !isWanted
	})
}

// neededBySSH stay even if a pattern as wide as * names them.
var neededBySSH = []string{"HOME", "PATH", "TERM", "SSH_AUTH_SOCK"}

// resolvedConfig returns what ssh makes of its config for the machine, without connecting. If
// that fails, so will the connection, which says why.
func (r route) resolvedConfig(bin string) string {
	ctx, cancel := context.WithTimeout(context.Background(), r.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, slices.Concat(r.Args, []string{"-G", "--", r.SSH})...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = r.env, "/", time.Second
	out, _ := cmd.Output()
	return string(out)
}
