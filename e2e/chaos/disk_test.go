package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"ca/e2e/internal/testbed"
)

// disk breaks ca's state folder. Where it may, it mounts a small file system
// there. Otherwise it can only take away write permission, which root ignores.
type disk struct {
	dir     string
	mounted bool
	mu      sync.Mutex
	broken  bool
}

func newDisk(b *testbed.Bed) *disk {
	d := &disk{dir: filepath.Clean(b.State(""))}
	b.Must(os.MkdirAll(d.dir, 0o700))
	d.mounted = os.Geteuid() == 0 && exec.Command("mount", "-t", "tmpfs", "-o", "size=24m,mode=700", "none", d.dir).Run() == nil
	b.T.Cleanup(func() {
		if d.heal(); d.mounted {
			_ = exec.Command("umount", "-l", d.dir).Run()
		}
	})
	return d
}

func (d *disk) method() string {
	if d.mounted {
		return "the state folder was a tmpfs, filled and remounted read-only"
	}
	return "no tmpfs could be mounted: the state folder was never full, and read-only only if not run as root"
}

func (d *disk) fill() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken = true
	return d.mounted && os.WriteFile(d.dir+"/filler", make([]byte, 24<<20), 0o600) != nil
}

func (d *disk) freeze() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken = true
	return d.set("ro", "u-w") == nil && (d.mounted || os.Geteuid() != 0)
}

func (d *disk) heal() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.broken {
		d.broken = false
		_ = d.set("rw", "u+w")
		_ = os.Remove(d.dir + "/filler")
	}
}

func (d *disk) set(option, mode string) error {
	if d.mounted {
		return exec.Command("mount", "-o", "remount,"+option, d.dir).Run()
	}
	return exec.Command("chmod", "-R", mode, d.dir).Run()
}

func (d *disk) isBroken() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.broken
}
