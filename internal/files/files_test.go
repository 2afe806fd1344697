package files

import (
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestFIFOIsRefusedAtOnce(t *testing.T) {
	path := t.TempDir() + "/fifo"
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	_, readErr := Read(path, 10)
	_, listErr := Names(path)
	for _, err := range []error{readErr, listErr, CheckDir(path)} {
		if err == nil || Missing(err) || errors.Is(err, ErrHung) {
			t.Errorf("got %v", err)
		}
	}
}

func TestEachGivesUpOnAHungRead(t *testing.T) {
	stalled := make(chan struct{})
	defer close(stalled)
	got := Each([]int{1, 2, 3}, time.Second, func(n int) int {
		if n == 2 {
			<-stalled
		}
		return n
	}, func(int) int { return -1 })
	if !slices.Equal(got, []int{1, -1, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestStalledReadsHoldUpNoOthers(t *testing.T) {
	stalled := make(chan struct{})
	defer close(stalled)
	items := append(make([]int, 500), 7)
	got := Each(items, time.Second, func(n int) int {
		if n == 0 {
			<-stalled
		}
		return n
	}, func(int) int { return 0 })
	if !slices.Equal(got, items) {
		t.Errorf("the last is %d", got[500])
	}
}

func TestWriteKeepsALinkAndSurvivesFailure(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(dir+"/real", nil, 0o600), os.Chmod(dir+"/real", 0o640), os.Symlink("real", dir+"/link"), Write(dir+"/link", []byte("new"))); err != nil {
		t.Fatal(err)
	}
	err := WriteFrom(dir+"/link", func(w io.Writer) error {
		_, _ = w.Write([]byte("half"))
		return syscall.ENOSPC
	})
	data, _ := os.ReadFile(dir + "/real")
	info, _ := os.Stat(dir + "/real")
	names, _ := Names(dir)
	if !errors.Is(err, syscall.ENOSPC) || string(data) != "new" || info.Mode().Perm() != 0o640 || len(names) != 2 {
		t.Errorf("got %v, %q, %v, %v", err, data, info.Mode(), names)
	}
}

func TestAnOrdinaryOrMissingFolderIsNotFull(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, dir + "/missing"} {
		if disk := DiskOf(path); disk != (Disk{}) {
			t.Errorf("%s: got %+v", path, disk)
		}
	}
}

func TestADiskIsFullWithoutBlocksOrInodes(t *testing.T) {
	for _, c := range []struct {
		name             string
		fs               unix.Statfs_t
		forUser, forRoot bool
	}{
		{"a megabyte free", unix.Statfs_t{Blocks: 999, Bfree: 256, Bavail: 256, Files: 9, Ffree: 1}, false, false},
		{"under a megabyte", unix.Statfs_t{Blocks: 999, Bfree: 255, Bavail: 255, Files: 9, Ffree: 1}, true, true},
		{"no blocks", unix.Statfs_t{Blocks: 999, Files: 9, Ffree: 1}, true, true},
		{"only root's blocks", unix.Statfs_t{Blocks: 999, Bfree: 500, Files: 9, Ffree: 1}, true, false},
		{"no inodes", unix.Statfs_t{Blocks: 999, Bfree: 500, Bavail: 500, Files: 9}, true, true},
		{"counts no blocks", unix.Statfs_t{Files: 9, Ffree: 1}, false, false},
		{"counts no inodes", unix.Statfs_t{Blocks: 999, Bfree: 500, Bavail: 500}, false, false},
	} {
		c.fs.Bsize = 4096
		if user, root := isFull(&c.fs, false), isFull(&c.fs, true); user != c.forUser || root != c.forRoot {
			t.Errorf("%s: full for a user %t, and for root %t", c.name, user, root)
		}
	}
}
