package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ca/internal/environ"
)

// From <sys/proc.h>, <sys/param.h> and <sys/fcntl.h>.
const (
	stateStopped = 4      // SSTOP
	stateZombie  = 5      // SZOMB
	calledExec   = 0x4000 // P_EXEC
	noDevice     = -1
	readSide     = 1 // FREAD
)

func fromKinfo(k *unix.KinfoProc) Process {
	started := time.Unix(k.Proc.P_starttime.Unix())
	p := Process{
		ID:     ID{int(k.Proc.P_pid), uint64(started.UnixMicro())},
		Parent: int(k.Eproc.Ppid), Group: int(k.Eproc.Pgid), TTYGroup: int(k.Eproc.Tpgid),
		Stopped: k.Proc.P_stat == stateStopped,
		Forked:  k.Proc.P_flag&calledExec == 0,
		Started: started,
		dead:    k.Proc.P_stat == stateZombie,
	}
	if k.Eproc.Tdev != noDevice {
		p.TTY = uint64(uint32(k.Eproc.Tdev))
	}
	// kinfo_proc has no session id: its e_sess is always zero.
	p.Session, _ = unix.Getsid(p.PID)
	return p
}

func readOne(pid int) (Process, error) {
	k, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	// For a pid that is gone the kernel returns no bytes, which x/sys
	// reports as EIO.
	if errors.Is(err, unix.EIO) {
		return Process{}, unix.ESRCH
	}
	if err != nil {
		return Process{}, err
	}
	return fromKinfo(k), nil
}

func readAll() ([]Process, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, fmt.Errorf("cannot list processes: %w", err)
	}
	list := make([]Process, len(all))
	for i := range all {
		list[i] = fromKinfo(&all[i])
	}
	return list, nil
}

func procArgs(pid int) (argv, env []string) {
	if data, err := unix.SysctlRaw("kern.procargs2", pid); err == nil {
		argv, env, _ = parseProcArgs(data)
	}
	return argv, env
}

// Argv returns a process's arguments, or nil if they cannot be read.
func Argv(pid int) []string {
	argv, _ := procArgs(pid)
	return argv
}

// Environ returns the environment that a process started with, or nil. The
// kernel withholds that of Apple's own programs, such as /bin/sh.
func Environ(pid int) environ.List {
	_, env := procArgs(pid)
	return env
}

// Mine reports whether the process belongs to this user.
func Mine(pid int) bool {
	k, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && int(k.Eproc.Ucred.Uid) == os.Geteuid()
}

// Memory returns the resident bytes of each process, by pid. kinfo_proc does
// not carry them, and without cgo gopsutil would run ps once for each.
func Memory(list []Process) map[int]uint64 {
	return parsePs(ask(PIDs(IDs(list)), "/bin/ps", "-o", "pid=", "-o", "rss="))
}

// Cwds returns the working folder of each process that will tell it.
func Cwds(pids []int) map[int]string {
	return parseLsof(ask(pids, "/usr/sbin/lsof", "-w", "-a", "-d", "cwd", "-F", "pn"))
}

// ask runs a program that takes a list of pids after -p.
func ask(pids []int, program string, args ...string) string {
	if len(pids) == 0 {
		return ""
	}
	list := make([]string, len(pids))
	for i, pid := range pids {
		list[i] = strconv.Itoa(pid)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, append(args, "-p", strings.Join(list, ","))...)
	// Outside a UTF-8 locale lsof escapes non-ASCII names.
	cmd.Env, cmd.WaitDelay = []string{"LC_ALL=en_US.UTF-8"}, time.Second
	// lsof exits 1 if any one pid has gone, and still prints the others.
	out, _ := cmd.Output()
	return string(out)
}

// OpenFiles returns what a process has open, where that is cheap to learn.
func OpenFiles(int) []string { return nil }

// Boot names the current boot. Start times are absolute here, so IDs from
// two boots cannot collide and every boot may have the same name.
func Boot() string { return "" }

// AdoptOrphans does nothing: macOS has no subreapers.
func AdoptOrphans(bool) {}

// countInput is FIONREAD, the ioctl that counts a terminal's unread input.
const countInput = 0x4004667f

// FlushInput discards what was typed at a terminal and not yet read.
func FlushInput(fd int) { _ = unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, readSide) }

func signal(id ID, sig syscall.Signal) error { return signalByPID(id, sig) }
