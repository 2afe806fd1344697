package reshape

import (
	"context"

	"ca/configs"
	"ca/internal/files"
)

// editConfig makes a change to config.toml, if there is one to make.
func (rs *Reshape) editConfig(ctx context.Context, change func() (*configs.Edit, error)) error {
	return rs.withConfigEdit(ctx, change, func(edit *configs.Edit) error {
		if err := files.Write(edit.Path, edit.After); err != nil {
			return err
		}
		return rs.ReloadConfig()
	})
}

// tryConfig finds out whether editConfig would work, by writing the file as it is.
func (rs *Reshape) tryConfig(ctx context.Context, change func() (*configs.Edit, error)) error {
	return rs.withConfigEdit(ctx, change, func(edit *configs.Edit) error { return files.Write(edit.Path, edit.Before) })
}

func (rs *Reshape) withConfigEdit(ctx context.Context, change func() (*configs.Edit, error), act func(*configs.Edit) error) error {
	unlock, err := rs.Locks.Config(ctx)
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
