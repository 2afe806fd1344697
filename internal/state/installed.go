package state

import (
	"slices"
	"time"

	"ca/internal/files"
)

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
	if load(d.installedPath(), &all) != nil {
		return nil
	}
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
	return saveWith(files.WriteCache, d.installedPath(), &installations{Known: append([]Installation{latest}, earlier[:min(len(earlier), keep)]...)})
}
