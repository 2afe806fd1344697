package resolver

import (
	"fmt"
	"path/filepath"
	"strings"

	"ca/internal/files"
	"ca/internal/program"
)

// maxRetiredSize has room for about 28,000 ids.
const maxRetiredSize = 1 << 20

// readRetired reads the list that the shell launcher keeps in a workspace. ca never writes it.
func readRetired(workspace string) (ids []string, _ error) {
	path := filepath.Join(workspace, ".ca-retired-sessions")
	data, err := files.Within(files.Patience, func() ([]byte, error) { return files.Read(path, maxRetiredSize) })
	if files.Missing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the retired list %s: %w; mend or remove it", path, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(files.Text(data))
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		// Skipping a mistyped line would bring a retired session back.
		id, ok := program.ParseID(line)
		if !ok {
			return nil, fmt.Errorf("%s line %d: %.60q is not a session id; mend or remove the line", path, i+1, line)
		}
		ids = append(ids, id)
	}
	return ids, nil
}
