package copilot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.yaml.in/yaml/v3"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// Home is Copilot's data folder, $COPILOT_HOME.
type Home string

var _ interface {
	program.Sessions
	program.Locker
	program.Rememberer
	program.Repairer
	program.SharedStore
} = Home("")

// Dir implements program.Sessions.
func (h Home) Dir() string { return string(h) + "/session-state" }

func (h Home) session(id string) string { return h.Dir() + "/" + id }

func (h Home) events(id string) string { return h.session(id) + "/events.jsonl" }

func (h Home) workspaceFile(id string) string { return h.session(id) + "/workspace.yaml" }

func (h Home) logs() string { return string(h) + "/logs" }

// Has reports whether the session has a folder.
func (h Home) Has(id string) bool { return id != "" && files.Exists(h.session(id)) }

// List implements program.Sessions.
func (h Home) List() ([]string, error) {
	names, err := files.Names(h.Dir())
	return slices.DeleteFunc(names, func(name string) bool {
		id, _ := program.ParseID(name)
		return id != name
	}), err
}

// Size implements program.Sessions.
func (h Home) Size(id string) int64 {
	stamp, _ := files.StampOf(h.events(id))
	return stamp.Size
}

// promptSearch bounds the search for a first prompt. Only a conversation makes a
// log longer than this.
const promptSearch = 4 << 20

// Unprompted implements program.Sessions.
func (h Home) Unprompted(id string) bool {
	data, err := files.Read(h.events(id), promptSearch)
	return files.Missing(err) || err == nil && !bytes.Contains(data, []byte(`"user.message"`))
}

// FirstID implements program.Sessions, as the shell launcher derives it, so that both agree
// on a first session.
func (Home) FirstID(agent string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("remote-agent-stack/"+agent)).String()
}

// NewID implements program.Sessions.
func (Home) NewID() string { return uuid.NewString() }

const maxInfoSize = 1 << 20

// readInfo reads a session's workspace.yaml without parsing it.
func (h Home) readInfo(id string) ([]byte, error) {
	return files.Read(h.workspaceFile(id), maxInfoSize)
}

// Info reads a session's workspace.yaml.
func (h Home) Info(id string) (program.Info, error) {
	data, err := h.readInfo(id)
	if err != nil {
		return program.Info{}, err
	}
	return parseInfo(data)
}

// Title implements program.Sessions. Parsing one entry takes a fraction of the time.
func (h Home) Title(id string) string {
	data, _ := h.readInfo(id)
	name := entryOf("name:", data)
	if words, isPlain := plainName(name); isPlain {
		return words
	}
	info, _ := parseInfo(slices.Concat(name, []byte("\n"), entryOf("summary:", data)))
	return info.Title
}

// plainName reads a name entry that is only words, as most are. A listing would otherwise spend
// a tenth of its time on making parsers.
func plainName(entry []byte) (words string, isPlain bool) {
	words, isName := strings.CutPrefix(strings.TrimSuffix(string(entry), "\n"), "name: ")
	if last := len(words) - 1; last > 0 && words[0] == words[last] && (words[0] == '"' || words[0] == '\'') {
		words = words[1:last]
	}
	isLetter := func(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }
	isOdd := func(r rune) bool { return !isLetter(r) && !strings.ContainsRune("0123456789 .,/-", r) }
	return words, isName && strings.IndexFunc(words, isLetter) == 0 && !strings.ContainsFunc(words, isOdd) &&
		!strings.HasSuffix(words, " ") && !strings.EqualFold(words, "null")
}

// entryOf cuts an entry, with the lines that it is folded over, out of a workspace.yaml.
func entryOf(key string, data []byte) (entry []byte) {
	for line := range bytes.Lines(data) {
		continues := entry != nil && (line[0] == ' ' || len(bytes.TrimSpace(line)) == 0)
		if entry != nil && !continues {
			return entry
		}
		if continues || bytes.HasPrefix(line, []byte(key)) {
			entry = append(entry, line...)
		}
	}
	return entry
}

// ownClient is how Copilot names itself as a session's maker.
const ownClient = "github/cli"

// parseInfo parses workspace.yaml.
func parseInfo(data []byte) (program.Info, error) {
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
		return program.Info{}, fmt.Errorf("not YAML: %w", err)
	}
	if doc == nil {
		return program.Info{}, errors.New("empty")
	}
	info := program.Info{Cwd: doc.Cwd, Client: doc.Client, Title: cmp.Or(doc.Name, doc.Summary), Summaries: doc.Summaries}
	// Copilot's own sessions have no Client, as in early versions, which recorded none.
	if info.Client == ownClient {
		info.Client = ""
	}
	info.Updated, _ = time.Parse(time.RFC3339, doc.Updated)
	return info, nil
}

// CarryOverPrompt tells a fresh session where an old one left its notes.
func (h Home) CarryOverPrompt(old string) string {
	dir := h.session(old)
	return fmt.Sprintf("This session takes over from an earlier one, %s. Catch up from what it left, where present: "+
		"the plan in %s, the checkpoints in %s/ and the files in %s/. Do not read its events.jsonl, which is very large. "+
		"Then say briefly where the work stands.",
		old, filepath.Join(dir, "plan.md"), filepath.Join(dir, "checkpoints"), filepath.Join(dir, "files"))
}

// Files implements program.Sessions. Snapshots for a rewind are of this machine's files.
func (h Home) Files(id string) ([]program.File, error) {
	all, err := kit.FilesIn(string(h), h.session(id), "events.jsonl", "inuse.", ".", "rewind-", "session.db-shm")
	if files.Exists(h.events(id)) {
		all = append(all, kit.FileAt(string(h), h.events(id), id))
	}
	return all, err
}

// PlaceFor implements program.Sessions.
func (h Home) PlaceFor(f program.File, _, _ string) string { return string(h) + "/" + f.Path }

// InFolders implements program.Sessions. It keeps no cache to go stale.
func (h Home) InFolders(dirs []string) (map[string]program.Info, error) {
	byEntry, err := h.byCwdEntry()
	if err != nil {
		return nil, err
	}
	entries, folders := slices.Collect(maps.Keys(byEntry)), files.NewFolders(dirs)
	// Another session's folder may be on a drive that no longer answers.
	matches := files.Each(entries, 2*files.Patience, func(entry string) string {
		info, _ := parseInfo([]byte(entry))
		return folders.Find(info.Cwd)
	}, func(string) string { return "" })
	found := map[string]program.Info{}
	for i, entry := range entries {
		if matches[i] == "" {
			continue
		}
		for _, id := range byEntry[entry] {
			if info, err := h.Info(id); err == nil {
				info.Folder = matches[i]
				found[id] = info
			}
		}
	}
	return found, nil
}

// byCwdEntry groups all sessions by the text that records their folder. Parsing
// a file costs far more than reading it, so each such text is parsed only once.
func (h Home) byCwdEntry() (map[string][]string, error) {
	ids, err := h.List()
	if err != nil {
		return nil, fmt.Errorf("cannot list Copilot's sessions: %w", err)
	}
	var mu sync.Mutex
	var wg sync.WaitGroup
	groups := map[string][]string{}
	for part := range slices.Chunk(ids, len(ids)/runtime.GOMAXPROCS(0)+1) {
		wg.Go(func() {
			for _, id := range part {
				data, _ := h.readInfo(id)
				if entry := entryOf("cwd:", data); entry != nil {
					data = entry
				}
				mu.Lock()
				groups[string(data)] = append(groups[string(data)], id)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	return groups, nil
}
