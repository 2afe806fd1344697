package state

import "ca/internal/files"

// unlisted marks a name that was forgotten or renamed, so that its folder alone no
// longer makes it an agent. A record, a pin or a table in the config still does.
type unlisted struct {
	header
	RenamedTo string `json:"renamed_to,omitempty"`
}

func (*unlisted) format() int { return 1 }

func (d Dir) unlistedPath(name string) string { return string(d) + "/unlisted/" + name + ".json" }

func (d Dir) unlist(name, renamedTo string) error {
	return save(d.unlistedPath(name), &unlisted{RenamedTo: renamedTo})
}

// Unlisted returns the names that are marked.
func (d Dir) Unlisted() ([]string, error) { return d.namesIn("unlisted", ".json") }

// IsUnlisted reports whether a name is marked.
func (d Dir) IsUnlisted(name string) bool { return files.Exists(d.unlistedPath(name)) }

// RenamedTo returns what the last agent of a name was renamed to, or "".
func (d Dir) RenamedTo(name string) string {
	var u unlisted
	_ = load(d.unlistedPath(name), &u)
	return u.RenamedTo
}
