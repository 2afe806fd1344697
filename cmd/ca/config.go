package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"ca/configs"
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
	r := configReport{a.cfg.Path, a.cfg.CopilotHome, a.cfg.Programs(), a.cfg.StateDir, a.here.TmuxSocket(), a.cfg.Settings(), append([]string{}, a.cfg.Warnings...)}
	var rows [][]string
	for i := range r.Settings {
		s := &r.Settings[i]
		if s.Key == "tmux_socket" && a.socket != "" {
			s.Source = "--tmux-socket"
		}
		if a.cfg.Concerns(*s) {
			rows = append(rows, []string{s.Key, render.Clip(render.Tilde(s.Value, a.cfg.Home), 200), render.Tilde(s.Source, a.cfg.Home)})
		}
	}
	if a.json {
		return a.printJSON(r)
	}
	a.warnOfConfig()
	fmt.Fprint(a.out, a.paint.Table([]string{"KEY", "VALUE", "SOURCE"}, rows), "\n")
	if !files.Exists(r.Config) {
		r.Config += " (none yet; `ca config init` writes one)"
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
