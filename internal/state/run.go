package state

import (
	"encoding/json"
	"reflect"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/recipe"
)

// Phase is how far a host has got.
type Phase string

// The phases. A host that is killed leaves whichever it was in.
const (
	Starting Phase = "starting" // first start, or a restart after a crash
	Running  Phase = "running"
	Asleep   Phase = "asleep"  // the host has no program, and starts one when it is woken
	Exited   Phase = "exited"  // the user left the program on purpose
	Stopped  Phase = "stopped" // the host was told to end the program, and has
	Failed   Phase = "failed"  // the first start did not come up
	Crashed  Phase = "crashed" // it kept dying, and the host gave up
)

// Run describes an agent's latest program. The host writes it, so that it
// never waits for the agent's lock; for an adopted program, whoever adopts it
// does. Readers take it as a hint and check the processes themselves.
type Run struct {
	header
	// Boot is the boot in which the two IDs mean something.
	Boot string  `json:"boot,omitempty"`
	Host proc.ID `json:"host,omitzero"`
	Live proc.ID `json:"live,omitzero"`
	// Log is the live program's process log.
	Log string `json:"log,omitempty"`
	// Session is the one last seen on screen, and pinned.
	Session string    `json:"session,omitempty"`
	Phase   Phase     `json:"phase"`
	At      time.Time `json:"at"`
	// Tried is the session that the host last started the program on.
	Tried string `json:"tried,omitempty"`
	// Error is the program's own last words, in the phases Failed and Crashed. While
	// Asleep, it is why the last attempt to wake failed.
	Error string `json:"error,omitempty"`

	// Protocol is the version of the host's control socket, for a later ca to go by. It is 0 if
	// the host has none.
	Protocol int `json:"protocol,omitempty"`
	// Build is the host's own.
	Build Build `json:"build,omitzero"`
	// Pane is the id of the pane that the agent runs or last ran in.
	Pane string `json:"pane,omitempty"`
	// Evidence is the rank of the evidence for Session, if that was weaker than
	// the program's own word.
	Evidence string `json:"evidence,omitempty"`
	// Dir is the folder that Session was working in.
	Dir string `json:"dir,omitempty"`
	// HasHistory is true once Session has been seen to hold a conversation.
	HasHistory bool `json:"has_history,omitempty"`
	// Recipe is the one that the host's program came up by. The launch copies it to the record,
	// and if it was interrupted the next command does. A host of an earlier release gives Flags.
	Recipe *recipe.Recipe `json:"recipe,omitempty"`
	Flags  *Flags         `json:"flags,omitempty"`
	// Settings are those last seen on screen in Session. They are nil if the agent has not run it.
	Settings recipe.Settings `json:"settings,omitzero"`
	// Checks is true of a host that holds each process against its recipe, and Checked is the
	// latest to have passed.
	Checks  bool    `json:"checks,omitempty"`
	Checked proc.ID `json:"checked,omitzero"`
	// FlagError is why the host fell back on the agent's earlier flags.
	FlagError string `json:"flag_error,omitempty"`
	// Slept is true from a sleep until the program next comes up. Unlike the phase it outlasts
	// the host, so that a resume brings the agent back asleep.
	Slept bool `json:"slept,omitempty"`
}

// Flags are an agent's own and the config's, from before there were recipes.
type Flags struct {
	Own    []string `json:"own,omitempty"`
	Config []string `json:"config,omitempty"`
}

func (*Run) format() int { return 1 }

// Lasting returns what stays true of the agent's session once its processes
// are gone, for the next run file to begin with.
func (r Run) Lasting() Run {
	return Run{Session: r.Session, Evidence: r.Evidence, Dir: r.Dir, HasHistory: r.HasHistory, Recipe: r.Recipe, Settings: r.Settings}
}

// Equal reports whether two run files say the same.
func (r Run) Equal(other Run) bool { return reflect.DeepEqual(r, other) }

// RunDir returns the folder for run files, views, sockets and hand-over pipes.
func (d Dir) RunDir() string { return string(d) + "/run" }

// SocketPath returns where an agent's host takes requests.
func (d Dir) SocketPath(name string) string { return d.RunDir() + "/" + name + ".sock" }

func (d Dir) runPath(name string) string { return d.RunDir() + "/" + name + ".json" }

// Run loads an agent's run file. A missing or damaged one is empty, and the only
// error is a NewerError.
func (d Dir) Run(name string) (r Run, err error) {
	err = loadOrEmpty(d.runPath(name), &r)
	if r.Boot != proc.Boot() {
		r.Host, r.Live = proc.ID{}, proc.ID{}
	}
	return r, err
}

// SaveRun stores an agent's run file.
func (d Dir) SaveRun(name string, r Run) error {
	r.Boot, r.At = proc.Boot(), time.Now()
	return save(d.runPath(name), &r)
}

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
func (d Dir) View(name string) (v View) {
	_ = loadOrEmpty(d.viewPath(name), &v)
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
