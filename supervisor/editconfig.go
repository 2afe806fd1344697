package supervisor

import (
	"context"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/files"
)

// editConfig makes a change to config.toml, if there is one to make.
func (s *Supervisor) editConfig(ctx context.Context, change func() (*configs.Edit, error)) error {
	return s.withConfigEdit(ctx, change, func(edit *configs.Edit) error {
		if err := files.Write(edit.Path, edit.After); err != nil {
			return err
		}
		return s.reloadConfig()
	})
}

// tryConfig finds out whether editConfig would work, by writing the file as it is.
func (s *Supervisor) tryConfig(ctx context.Context, change func() (*configs.Edit, error)) error {
	return s.withConfigEdit(ctx, change, func(edit *configs.Edit) error { return files.Write(edit.Path, edit.Before) })
}

func (s *Supervisor) withConfigEdit(ctx context.Context, change func() (*configs.Edit, error), act func(*configs.Edit) error) error {
	unlock, err := s.locks.Config(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	edit, err := change()
	if edit == nil {
		return err
	}
	return act(edit)
}

func (s *Supervisor) reloadConfig() error {
	cfg, err := configs.Load(s.fleet.Config.Environ())
	if err == nil {
		s.fleet.Config = cfg
	}
	return api.WithCode(api.ExitUsage, err)
}
