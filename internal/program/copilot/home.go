// Package copilot is the only code that knows the GitHub Copilot CLI's files,
// arguments and screen.
package copilot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.yaml.in/yaml/v3"

	"ca/internal/files"
)

// Home is Copilot's data folder, $COPILOT_HOME.
type Home string

// Sessions returns the folder that holds a folder for each session.
func (h Home) Sessions() string { return string(h) + "/session-state" }

// Session returns a session's folder.
func (h Home) Session(id string) string { return h.Sessions() + "/" + id }

// Events returns the path of a session's event log.
func (h Home) Events(id string) string { return h.Session(id) + "/events.jsonl" }

func (h Home) workspaceFile(id string) string { return h.Session(id) + "/workspace.yaml" }

func (h Home) logs() string { return string(h) + "/logs" }

// Has reports whether the session has a folder.
func (h Home) Has(id string) bool { return id != "" && files.Exists(h.Session(id)) }

// List returns the id of every session.
func (h Home) List() ([]string, error) {
	names, err := files.Names(h.Sessions())
	var ids []string
	for _, name := range names {
		if id, ok := ParseID(name); ok && id == name {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// EventsSize returns the size of a session's event log, which may be absent.
func (h Home) EventsSize(id string) int64 {
	info, err := os.Stat(h.Events(id))
	if err != nil {
		return 0
	}
	return info.Size()
}

const idLength = 36

// ParseID returns the lower-case form of a session id.
func ParseID(text string) (string, bool) {
	// uuid also takes braces and URNs, which Copilot does not.
	if len(text) != idLength || uuid.Validate(text) != nil {
		return "", false
	}
	return strings.ToLower(text), true
}

// Info is what workspace.yaml says of a session.
type Info struct {
	Cwd       string
	Client    string
	Title     string
	Summaries int
	Updated   time.Time
}

// FromCLI reports whether the CLI made the session, and not an SDK or an app.
// Early versions did not record their name.
func (i Info) FromCLI() bool { return i.Client == "" || i.Client == "github/cli" }

const maxInfoSize = 1 << 20

// InfoFile reads a session's workspace.yaml without parsing it.
func (h Home) InfoFile(id string) ([]byte, error) {
	return files.Read(h.workspaceFile(id), maxInfoSize)
}

// Info reads a session's workspace.yaml.
func (h Home) Info(id string) (Info, error) {
	data, err := h.InfoFile(id)
	if err != nil {
		return Info{}, err
	}
	return ParseInfo(data)
}

// ParseInfo parses workspace.yaml.
func ParseInfo(data []byte) (Info, error) {
	var doc *struct {
		Cwd       string `yaml:"cwd"`
		Client    string `yaml:"client_name"`
		Name      string `yaml:"name"`
		Summary   string `yaml:"summary"`
		Summaries int    `yaml:"summary_count"`
		Updated   string `yaml:"updated_at"`
	}
	var oddField *yaml.TypeError
	if err := yaml.Unmarshal(data, &doc); err != nil && !errors.As(err, &oddField) {
		return Info{}, fmt.Errorf("not YAML: %w", err)
	}
	if doc == nil {
		return Info{}, errors.New("empty")
	}
	info := Info{Cwd: doc.Cwd, Client: doc.Client, Title: doc.Name, Summaries: doc.Summaries}
	if info.Title == "" {
		info.Title = doc.Summary
	}
	info.Updated, _ = time.Parse(time.RFC3339, doc.Updated)
	return info, nil
}

// CarryOverPrompt tells a fresh session where an old one left its notes.
func (h Home) CarryOverPrompt(old string) string {
	dir := h.Session(old)
	return fmt.Sprintf("This session takes over from an earlier one, %s. Catch up from what it left, where present: "+
		"the plan in %s, the checkpoints in %s/ and the files in %s/. Do not read its events.jsonl, which is very large. "+
		"Then say briefly where the work stands.",
		old, filepath.Join(dir, "plan.md"), filepath.Join(dir, "checkpoints"), filepath.Join(dir, "files"))
}
