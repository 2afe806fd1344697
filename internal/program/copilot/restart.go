package copilot

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"ca/internal/files"
)

// ExitRestart is the status with which a Copilot that was started by a loader
// asks it for a /restart. 1.0.63 does so even when the loader is gone.
const ExitRestart = 75

// Restart is the request that Copilot leaves for its loader.
type Restart struct {
	Session string   `json:"sessionId"`
	Args    []string `json:"argv"`
}

// RestartRequest returns the request left for a loader since the given time.
func (h Home) RestartRequest(loader int, since time.Time) (Restart, bool) {
	path := fmt.Sprintf("%s/restart/%d.json", h, loader)
	if info, err := os.Stat(path); err != nil || info.ModTime().Before(since) {
		return Restart{}, false
	}
	var request Restart
	data, err := files.Read(path, maxInfoSize)
	return request, err == nil && json.Unmarshal(data, &request) == nil
}

// StoreBusy reports whether a failed start's output blames the database that
// all Copilots share, so that trying again may work.
func StoreBusy(output string) bool { return strings.Contains(output, "database is locked") }

// OwnWords returns the output of a Copilot that has ended, without blank lines
// and without the advice to reinstall that npm's wrapper gives after a signal.
func OwnWords(screen string) string {
	var lines []string
	for line := range strings.SplitSeq(screen, "\n") {
		if line = strings.TrimRight(line, " "); line != "" {
			lines = append(lines, line)
		}
		if strings.Contains(line, "was terminated by signal") {
			break
		}
	}
	return strings.Join(lines, "\n")
}
