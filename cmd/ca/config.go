package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/render"
)

type configReport struct {
	Config      string                `json:"config"`
	CopilotHome string                `json:"copilot_home"`
	Programs    []configs.ProgramHome `json:"programs"`
	StateDir    string                `json:"state_dir"`
	TmuxServer  string                `json:"tmux_server"`
	Settings    []configs.Setting     `json:"settings"`
	Warnings    []string              `json:"warnings"`
}

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show the settings in effect, each with its source",
		Args:  cobra.NoArgs,
		RunE:  a.loaded(func(*cobra.Command, []string) error { return a.showConfig() }),
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "init",
		Short: "Write a commented config.toml",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.initConfig() },
	})
	return a.withJSON(cmd)
}

func (a *app) showConfig() error {
	r := configReport{
		Config: a.cfg.Path, CopilotHome: a.cfg.CopilotHome, Programs: a.cfg.Programs(), StateDir: a.cfg.StateDir,
		TmuxServer: a.here.TmuxSocket(), Settings: a.cfg.Settings(), Warnings: append([]string{}, a.cfg.Warnings...),
	}
	var rows [][]string
	for i := range r.Settings {
		s := &r.Settings[i]
		if s.Key == "tmux_socket" && a.socket != "" {
			s.Source = "--tmux-socket"
		}
		if a.cfg.Concerns(*s) {
			rows = append(rows, []string{s.Key, render.Clip(a.tilde(s.Value), 200), a.tilde(s.Source)})
		}
	}
	if a.json {
		return a.printJSON(r)
	}
	a.warnOfConfig()
	fmt.Fprint(a.out, a.paint.Table([]string{"KEY", "VALUE", "SOURCE"}, rows), "\n")
	if !files.Exists(r.Config) {
		r.Config += fmt.Sprintf(" (none yet; %s writes one)", advice.CA("config", "init"))
	}
	a.println("config file:  %s", r.Config)
	for _, p := range r.Programs {
		a.println("%-13s %s", p.Name+" home:", p.Home)
	}
	a.println("state:        %s", r.StateDir)
	a.println("tmux server:  %s", r.TmuxServer)
	return nil
}

func (a *app) initConfig() error {
	env := a.environ()
	// The file named may be the one that does not exist yet.
	path := env.Get("CA_CONFIG")
	if path == "" {
		cfg, err := configs.Load(env)
		if err != nil {
			return api.WithCode(api.ExitUsage, err)
		}
		path = cfg.Path
	}
	path, err := filepath.Abs(path)
	if err == nil && files.Exists(path) {
		err = fmt.Errorf("%s already exists; edit it, or move it away first", path)
	}
	if err == nil {
		err = files.Write(path, []byte(configs.Example))
	}
	if err == nil {
		a.println("wrote %s", path)
	}
	return err
}
