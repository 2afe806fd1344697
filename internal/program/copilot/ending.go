package copilot

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/kit"
)

const (
	// exitRestart is the status with which a Copilot that was started by a loader
	// asks it for a /restart. 1.0.63 does so even when the loader is gone.
	exitRestart     = 75
	exitInterrupted = 128 + int(syscall.SIGINT)
)

// Ended implements program.Launcher.
func (p Driver) Ended(exit program.Exit) program.Ending {
	// Without a status, which only a parent learns, the log tells: Copilot lets
	// go of its session on every orderly exit, and before a restart.
	end, orderly, mayRestart := program.Ending{How: kit.How(exit.Status)}, exit.Closed, exit.Closed
	if s := exit.Status; s != nil {
		code := s.ExitStatus()
		if code == 1 && exit.AtDialog && exit.Closed && exit.Keys != program.NoKey {
			// Its user has refused the dialog.
			return program.Ending{Kind: program.Left, How: end.How}
		}
		orderly, mayRestart = code == 0 || code == exitInterrupted || s.Signal() == syscall.SIGINT, code == exitRestart
	}
	if mayRestart && exit.WasUp {
		args, isAsked := Home(p).restartRequest(Traits.Marks.Origin(exit.Env).Loader, exit.Last.Started)
		if isAsked || exit.Status != nil {
			// The recipe gives all else that it asks for.
			flags := kit.WithValue("--prefer-version", syntax.Parse(args).Value("--prefer-version"))
			return program.Ending{Kind: program.Restart, How: end.How, Flags: flags}
		}
	}
	log := exit.Last.Log
	if log == "" && !exit.WasUp {
		log = Home(p).failedStartLog(exit.Started, exit.Session)
	}
	if orderly && (exit.WasUp || exit.Closed || letGoOf(exit.Session, log)) {
		if !Home(p).wasLeft(exit, time.Now()) {
			return kit.ShutDown
		}
		end.Kind = program.Left
		return end
	}
	end.Words = lastWords(exit, log)
	// All Copilots share one database.
	if strings.Contains(end.Words, "database is locked") {
		end.Kind = program.Transient
	}
	return end
}

// wasLeft tells /exit from a SIGTERM, which are alike in status, process log and events.
func (h Home) wasLeft(exit program.Exit, now time.Time) bool {
	if exit.Keys == program.NoKey || exit.Keys == program.QueuedKey {
		return exit.Keys == program.QueuedKey
	}
	// Every Copilot writes both files, so only a recent change can be this one's exit.
	isRecent := func(written time.Time) bool { return written.After(exit.Started) && now.Sub(written) < 5*time.Second }
	// 1.0.102 lists its sessions in order to restore them. A signal leaves the list alone. A user's
	// exit takes them off it, but for those that are at work.
	var open map[string]struct {
		OpenedAt time.Time `json:"openedAt"`
		Working  bool      `json:"working"`
	}
	written := readJSON(string(h)+"/open-sessions-state.json", &open)
	entry, isListed := open[exit.Session]
	if isListed && !entry.Working && entry.OpenedAt.After(exit.Started) {
		return false
	}
	wasUnlisted := !isListed && isRecent(written)
	var history struct {
		Latest [1]string `json:"commandHistory"`
	}
	written = readJSON(string(h)+"/command-history-state.json", &history)
	wasTyped := kit.StartsWith(history.Latest[0], "/exit", "/quit") && isRecent(written)
	return exit.Keys == program.FreshKey || wasUnlisted || wasTyped
}

// readJSON decodes a file, and returns when it was written. The time is zero if it cannot be read.
func readJSON[T any](path string, into *T) time.Time {
	info, statErr := os.Stat(path)
	data, err := files.Read(path, maxCheckedLine)
	if statErr != nil || err != nil || json.Unmarshal(data, into) != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// letGoOf reports whether a process log ends with the session closed. Copilot
// takes keys before its host counts it as up, so it can be left in between, even
// before the host has seen its process.
func letGoOf(session, log string) bool {
	fg := readProcessLog(log).Foreground
	return fg.Closed && fg.Session == session
}

// restartRequest returns the flags that Copilot has left for its loader.
func (h Home) restartRequest(loader int, since time.Time) ([]string, bool) {
	var request struct {
		Args []string `json:"argv"`
	}
	if written := readJSON(fmt.Sprintf("%s/restart/%d.json", h, loader), &request); written.IsZero() || written.Before(since) {
		return nil, false
	}
	return request.Args, true
}

// lastWords returns what Copilot printed, and the errors at the end of its log.
// On a Mac its standard error goes there, and not to the screen.
func lastWords(exit program.Exit, path string) string {
	printed := kit.Printed(exit.Output())
	logged := finalErrors(path, time.Now())
	if printed == "" && logged == "" && !exit.WasUp {
		logged = finalLines(path)
	}
	if logged == "" {
		return printed
	}
	return strings.TrimSpace(printed + "\n" + logged + "\n(from " + path + ")")
}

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
	kept := slices.Concat(kit.Last(stderr, keptLines), logged[:min(len(logged), keptLines/2)])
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
