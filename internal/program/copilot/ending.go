package copilot

import (
	"encoding/json"
	"fmt"
	"os"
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

// Ended implements program.Program. /exit and a SIGTERM are alike in status,
// log and events, so both are Orderly.
func (p Program) Ended(exit program.Exit) program.Ending {
	// Without a status, which only a parent learns, the log tells: Copilot lets
	// go of its session on every orderly exit, and before a restart.
	end, orderly, mayRestart := program.Ending{How: "ended"}, exit.Closed, exit.Closed
	if s := exit.Status; s != nil && s.Signaled() {
		end.How = fmt.Sprintf("was ended by a signal (%s)", s.Signal())
		orderly, mayRestart = s.Signal() == syscall.SIGINT, false
	} else if s != nil {
		code := s.ExitStatus()
		refusedDialog := code == 1 && exit.AtDialog && exit.Closed
		end.How = fmt.Sprintf("exited with status %d", code)
		orderly, mayRestart = code == 0 || code == exitInterrupted || refusedDialog, code == exitRestart
	}
	if mayRestart && exit.WasUp {
		args, isAsked := Home(p).restartRequest(originOf(exit.Env).Loader, exit.Last.Started)
		if isAsked || exit.Status != nil {
			// The recipe gives all else that it asks for.
			flags := kit.WithValue("--prefer-version", syntax.Parse(args).Value("--prefer-version"))
			return program.Ending{Kind: program.Restart, How: end.How, Flags: flags}
		}
	}
	log := exit.Last.Log
	if log == "" && !exit.WasUp {
		log = Home(p).failedStartLog(exit.Started, exit.Launch.Session)
	}
	if orderly && (exit.WasUp || exit.Closed || letGoOf(exit.Launch.Session, log)) {
		end.Kind = program.Orderly
		return end
	}
	end.Words = lastWords(exit, log)
	// All Copilots share one database.
	if strings.Contains(end.Words, "database is locked") {
		end.Kind = program.Transient
	}
	return end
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
	path := fmt.Sprintf("%s/restart/%d.json", h, loader)
	if info, err := os.Stat(path); err != nil || info.ModTime().Before(since) {
		return nil, false
	}
	var request struct {
		Args []string `json:"argv"`
	}
	data, err := files.Read(path, maxInfoSize)
	return request.Args, err == nil && json.Unmarshal(data, &request) == nil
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
