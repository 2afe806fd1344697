package copilot

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
)

const (
	// maxLogScan bounds how much of a process log is read at once.
	maxLogScan = 256 << 20
	maxLogLine = 4 << 10
	// maxSeen bounds the sessions remembered of a process that lives for weeks.
	maxSeen = 64
)

// processLog is the fold of one process's log.
type processLog struct {
	At         logtail.Position `json:"at"`
	Version    string           `json:"version,omitempty"`
	Foreground foreground       `json:"foreground"`
	// Seen are the sessions that it has registered, oldest first.
	Seen []string `json:"seen,omitempty"`
	// Cleaned is true if the line that Foreground came from is no longer there.
	Cleaned bool `json:"cleaned,omitempty"`
}

// foreground is the session that a process last registered as being on screen.
type foreground struct {
	Session string `json:"session,omitempty"`
	// At is when it was registered or, if it is Closed, unregistered.
	At time.Time `json:"at,omitzero"`
	// Closed is true if it has been unregistered since: Copilot is between two
	// sessions, is exiting, or waits above a restarted child.
	Closed bool `json:"closed,omitempty"`
}

func readProcessLog(path string) processLog {
	var log processLog
	log.poll(path)
	return log
}

// keptTail is where 1.0.102 keeps the end of a large log that it truncates.
func keptTail(path string) string { return strings.TrimSuffix(path, ".log") + ".1.log" }

// poll folds in the lines that were added. What it has learnt outlasts the file.
func (p *processLog) poll(path string) {
	if path == "" || p.At.Current(path) {
		return
	}
	if p.At.Offset > 0 && !errors.Is(p.read(path, &p.At), logtail.ErrRewritten) {
		return
	}
	p.At, p.Cleaned = logtail.Position{}, true
	_ = p.read(keptTail(path), &logtail.Position{})
	_ = p.read(path, &p.At)
}

// read counts a file that cannot be opened as rewritten.
func (p *processLog) read(path string, at *logtail.Position) error {
	f, err := files.Open(path)
	if err != nil {
		return logtail.ErrRewritten
	}
	defer f.Close()
	if f.Size-at.Offset > maxLogScan {
		*at = logtail.Near(f, f.Size-maxLogScan)
	}
	return at.Advance(f, maxLogLine, func(l logtail.Line) { p.apply(l.Head) })
}

// apply reads "<time> [INFO] Registering foreground session: <id>". It is
// strict, since a debug log also quotes prompts and tool output.
func (p *processLog) apply(line []byte) {
	if p.Version == "" {
		if _, version, ok := bytes.Cut(line, []byte("Z [INFO] Starting Copilot CLI: ")); ok {
			p.Version = string(bytes.TrimSpace(version))
		}
	}
	if !bytes.Contains(line, []byte("egistering foreground session: ")) {
		return
	}
	words := strings.Fields(string(line))
	if len(words) != 6 {
		return
	}
	at, err := time.Parse(time.RFC3339, words[0])
	id, isID := program.ParseID(words[5])
	switch {
	case err != nil || !isID:
	case words[2] == "Registering":
		p.Foreground, p.Cleaned = foreground{Session: id, At: at}, false
		if !slices.Contains(p.Seen, id) {
			p.Seen = append(p.Seen[max(len(p.Seen)+1-maxSeen, 0):], id)
		}
	case words[2] == "Unregistering" && id == cmp.Or(p.Foreground.Session, id):
		p.Foreground, p.Cleaned = foreground{id, at, true}, false
	}
}

// scanLog visits a log's lines, newest first, until visit returns false.
func scanLog(path string, visit func(line []byte) bool) {
	if path == "" {
		return
	}
	for _, part := range []string{path, keptTail(path)} {
		for l := range logtail.Last(part, maxLogScan, maxLogLine) {
			if !visit(l.Head) {
				return
			}
		}
	}
}
