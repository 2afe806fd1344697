package main

import (
	"context"
	"fmt"

	mango "github.com/muesli/mango-cobra"
	"github.com/muesli/roff"
)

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
