package proc

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestParseStat(t *testing.T) {
	got, err := parseStat(7, []byte("7 (a) R 1 (b) T 2 3 4 34816 -1 4194368 0 0 0 0 0 0 0 0 20 0 1 0 12345 999 55 0\n"))
	want := Process{ID: ID{7, 12345}, Parent: 2, Group: 3, Session: 4, TTY: 34816, TTYGroup: -1, Stopped: true, Forked: true, rss: 55}
	if err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range []string{"", "7 (a)", "7 (a) S 1 2 3"} {
		if _, err := parseStat(7, []byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestDarwinParsers(t *testing.T) {
	argv, env, err := parseProcArgs([]byte("\x03\x00\x00\x00/opt/copilot\x00\x00\x00\x00copilot\x00\x00/My Drive\x00A=1\x00B=two words\x00\x00\x00ptr_munge=\x00"))
	if err != nil || !slices.Equal(argv, []string{"copilot", "", "/My Drive"}) || !slices.Equal(env, []string{"A=1", "B=two words"}) {
		t.Errorf("got %q, %q, %v", argv, env, err)
	}
	if _, env, _ := parseProcArgs([]byte("\x02\x00\x00\x00/bin/node\x00npm\x00\x00\x00\x00\x00A=1\x00")); !slices.Equal(env, []string{"A=1"}) {
		t.Errorf("after a changed title: got %q", env)
	}
	for _, bad := range []string{"", "\x01", "\xff\xff\xff\x7f/bin/x\x00x\x00"} {
		if _, _, err := parseProcArgs([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	if got := parseLsof("p12\nfcwd\nn/My Drive/é\np13\nfcwd\nncwd|rtd info error\n"); !maps.Equal(got, map[int]string{12: "/My Drive/é"}) {
		t.Errorf("got %v", got)
	}
	if got := parsePs("   12  2048\n13 0\n\n"); !maps.Equal(got, map[int]uint64{12: 2 << 20, 13: 0}) {
		t.Errorf("got %v", got)
	}
}

func TestSignalChecksTheStartTime(t *testing.T) {
	for name, send := range map[string]func(ID, syscall.Signal) error{"native": ID.Signal, "by pid": signalByPID} {
		cmd := exec.Command("sleep", "60")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		p, found := Lookup(cmd.Process.Pid)
		if !found || p.Parent != os.Getpid() || time.Since(p.Started).Abs() > time.Minute {
			t.Errorf("%s: found %+v", name, p)
		}
		earlier := ID{p.PID, p.Start - 1}
		if send(earlier, syscall.SIGKILL) != nil || send(p.ID, syscall.SIGTERM) != nil || len(Wait([]ID{p.ID}, time.Minute)) > 0 {
			t.Errorf("%s: a signal failed", name)
		}
		if table, _ := Read(); table.Has(p.ID) {
			t.Errorf("%s: the table holds a zombie", name)
		}
		_ = cmd.Wait()
		if got := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGTERM {
			t.Errorf("%s: it got %v, which was meant for an earlier owner of its pid", name, got)
		}
	}
}
