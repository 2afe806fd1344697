package files

import (
	"os"

	"golang.org/x/sys/unix"
)

// Disk is a file system. Its Device is set only if it IsFull.
type Disk struct {
	Device uint64
	IsFull bool
}

// DiskOf returns the one that holds a folder. It is not full if that cannot be told.
func DiskOf(dir string) Disk {
	const leastBytes = 1 << 20
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return Disk{}
	}
	// Only root may use the blocks that are kept back. Some file systems count no blocks, or no files.
	free := fs.Bavail
	if os.Geteuid() == 0 {
		free = fs.Bfree
	}
	if (fs.Blocks == 0 || free*uint64(fs.Bsize) >= leastBytes) && (fs.Files == 0 || fs.Ffree > 0) {
		return Disk{}
	}
	id, _ := idOf(dir)
	return Disk{id.device, true}
}
