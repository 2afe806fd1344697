package main

import (
	"context"
	"fmt"

	mango "github.com/muesli/mango-cobra"
	"github.com/muesli/roff"

	"ca/cmd/ca/internal/remote"
	"ca/cmd/ca/internal/service"
	"ca/supervisor"
)

// mode is a way to run ca that is not for users.
type mode struct {
	// args is how many arguments follow the mode's name.
	args int
	run  func(ctx context.Context, args []string) error
}

// modes are all the hidden modes, by their first argument. No signal ends their context, unless
// they are interruptible.
var modes = map[string]mode{
	supervisor.HostMode:      {2, supervisor.RunHost},
	supervisor.HookMode:      {0, supervisor.RunHook},
	supervisor.FollowMode:    {2, supervisor.RunFollower},
	supervisor.ScheduledMode: {2, supervisor.RunScheduled},
	supervisor.SleepMode:     {1, supervisor.RunSleep},
	service.EnvMode:          {0, func(context.Context, []string) error { return service.PrintEnv() }},
	remote.ServeFlag:         {0, interruptible(serveFar)},
	remote.AttachFlag:        {1, interruptible(attachFar)},
	"__man":                  {0, printManual},
}

// printManual writes the man page, for a release.
func printManual(context.Context, []string) error {
	root := newApp().rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	page, err := mango.NewManPage(1, root)
	if err == nil {
		_, err = fmt.Println(page.Build(roff.NewDocument()))
	}
	return err
}
