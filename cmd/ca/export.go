package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"ca/cmd/ca/internal/machines"
	"ca/internal/api"
	"ca/internal/files"
)

func (a *app) exportCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "export <agent>",
		Short: "Write an agent's conversation and record as a tar stream",
		Long: `Write an agent's conversation and record as a tar stream, for "ca import". It holds no
lock, environment or credential, and none of the workspace's files. A flag that may hold a secret
is left out, and named. The agent is left as it is.`,
		Example:           "  ca export alpha -o alpha.tar\n  ca export alpha@box | gzip > alpha.tar.gz",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeAgents(1),
		RunE: a.onAgent(func(cmd *cobra.Command, args []string) error {
			export := func(to io.Writer) error {
				_, err := machines.Do(cmd.Context(), a.fleet, api.ExportVerb.For(args[0]).Streaming(api.Into(to)))
				return err
			}
			switch {
			case path == "" && isTerminal(os.Stdout):
				return api.Errorf(api.ExitUsage, "a tar stream is not for a terminal; add -o <file>, or pipe it")
			case path == "" || path == "-":
				return export(a.out.to)
			}
			return exportTo(path, export)
		}),
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to this `file` in place of standard output")
	return cmd
}

// exportTo replaces a file only with a whole export. A device or a pipe is just written to.
func exportTo(path string, export func(io.Writer) error) (failure error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return fmt.Errorf("%w; name a file to write", err)
		}
		return cmp.Or(export(file), file.Close())
	}
	err := files.WriteFrom(path, func(to io.Writer) error { failure = export(to); return failure })
	return cmp.Or(failure, err)
}

func (a *app) importCommand() *cobra.Command {
	var how api.Import
	cmd := &cobra.Command{
		Use:   "import [file]",
		Short: "Make an agent of an export",
		Long: `Make an agent of an export, from a file or standard input, and leave it stopped. The whole
archive is checked first, and a conversation that has gone another way here is never replaced.

The agent keeps its restrictions. Flags that grant permissions or run commands are listed, and
apply only after a yes on a terminal, or with --trust-flags.`,
		Example: "  ca import alpha.tar\n  gunzip < alpha.tar.gz | ca import --name beta --dir ~/src/beta",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.loaded(func(cmd *cobra.Command, args []string) error {
			from, err := openArchive(args)
			if err != nil {
				return api.WithCode(api.ExitUsage, err)
			}
			defer func() { _ = from.Close() }()
			call := api.ImportVerb.For(how.Name).With(how).Streaming(api.Stream{Upload: from})
			return a.showPlaced(machines.Outcome(cmd.Context(), a.fleet, call))
		}),
	}
	cmd.Flags().StringVar(&how.Name, "name", "", "give it this `name`, which may have a machine, as in beta@box")
	cmd.Flags().StringVar(&how.Dir, "dir", "", "give it this `folder` as its workspace")
	cmd.Flags().BoolVar(&how.TrustFlags, "trust-flags", false, "apply its flags that grant permissions or run commands")
	_ = cmd.MarkFlagDirname("dir")
	return a.withJSON(cmd)
}

func openArchive(args []string) (*os.File, error) {
	if len(args) == 0 || args[0] == "-" {
		if isTerminal(os.Stdin) {
			return nil, errors.New("name the file that `ca export` wrote, or pipe it in")
		}
		return os.Stdin, nil
	}
	file, err := os.Open(args[0])
	if err != nil {
		return nil, fmt.Errorf("%w; name the file that `ca export` wrote", err)
	}
	return file, nil
}
