package state

import (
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
func (d Dir) Fleet() (Fleet, error) {
	var f Fleet
	if err := load(d.fleetPath(), &f); err != nil {
		return Fleet{}, onlyNewer(err)
	}
	return f, nil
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
