package state

import (
	"hash/crc32"
	"slices"
	"time"

	"ca/internal/files"
)

// Fleet is what ca remembers of the fleet as a whole.
type Fleet struct {
	header
	// Socket is the tmux server that agents were last started on. It leads
	// cron, which lacks the user's TMUX_TMPDIR, to the same one.
	Socket string `json:"socket,omitempty"`
	// Checked identifies the executables last found new enough.
	Checked []string `json:"checked,omitempty"`
}

func (*Fleet) format() int { return 1 }

func (d Dir) fleetPath() string { return string(d) + "/fleet.json" }

// Fleet loads the fleet file. A missing or damaged one is empty, and the only
// error is a NewerError.
func (d Dir) Fleet() (f Fleet, err error) {
	err = loadOrEmpty(d.fleetPath(), &f)
	return f, err
}

// SaveFleet stores the fleet file.
func (d Dir) SaveFleet(f Fleet) error { return save(d.fleetPath(), &f) }

// Migration is a change of several files that was begun and not finished.
// Storing it first is what makes the change all or nothing.
type Migration struct {
	header
	Old string `json:"old"`
	New string `json:"new"`
	// Done are the hashes that the config files have once edited. The files
	// themselves may hold secrets, and are not copied.
	Done []string `json:"done"`
	// Records are the moved agents', as they will be.
	Records []Record `json:"records"`
}

func (*Migration) format() int { return 3 }

func (d Dir) migrationPath() string { return string(d) + "/migration.json" }

// Migration loads the unfinished migration, or returns nil.
func (d Dir) Migration() (*Migration, error) {
	var m Migration
	if err := load(d.migrationPath(), &m); err != nil || m.Version == 0 {
		return nil, err
	}
	return &m, nil
}

// BeginMigration stores m durably.
func (d Dir) BeginMigration(m Migration) error { return save(d.migrationPath(), &m) }

// EndMigration drops the stored migration.
func (d Dir) EndMigration() error { return files.Remove(d.migrationPath()) }

// Installation is what an executable has said that its version is.
type Installation struct {
	// ID changes when the executable is replaced.
	ID      string    `json:"id"`
	Version string    `json:"version"`
	At      time.Time `json:"at"`
}

// installations is a cache, newest first. It is written without a lock, since losing a
// write only has an executable asked again.
type installations struct {
	header
	Known []Installation `json:"known"`
}

func (*installations) format() int { return 1 }

func (d Dir) installedPath() string { return string(d) + "/installed.json" }

func (d Dir) installations() []Installation {
	var all installations
	_ = loadOrEmpty(d.installedPath(), &all)
	return all.Known
}

// Installation returns the zero value for an executable that has not been asked.
func (d Dir) Installation(id string) Installation {
	for _, known := range d.installations() {
		if known.ID == id {
			return known
		}
	}
	return Installation{}
}

// SaveInstallation stores an answer, in place of any earlier one.
func (d Dir) SaveInstallation(latest Installation) error {
	const keep = 32
	earlier := slices.DeleteFunc(d.installations(), func(known Installation) bool { return known.ID == latest.ID })
	known := append([]Installation{latest}, earlier[:min(len(earlier), keep)]...)
	return saveWith(files.WriteCache, d.installedPath(), &installations{Known: known})
}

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

// unlisted marks a name that was forgotten or renamed, so that its folder alone no
// longer makes it an agent. A record, a pin or a table in the config still does.
type unlisted struct {
	header
	RenamedTo string `json:"renamed_to,omitempty"`
}

func (*unlisted) format() int { return 1 }

func (d Dir) unlistedPath(name string) string { return string(d) + "/unlisted/" + name + ".json" }

// Unlisted returns the names that are marked.
func (d Dir) Unlisted() ([]string, error) { return files.Stems(string(d)+"/unlisted", ".json") }

// IsUnlisted reports whether a name is marked.
func (d Dir) IsUnlisted(name string) bool { return files.Exists(d.unlistedPath(name)) }

// Tenure changes whenever an agent gives up the name, even if another then takes it.
func (d Dir) Tenure(name string) files.Stamp {
	stamp, _ := files.StampOf(d.unlistedPath(name))
	return stamp
}

// RenamedTo returns what the last agent of a name was renamed to, or "".
func (d Dir) RenamedTo(name string) string {
	var u unlisted
	_ = load(d.unlistedPath(name), &u)
	return u.RenamedTo
}
