package state

import (
	"encoding/json"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/recipe"
)

// View is how far an agent's program has been watched, so that another reader
// can go on from there. The host keeps it; for a program in a shell pane, listings and sweeps do.
// It is a cache: without it a reader scans the logs and captures the screen.
type View struct {
	header
	// Boot, Live and Log say which process it is of, as in the run file.
	Boot string  `json:"boot,omitempty"`
	Live proc.ID `json:"live"`
	Log  string  `json:"log,omitempty"`
	// Cursor is the watcher's, in the program's own form.
	Cursor json.RawMessage `json:"cursor,omitempty"`
	// Screen is what was last made of the screen, and holds none of its text.
	// It is good for as long as tmux gives Output as the time of the last output.
	Screen json.RawMessage `json:"screen,omitempty"`
	Output int64           `json:"output,omitempty"`
	// Sight is what has been seen of its settings, and Given is what its command line and its
	// config give it, once that was needed.
	Sight recipe.Sight    `json:"sight,omitzero"`
	Given recipe.Settings `json:"given,omitzero"`
	// Drew is true once the input box has been seen.
	Drew bool `json:"drew,omitempty"`
	// Stashes are the sessions last seen with a draft put aside.
	Stashes []string `json:"stashes,omitempty"`
}

func (*View) format() int { return 1 }

func (d Dir) viewPath(name string) string { return d.RunDir() + "/" + name + ".view" }

// View loads an agent's view. One that cannot be used is empty.
func (d Dir) View(name string) View {
	var v View
	if load(d.viewPath(name), &v) != nil {
		return View{}
	}
	// Older hosts wrote no boot.
	if v.Boot != "" && v.Boot != proc.Boot() {
		v.Live = proc.ID{}
	}
	return v
}

// SaveView stores an agent's view.
func (d Dir) SaveView(name string, v View) error {
	v.Boot = proc.Boot()
	return saveWith(files.WriteCache, d.viewPath(name), &v)
}
