package reshape

import (
	"cmp"
	"context"

	"ca/configs"
	"ca/internal/files"
)

// configEdit works out a change to config.toml. It gives nil if there is none to make.
type configEdit func() (*configs.Edit, error)

// editConfig makes the change. A trial finds out whether that would work, by writing the file as it is.
func (rs *Reshape) editConfig(ctx context.Context, change configEdit, isTrial bool) error {
	unlock, err := rs.Locks.Config(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	edit, err := change()
	switch {
	case edit == nil:
		return err
	case isTrial:
		return files.Write(edit.Path, edit.Before)
	}
	return cmp.Or(files.Write(edit.Path, edit.After), rs.ReloadConfig())
}
