package tmux

import (
	"context"
	"fmt"
	"strings"
)

// Version returns what `tmux -V` says, such as "3.3a". It is the installed
// tmux's, and a running server may have another.
func (s Server) Version(ctx context.Context) (string, error) {
	out, err := s.run(ctx, nil, []string{"-V"})
	return strings.TrimPrefix(strings.TrimSpace(out), "tmux "), err
}

// Oldest is the first version that has all that this package uses.
const Oldest = "3.1"

// TooOld reports whether a version lacks what this package uses. One that is
// not a number, such as a build of tmux's main branch, passes.
func TooOld(version string) bool { return before(version, Oldest) }

// CannotAttach reports whether a client is known to fail, with "not a terminal",
// to attach to a server. All of its other commands work.
func CannotAttach(client, server string) bool {
	return before(server, "3.6") && !before(client, "3.6")
}

func before(version, limit string) bool {
	var major, minor, limitMajor, limitMinor int
	_, _ = fmt.Sscanf(limit, "%d.%d", &limitMajor, &limitMinor)
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && (major < limitMajor || major == limitMajor && minor < limitMinor)
}
