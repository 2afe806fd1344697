package kit

import (
	"io/fs"
	"os"
	"strings"

	"ca/internal/files"
	"ca/internal/program"
)

// FilesIn returns the regular files below a folder of a home, but for those whose paths in it
// begin with one of skipped. A folder that is missing has none.
func FilesIn(home, dir string, skipped ...string) (all []program.File, _ error) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !StartsWith(path, skipped...) {
			all = append(all, FileAt(home, dir+"/"+path, ""))
		}
		if files.Missing(err) {
			return nil
		}
		return err
	})
	return all, err
}

// FileAt describes a file in a home.
func FileAt(home, path, transcript string) program.File {
	return program.File{Path: strings.TrimPrefix(path, home+"/"), Transcript: transcript}
}
