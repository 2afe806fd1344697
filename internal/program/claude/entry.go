package claude

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
)

// entry is sessions/<pid>.json, which a running Claude keeps up to date. It outlasts a SIGKILL.
type entry struct {
	PID     int    `json:"pid"`
	Session string `json:"sessionId"`
	Cwd     string `json:"cwd"`
	Version string `json:"version"`
	// ProcStart is the process's start in the kernel's units, on Linux.
	ProcStart string `json:"procStart"`
	// StartedAt and StatusAt are in milliseconds since 1970.
	StartedAt  int64  `json:"startedAt"`
	Status     status `json:"status"`
	StatusAt   int64  `json:"statusUpdatedAt"`
	WaitingFor string `json:"waitingFor"`
	// Parked is set once the conversation has moved into the daemon.
	Parked string `json:"parkedJobId"`
	// Bridge is set while remote control is on.
	Bridge string `json:"bridgeSessionId"`
}

type status string

const (
	busy    status = "busy"
	waiting status = "waiting"
	idle    status = "idle"
	// shell is idle, with a command in the background.
	shell status = "shell"
)

func (s status) isKnown() bool { return slices.Contains([]status{busy, waiting, idle, shell}, s) }

func (h home) entries() string { return string(h) + "/sessions" }

func (h home) entryPath(pid int) string { return fmt.Sprintf("%s/%d.json", h.entries(), pid) }

func readEntry(path string) (e entry, err error) {
	data, err := files.Read(path, 1<<20)
	if err == nil {
		err = json.Unmarshal(data, &e)
	}
	e.Session, _ = program.ParseID(e.Session)
	return e, err
}

// isOf tells a process's entry from one that an earlier process with its pid has left.
func (e entry) isOf(p proc.Process) bool {
	slack := 2 * time.Second
	if ticks, err := strconv.ParseUint(e.ProcStart, 10, 64); err == nil {
		if ticks != p.Start {
			return false
		}
		// The clock now only has to rule out an earlier boot, whose ticks may have been the
		// same. So it may have been set since.
		slack = time.Hour
	}
	return time.UnixMilli(e.StartedAt).After(p.Started.Add(-slack))
}

// dialog returns the kind that the entry says is open, or "".
func (e entry) dialog() api.DialogKind {
	switch {
	case e.Status != waiting:
		return ""
	case e.WaitingFor == "permission prompt":
		return api.DialogApproval
	case e.WaitingFor == "input needed":
		return api.DialogQuestion
	}
	return api.DialogOther
}

// Claims implements program.Sessions. Claude takes no lock, and would let a second copy
// append to the same transcript, so its entries are all that says who has a session.
func (h home) Claims(id string, running program.Running) (claims []program.Claim, _ []program.StaleLock, _ error) {
	names, err := files.Names(h.entries())
	for _, name := range names {
		pid, notPID := strconv.Atoi(strings.TrimSuffix(name, ".json"))
		if notPID != nil || slices.Contains(running.Holding, pid) {
			continue
		}
		e, _ := readEntry(h.entryPath(pid))
		if p, alive := proc.Lookup(pid); alive && e.Session == id && e.Parked == "" && e.isOf(p) {
			claims = append(claims, program.Claim{ID: p.ID, Label: "claude", Evidence: "its entry " + name + " names the session"})
		}
	}
	return claims, nil, err
}
