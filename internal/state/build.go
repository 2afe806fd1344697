package state

import (
	"hash/crc32"

	"ca/internal/files"
)

// Build identifies an executable of ca itself.
type Build struct {
	// Sum covers its size and its start, where the linker puts a hash of the rest.
	Sum uint32 `json:"sum"`
	// Modified is in nanoseconds since 1970.
	Modified int64 `json:"modified"`
}

// BuildOf reads the executable at path.
func BuildOf(path string) (Build, error) {
	f, err := files.Open(path)
	if err != nil {
		return Build{}, err
	}
	defer f.Close()
	start := make([]byte, min(f.Size, 64<<10))
	_, err = f.ReadAt(start, 0)
	return Build{crc32.Update(uint32(f.Size), crc32.IEEETable, start), f.Modified}, err
}

// Before reports whether b is another build than later, and was installed earlier. The
// zero value, as for a host that recorded none, is before any other.
func (b Build) Before(later Build) bool { return b.Sum != later.Sum && b.Modified < later.Modified }
