package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"ca/internal/environ"
)

// EnvMode is the hidden argument that makes ca call PrintEnv.
const EnvMode = "__env"

// envMark sets the environment apart from whatever an rc file prints.
const envMark = "\x00ca-environment\x00"

// PrintEnv writes this process's environment for LoginEnv.
func PrintEnv() error {
	_, err := os.Stdout.WriteString(envMark + strings.Join(os.Environ(), "\x00") + envMark)
	return err
}

// LoginEnv returns the environment of the user's login shell, which has the
// tokens and PATH that a service lacks. self is ca's executable. With an error
// it returns env as it is.
func LoginEnv(ctx context.Context, self string, env environ.List) (environ.List, error) {
	shell := cmp.Or(env.Get("SHELL"), "/bin/sh")
	// People set PATH in .zshrc, which only an interactive shell reads. But one
	// that ends in `exec tmux` never gets to the command.
	for _, flags := range [][]string{{"-i", "-l", "-c"}, {"-l", "-c"}, {"-c"}} {
		limited, cancel := context.WithTimeout(ctx, 20*time.Second)
		cmd := exec.CommandContext(limited, shell, append(flags, `exec "$CA_SELF" `+EnvMode)...)
		cmd.Env, cmd.Dir, cmd.WaitDelay = env.With("CA_SELF="+self), "/", time.Second
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		out, _ := cmd.Output()
		cancel()
		if parts := strings.Split(string(out), envMark); len(parts) == 3 {
			return environ.List(strings.Split(parts[1], "\x00")).Without("CA_SELF", "SHLVL", "_"), nil
		}
	}
	return env, fmt.Errorf("the login shell %s gave no environment, so agents get the service's; check its rc files",
		shell)
}
