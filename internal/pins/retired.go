package pins

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ca/internal/files"
	"ca/internal/program"
)

// maxRetiredSize has room for about 28,000 ids.
const maxRetiredSize = 1 << 20

func retiredPath(workspace string) string { return filepath.Join(workspace, ".ca-retired-sessions") }

func readRetired(workspace string) (text string, ids []string, err error) {
	path := retiredPath(workspace)
	data, err := files.Within(files.Patience, func() ([]byte, error) { return files.Read(path, maxRetiredSize) })
	if files.Missing(err) {
		return "", nil, nil
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot read the retired list %s: %w; mend or remove it", path, err)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(files.Text(data))
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		// Skipping a mistyped line would bring a retired session back.
		id, ok := program.ParseID(line)
		if !ok {
			return "", nil, fmt.Errorf("%s line %d: %.60q is not a session id; mend or remove the line", path, i+1, line)
		}
		ids = append(ids, id)
	}
	return text, ids, nil
}

// Retire adds a session to a workspace's retired list, which the shell launcher
// reads too, so that ranking never chooses it again. ca itself leaves the
// workspace alone, and passes what it has retired as an Agent's Excluded.
func Retire(workspace, session string) error {
	text, ids, err := readRetired(workspace)
	if err != nil || slices.Contains(ids, session) {
		return err
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return files.Write(retiredPath(workspace), []byte(text+session+"\n"))
}
