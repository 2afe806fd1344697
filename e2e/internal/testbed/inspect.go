package testbed

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ca/internal/proc"
)

// What is true of the bed, found without ca's own ways of finding it.

// Process is one of the bed's.
type Process struct {
	proc.Process
	Argv []string
}

// Processes returns those that were started in the bed, which have its HOME.
func (b *Bed) Processes() (found []Process) {
	table, err := proc.Read()
	b.Must(err)
	homes := map[int]string{}
	var hidden []int
	for _, p := range table.All() {
		env := proc.Environ(p.PID)
		if homes[p.PID] = env.Get("HOME"); env == nil && proc.Mine(p.PID) {
			hidden = append(hidden, p.PID)
		}
	}
	// macOS hides the environment of its own programs, so their folder decides.
	dirs := proc.Cwds(hidden)
	for _, p := range table.All() {
		if homes[p.PID] == b.Home || strings.HasPrefix(dirs[p.PID]+"/", b.Root+"/") {
			if argv := proc.Argv(p.PID); len(argv) > 0 {
				found = append(found, Process{p, argv})
			}
		}
	}
	return found
}

// Find returns the processes that have the text in their argv.
func (b *Bed) Find(text string) []Process {
	return slices.DeleteFunc(b.Processes(), func(p Process) bool {
		return filepath.Base(p.Argv[0]) == "tmux" || !strings.Contains(strings.Join(p.Argv, " "), text)
	})
}

// Natives returns the interactive Copilots, without npm's wrappers, oldest first.
func (b *Bed) Natives() []Process {
	found := slices.DeleteFunc(b.Processes(), func(p Process) bool {
		return filepath.Base(p.Argv[0]) != "copilot" || slices.Contains(p.Argv, "-p") || !strings.Contains(strings.Join(p.Argv, " "), "--session-id")
	})
	slices.SortStableFunc(found, func(a, b Process) int { return a.Started.Compare(b.Started) })
	return found
}

// Copilots is Natives without the loaders that 1.0.63 puts above itself.
func (b *Bed) Copilots() []Process {
	all := b.Natives()
	return slices.DeleteFunc(slices.Clone(all), func(p Process) bool {
		return b.Log(p) == "" && slices.ContainsFunc(all, func(child Process) bool { return child.Parent == p.PID })
	})
}

// Log returns the text of a Copilot's process log.
func (b *Bed) Log(p Process) string {
	paths, _ := filepath.Glob(b.Home + "/.copilot/logs/process-*-" + strconv.Itoa(p.PID) + ".log")
	if len(paths) == 0 {
		return ""
	}
	return b.Read(paths[len(paths)-1])
}

// Shown returns the session that a Copilot last brought on screen, or "".
func (b *Bed) Shown(p Process) string {
	const mark = "] Registering foreground session: "
	log := b.Log(p)
	i := strings.LastIndex(log, mark)
	if i < 0 {
		return ""
	}
	id, _, _ := strings.Cut(log[i+len(mark):], "\n")
	return id
}

// Workspace returns an agent's folder in the default base.
func (b *Bed) Workspace(name string) string { return b.Home + "/copilot-workspace/agent-" + name }

// State returns a path in ca's state folder.
func (b *Bed) State(name string) string { return b.Home + "/.local/state/ca/" + name }

// Session returns a session's folder.
func (b *Bed) Session(id string) string { return b.Home + "/.copilot/session-state/" + id }

// PinPath returns the file of an agent's pin.
func (b *Bed) PinPath(name string) string { return b.Home + "/.copilot/agents/" + name + ".sid" }

// Pin returns an agent's pin, or "".
func (b *Bed) Pin(name string) string { return strings.TrimSpace(b.Read(b.PinPath(name))) }

// Events returns the content of each of a session's events of one type.
func (b *Bed) Events(session, kind string) (contents []string) {
	for line := range strings.Lines(b.Read(b.Session(session) + "/events.jsonl")) {
		var e struct {
			Type string
			Data struct{ Content string }
		}
		if json.Unmarshal([]byte(line), &e) == nil && e.Type == kind {
			contents = append(contents, e.Data.Content)
		}
	}
	return contents
}

// Read returns a file's text, or "" if it cannot be read.
func (b *Bed) Read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// Write writes a file, with its folder. One that starts with #! can be run.
func (b *Bed) Write(path, text string) {
	b.T.Helper()
	mode := os.FileMode(0o600)
	if strings.HasPrefix(text, "#!") {
		mode = 0o700
	}
	b.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	// A script that this process had open for writing during another
	// goroutine's fork could not be run, so a child writes it.
	if mode == 0o700 {
		b.Expect(b.Start(text, "/bin/sh", "-c", `rm -f "$0" && cat >"$0" && chmod 700 "$0"`, path).Wait(), 0)
		return
	}
	b.Must(os.WriteFile(path, []byte(text), mode))
}

// Config writes config.toml.
func (b *Bed) Config(text string) { b.T.Helper(); b.Write(b.Home+"/.config/ca/config.toml", text) }
