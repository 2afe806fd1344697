package proc

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ca/internal/environ"
	"ca/internal/files"
)

// tick is USER_HZ, which is 100 on every architecture that Go supports.
const tick = 10 * time.Millisecond

func path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readFile reads a /proc file into buf, and grows it as needed.
func readFile(name string, buf []byte) ([]byte, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	for buf = buf[:0]; ; buf = append(buf, 0)[:len(buf)] {
		n, err := unix.Read(fd, buf[len(buf):cap(buf)])
		if err != nil {
			return nil, err
		}
		// These files give all that they have to one large enough read.
		buf = buf[:len(buf)+n]
		if len(buf) < cap(buf) {
			return buf, nil
		}
	}
}

// bootTime is computed afresh, since /proc/stat's btime is in whole seconds.
func bootTime() time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up)
	return time.Now().Round(0).Add(-time.Duration(up.Nano()))
}

func readStat(pid int, boot time.Time) (Process, error) {
	var buf [1024]byte
	data, err := readFile(path(pid, "stat"), buf[:])
	if err != nil {
		return Process{}, err
	}
	p, err := parseStat(pid, data)
	p.Started = boot.Add(time.Duration(p.Start) * tick)
	return p, err
}

func readOne(pid int) (Process, error) { return readStat(pid, bootTime()) }

func readAll() ([]Process, error) {
	names, err := files.Names("/proc")
	if err != nil || len(names) == 0 {
		return nil, fmt.Errorf("cannot list processes; check that /proc is mounted: %w", errors.Join(err, errFormat))
	}
	boot := bootTime()
	list := make([]Process, 0, len(names))
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		pid, _ := strconv.Atoi(name)
		p, err := readStat(pid, boot)
		switch {
		case err == nil:
			list = append(list, p)
		case errors.Is(err, unix.EMFILE), errors.Is(err, unix.ENFILE), errors.Is(err, unix.ENOMEM):
			// A table with holes would pass live processes off as gone.
			return nil, fmt.Errorf("cannot read process %d: %w", pid, err)
		}
	}
	return list, nil
}

// Argv returns a process's arguments, or nil if they cannot be read.
func Argv(pid int) []string {
	var buf [1024]byte
	data, _ := readFile(path(pid, "cmdline"), buf[:])
	return splitNUL(data)
}

// Environ returns the environment that a process started with, or nil.
func Environ(pid int) environ.List {
	data, _ := readFile(path(pid, "environ"), make([]byte, 8192))
	return splitNUL(data)
}

// Mine reports whether the process belongs to this user.
func Mine(pid int) bool {
	var st unix.Stat_t
	return unix.Stat(path(pid, ""), &st) == nil && int(st.Uid) == os.Geteuid()
}

// Memory returns the resident bytes of each process, by pid.
func Memory(list []Process) map[int]uint64 {
	sizes := make(map[int]uint64, len(list))
	for _, p := range list {
		sizes[p.PID] = p.rss * uint64(os.Getpagesize())
	}
	return sizes
}

// Cwds returns the working folder of each process that will tell it.
func Cwds(pids []int) map[int]string {
	dirs := map[int]string{}
	for _, pid := range pids {
		if dir, err := os.Readlink(path(pid, "cwd")); err == nil {
			dirs[pid] = dir
		}
	}
	return dirs
}

// OpenFiles returns what a process has open, where that is cheap to learn.
func OpenFiles(pid int) []string {
	fds, _ := files.Names(path(pid, "fd"))
	var open []string
	for _, fd := range fds {
		if name, err := os.Readlink(path(pid, "fd/"+fd)); err == nil {
			open = append(open, name)
		}
	}
	return open
}

// Boot names the current boot. An ID from another boot means nothing.
var Boot = sync.OnceValue(func() string {
	data, _ := readFile("/proc/sys/kernel/random/boot_id", make([]byte, 64))
	return strings.TrimSpace(string(data))
})

// AdoptOrphans makes this process the parent of its orphaned descendants, so
// that it learns their exit status. It does nothing on other systems.
func AdoptOrphans(on bool) {
	var arg uintptr
	if on {
		arg = 1
	}
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, arg, 0, 0, 0)
}

// countInput is the ioctl that counts a terminal's unread input.
const countInput = unix.TIOCINQ

// FlushInput discards what was typed at a terminal and not yet read.
func FlushInput(fd int) { _ = unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) }

func signal(id ID, sig syscall.Signal) error {
	fd, err := unix.PidfdOpen(id.PID, 0)
	if err != nil {
		// Kernels before 5.3, and some sandboxes, have no pidfd.
		return signalByPID(id, sig)
	}
	defer func() { _ = unix.Close(fd) }()
	// The descriptor is bound to one process, so a check made after opening
	// it still holds when the signal is sent.
	if same, err := id.check(); !same {
		return err
	}
	return unix.PidfdSendSignal(fd, sig, nil, 0)
}
