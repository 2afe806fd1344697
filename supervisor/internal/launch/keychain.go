package launch

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"ca/internal/advice"
	"ca/internal/files"
)

// UnlockKeychain lets the program read its token over SSH on a Mac. It may ask
// for a password, so it comes before anything is ended. One command asks once.
func (pl *Planner) UnlockKeychain(ctx context.Context) {
	pl.keychain.Do(func() {
		env := pl.Env()
		keychain := filepath.Join(pl.Config.Home, "Library/Keychains/login.keychain-db")
		bin, found := files.Executable("security", env.Get("PATH"))
		if !found || !files.Exists(keychain) {
			return
		}
		security := func(verb string, mayAsk bool) error {
			limit := 5 * time.Second
			if mayAsk {
				limit = 5 * time.Minute
			}
			ctx, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			cmd := exec.CommandContext(ctx, bin, verb, keychain)
			cmd.Env = env
			if mayAsk {
				cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
			} else {
				// With no terminal of its own it cannot wait for a password.
				cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			}
			return cmd.Run()
		}
		// unlock-keychain asks even for one that is unlocked. This fails only for one
		// that is locked.
		if security("show-keychain-info", false) == nil {
			return
		}
		if err := security("unlock-keychain", pl.User.HasTerminal()); err != nil && ctx.Err() == nil {
			pl.User.Say("the login keychain is still locked (%v), so the agent may ask you to sign in; run `security unlock-keychain`, then %s",
				err, advice.CA("restart"))
		}
	})
}
