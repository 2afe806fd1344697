package supervisor

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"ca/internal/environ"
	"ca/internal/files"
)

// unlockKeychain lets the program read its token over SSH on a Mac.
func (s *Supervisor) unlockKeychain() {
	env := environ.List(s.fleet.Config.Environ())
	keychain := filepath.Join(s.fleet.Config.Home, "Library/Keychains/login.keychain-db")
	security, found := files.Executable("security", env.Get("PATH"))
	if !found || !files.Exists(keychain) {
		return
	}
	limit := 5 * time.Second
	if s.user.Ask != nil {
		limit = 5 * time.Minute
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, security, "unlock-keychain", keychain)
	cmd.Env = env
	if s.user.Ask != nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	} else {
		// With no terminal of its own it cannot wait for a password.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	}
	if err := cmd.Run(); err != nil {
		s.say("could not unlock the login keychain (%v); the agent may ask you to sign in", err)
	}
}
