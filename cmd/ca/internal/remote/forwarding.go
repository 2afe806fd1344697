package remote

import (
	"context"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"ca/internal/environ"
)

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
		name, _, _ := strings.Cut(entry, "=")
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
