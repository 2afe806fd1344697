package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/uuid"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// home is Claude's data folder.
type home string

// sessions is the transcripts in a home.
type sessions struct {
	home
	kit.Logs
}

var _ interface {
	program.Sessions
	program.Rememberer
	program.Expirer
	program.Forwarder
	program.Anchored
} = sessions{}

func (h home) sessions() sessions { return sessions{h, kit.Logs{Format: h}} }

// Dir implements program.Sessions.
func (h home) Dir() string { return string(h) + "/projects" }

// slug is the name of a folder's place among the projects, but for one that is long enough
// to be cut and given a hash. Several folders may share one.
func slug(dir string) string {
	units := utf16.Encode([]rune(dir))
	name := make([]byte, len(units))
	for i, u := range units {
		name[i] = '-'
		if u < utf8.RuneSelf && (unicode.IsLetter(rune(u)) || unicode.IsDigit(rune(u))) {
			name[i] = byte(u)
		}
	}
	return string(name)
}

const longestSlug = 200

// paths remembers where transcripts were found, by home and id.
var paths sync.Map

// Path implements kit.Format. A transcript stays under the folder that it began in when it
// is resumed in another, and moves at /cd.
func (h home) Path(id string) (newest string) {
	if known, _ := paths.Load(string(h) + id); known != nil && files.Exists(known.(string)) {
		return known.(string)
	}
	projects, _ := files.Names(h.Dir())
	var latest files.Stamp
	for _, project := range projects {
		path := h.Dir() + "/" + project + "/" + id + ".jsonl"
		if stamp, err := files.StampOf(path); err == nil && stamp.Modified >= latest.Modified {
			newest, latest = path, stamp
		}
	}
	if newest != "" {
		paths.Store(string(h)+id, newest)
	}
	return newest
}

// NewID implements program.Sessions.
func (home) NewID() string { return uuid.NewString() }

// FirstID implements program.Sessions.
func (h home) FirstID(string) string { return h.NewID() }

// isEmpty reports whether a transcript holds only settings, so that Claude would not resume it.
func (s sessions) isEmpty(id string) bool {
	return s.HoldsOnly(id, func(r kit.Record) bool { return r.Dir == "" && r.Kind == kit.Other })
}

// Successor implements program.Forwarder. In a Claude that ca did not start, the left arrow
// and /background go on with the conversation in a daemon, under a new id.
func (h home) Successor(id string) (successor string) {
	const reach = 1 << 20
	kit.LastLines(h.Path(id), reach, func(text []byte) bool {
		var l struct {
			Type string `json:"type"`
			In   string `json:"continuedInSessionId"`
		}
		if kit.Decode(text, &l); l.Type == "continued-in" {
			successor, _ = program.ParseID(l.In)
		}
		// A prompt since then means that the user has chosen to go on with this one.
		return successor == "" && h.Parse(text).Kind != kit.Prompt
	})
	return successor
}

// idsIn returns the sessions in the projects that pass a test.
func (h home) idsIn(wanted func(project string) bool) (ids []string, _ error) {
	projects, err := files.Names(h.Dir())
	for _, project := range slices.DeleteFunc(projects, func(p string) bool { return !wanted(p) }) {
		names, _ := files.Names(h.Dir() + "/" + project)
		for _, name := range names {
			if id, ok := program.ParseID(strings.TrimSuffix(name, ".jsonl")); ok && id+".jsonl" == name {
				ids = append(ids, id)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids))), err
}

// List implements program.Sessions.
func (h home) List() ([]string, error) { return h.idsIn(func(string) bool { return true }) }

// InFolders implements program.Sessions.
func (s sessions) InFolders(dirs []string) (map[string]program.Info, error) {
	ids, err := s.idsIn(func(project string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool {
			name := slug(dir)
			return project == name || len(name) > longestSlug && strings.HasPrefix(project, name[:longestSlug])
		})
	})
	found, folders := map[string]program.Info{}, files.NewFolders(dirs)
	for _, id := range ids {
		// A tool's cd changes the folder in later records, and so does a resume elsewhere.
		info, _ := s.Info(id)
		info.Folder = folders.Find(info.Cwd)
		if info.Folder == "" {
			info.Folder = folders.Find(s.LastDir(id))
		}
		if info.Folder != "" {
			found[id] = info
		}
	}
	return found, err
}

// Info implements program.Sessions. Its Cwd is the folder that the session began in.
func (s sessions) Info(id string) (program.Info, error) {
	if !s.Has(id) {
		return program.Info{}, fs.ErrNotExist
	}
	info := program.Info{Title: s.Title(id), Updated: s.LastActivity(id)}
	kit.FirstLines(s.Path(id), func(text []byte) bool {
		var l line
		if kit.Decode(text, &l); l.Entrypoint != "cli" {
			info.Client = l.Entrypoint
		}
		info.Cwd = l.Cwd
		return l.Cwd == ""
	})
	return info, nil
}

// Title implements program.Sessions. Claude writes its titles again as the file grows.
func (h home) Title(id string) string {
	const reach = 512 << 10
	var found struct {
		Custom string `json:"customTitle"`
		AI     string `json:"aiTitle"`
		Prompt string `json:"lastPrompt"`
	}
	seen := map[string]bool{}
	kit.LastLines(h.Path(id), reach, func(line []byte) bool {
		for _, kind := range []string{"custom-title", "ai-title", "last-prompt"} {
			if !seen[kind] && bytes.HasPrefix(line, []byte(`{"type":"`+kind)) {
				seen[kind] = true
				_ = json.Unmarshal(line, &found)
			}
		}
		return found.Custom == ""
	})
	return cmp.Or(found.Custom, found.AI, found.Prompt)
}

// Expires implements program.Expirer. Any Claude deletes every folder's old transcripts.
func (h home) Expires(id string) (at time.Time, remedy string) {
	stamp, err := files.StampOf(h.Path(id))
	if err != nil {
		return at, ""
	}
	settings := struct {
		Days int `json:"cleanupPeriodDays"`
	}{30}
	path := string(h) + "/settings.json"
	data, _ := files.Read(path, 1<<20)
	_ = json.Unmarshal([]byte(files.Text(data)), &settings)
	return time.Unix(0, stamp.Modified).AddDate(0, 0, settings.Days), "give it a prompt, or raise cleanupPeriodDays in " + path
}

// Files implements program.Sessions. Its subagents and long tool results are in a folder
// beside its transcript.
func (h home) Files(id string) ([]program.File, error) {
	path := h.Path(id)
	if path == "" {
		return nil, nil
	}
	all, err := kit.FilesIn(string(h), strings.TrimSuffix(path, ".jsonl"))
	return append(all, kit.FileAt(string(h), path, id)), err
}

// PlaceFor implements program.Sessions. With two files of one id, Claude would find neither.
func (h home) PlaceFor(f program.File, id, dir string) string {
	_, below, _ := strings.Cut(strings.TrimPrefix(f.Path, "projects/"), "/")
	if known := h.Path(id); known != "" {
		return filepath.Dir(known) + "/" + below
	}
	name := slug(files.Real(dir))
	return h.Dir() + "/" + name[:min(len(name), longestSlug)] + "/" + below
}
