package proc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The parsers for every system are built on every system, so that one test
// run covers them all.

var errFormat = errors.New("unexpected process record")

// Field numbers in /proc/<pid>/stat, as proc(5) gives them.
const (
	statState, statParent, statGroup, statSession = 3, 4, 5, 6
	statTTY, statTTYGroup, statFlags, statThreads = 7, 8, 9, 20
	statStart, statRSS                            = 22, 24

	forkNoExec   = 0x00000040 // PF_FORKNOEXEC
	kernelThread = 0x00200000 // PF_KTHREAD
)

// parseStat reads Linux's /proc/<pid>/stat. RSS is left in pages.
func parseStat(pid int, data []byte) (Process, error) {
	// The name before the fields may itself hold spaces and parentheses.
	end := bytes.LastIndexByte(data, ')')
	if end < 0 || end+2 >= len(data) {
		return Process{}, errFormat
	}
	rest := data[end+2:]
	state := rest[0]
	var n [statRSS + 1]int64
	field, sign := statState, int64(1)
	for _, c := range rest {
		switch {
		case c == ' ':
			n[field] *= sign
			field, sign = field+1, 1
		case c == '-':
			sign = -1
		case c >= '0' && c <= '9':
			n[field] = n[field]*10 + int64(c-'0')
		}
		if field > statRSS {
			break
		}
	}
	if field <= statRSS {
		return Process{}, errFormat
	}
	// A dying process shows as a zombie while its other threads, which
	// still hold its files and locks, wind down.
	zombie := (state == 'Z' || state == 'X') && n[statThreads] <= 1
	return Process{
		ID:     ID{pid, uint64(n[statStart])},
		Parent: int(n[statParent]), Group: int(n[statGroup]), Session: int(n[statSession]),
		TTY: uint64(n[statTTY]), TTYGroup: int(n[statTTYGroup]),
		Stopped: state == 'T', Runnable: state == 'R',
		Forked: n[statFlags]&forkNoExec != 0,
		rss:    uint64(n[statRSS]),
		dead:   zombie || n[statFlags]&kernelThread != 0,
	}, nil
}

// splitNUL reads Linux's cmdline and environ files.
func splitNUL(data []byte) []string {
	if len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

// parseProcArgs reads macOS's kern.procargs2: argc, the executable's path,
// NUL padding, argv, and then the environment up to an empty string.
func parseProcArgs(data []byte) (argv, env []string, err error) {
	if len(data) < 4 {
		return nil, nil, errFormat
	}
	argc := int(binary.LittleEndian.Uint32(data))
	_, rest, _ := bytes.Cut(data[4:], []byte{0})
	words := splitNUL(bytes.TrimLeft(rest, "\x00"))
	if argc > len(words) {
		return nil, nil, errFormat
	}
	for _, entry := range words[argc:] {
		// A process that sets its title leaves NULs where its argv was.
		if entry != "" {
			env = append(env, entry)
		} else if env != nil {
			break
		}
	}
	return words[:argc], env, nil
}

// parseLsof reads `lsof -F pn`: a p<pid> line, then that process's n<name>.
func parseLsof(out string) map[int]string {
	dirs := map[int]string{}
	pid := 0
	for line := range strings.SplitSeq(out, "\n") {
		if number, ok := strings.CutPrefix(line, "p"); ok {
			pid, _ = strconv.Atoi(number)
		} else if strings.HasPrefix(line, "n/") && pid > 0 {
			dirs[pid] = line[1:]
		}
	}
	return dirs
}

// parsePs reads `ps -o pid= -o rss=`, whose sizes are in kilobytes.
func parsePs(out string) map[int]uint64 {
	sizes := map[int]uint64{}
	for line := range strings.SplitSeq(out, "\n") {
		var pid int
		var kilobytes uint64
		if _, err := fmt.Sscan(line, &pid, &kilobytes); err == nil {
			sizes[pid] = kilobytes << 10
		}
	}
	return sizes
}
