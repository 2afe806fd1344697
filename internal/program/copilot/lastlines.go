package copilot

import (
	"os"
	"slices"
	"strings"
	"time"
)

const (
	// dyingTime is how long before its end a process may have logged the cause.
	dyingTime = 30 * time.Second
	// A crash's report is kept from its start, since a long stack trace follows
	// the cause. reportLines bounds the search for that start.
	keptLines   = 12
	reportLines = 400
)

// finalErrors returns what went wrong just before a process ended: its log's last
// errors, and the lines with no time stamp, which are its standard error.
func finalErrors(path string, ended time.Time) string {
	if info, err := os.Stat(path); err != nil || ended.Sub(info.ModTime()) > dyingTime {
		return ""
	}
	// All three are newest first.
	var logged, stderr, unstamped []string
	read := 0
	scanLog(path, func(raw []byte) bool {
		line := strings.TrimRight(string(raw), " \r")
		stamp, rest, _ := strings.Cut(line, " ")
		at, err := time.Parse(time.RFC3339, stamp)
		switch {
		case line == "":
		case err != nil:
			unstamped = append(unstamped, line)
		case strings.HasPrefix(rest, "[DEBUG]"):
			// Such an entry may go on for lines, and quote a prompt.
			unstamped = nil
		default:
			stderr, unstamped = append(stderr, unstamped...), nil
			if strings.HasPrefix(rest, "[ERROR]") && ended.Sub(at) <= dyingTime {
				logged = append(logged, line)
			}
		}
		read++
		return read < reportLines && (err != nil || ended.Sub(at) <= dyingTime)
	})
	stderr = append(stderr, unstamped...)
	kept := slices.Concat(stderr[max(len(stderr)-keptLines, 0):], logged[:min(len(logged), keptLines/2)])
	slices.Reverse(kept)
	return strings.Join(kept, "\n")
}

// finalLines returns the end of a log, for a start that failed without a word.
func finalLines(path string) string {
	var lines []string
	scanLog(path, func(line []byte) bool {
		lines = append(lines, string(line))
		return len(lines) < keptLines/2
	})
	slices.Reverse(lines)
	return strings.Join(lines, "\n")
}
