package program

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ca/internal/environ"
	"ca/internal/recipe"
)

// Kind names a program in the config and in JSON. It is also its executable's name.
type Kind string

// Traits are the plain facts about a program.
type Traits struct {
	Kind Kind
	// Name is what messages call it, and Install is how a user gets or upgrades it.
	Name, Install string
	// Oldest, unless empty, is the first version that can be started on a given session.
	Oldest string
	// OffPath returns where an installer puts the executable without adding it to PATH, or "".
	OffPath func(environ.List) string
	// DataVariable chooses its data folder, which is otherwise DataFolder in the user's home.
	DataVariable, DataFolder string
	// PinFolder is where in that its pins are, or "" if ca is to keep them.
	PinFolder string
	Panel     recipe.Panel
	Marks     Marks

	// ChoosesID is true if it gives a new session an id of its own, whatever a Launch says.
	ChoosesID bool
	// WritesLate is true if a session has no files until its first prompt.
	WritesLate bool
	// AsksFirst is true if it may show a dialog while nothing, not even its argv, names a session.
	AsksFirst bool
	// TellsInTitle is true if its Watcher needs the pane's title.
	TellsInTitle bool
	// HidesCursor is true if it parks the cursor in its input box without showing it.
	HidesCursor bool
	// Styled is true if reading its screen takes a Capture's Solid.
	Styled bool
	// InterruptClears is true if InterruptKey would clear a draft, were the turn to end first.
	InterruptClears bool
	// ClearKey, unless empty, empties the box of a prompt that an interrupt has put back there.
	ClearKey string
}

// DataDirOf returns the data folder of a process that has the environment.
func (t *Traits) DataDirOf(env environ.List) string {
	return cmp.Or(env.Get(t.DataVariable), env.Get("HOME")+"/"+t.DataFolder)
}

// Version returns the one that an executable would run, and fails if that is too old. It may take
// seconds. An executable that does not say is no error: a start shows what is wrong in its own words.
func (t *Traits) Version(ctx context.Context, bin string, env environ.List) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin, "--version")
	cmd.Env, cmd.Dir, cmd.WaitDelay = env, "/", time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", nil
	}
	version := regexp.MustCompile(`\d+\.\d+\.\d+(-\d+)?`).FindString(string(out))
	if Older(version, t.Oldest) {
		return version, fmt.Errorf("%s is %s CLI %s, too old for --session-id (%s or later); upgrade it with `%s`",
			bin, t.Name, version, t.Oldest, t.Install)
	}
	return version, nil
}

// Older reports whether both versions are known, and the first is the earlier. A prerelease, such as
// 1.0.60-2, comes before its release.
func Older(version, other string) bool {
	numbers := func(version string) (parts []int) {
		for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return r == '.' || r == '-' }) {
			n, _ := strconv.Atoi(part)
			parts = append(parts, n)
		}
		if len(parts) == 3 {
			parts = append(parts, math.MaxInt)
		}
		return parts
	}
	return version != "" && slices.Compare(numbers(version), numbers(other)) < 0
}

// Marks are the variables that a program sets for its children. A copy of it that inherited them
// would take itself for a part of another.
type Marks struct {
	// Session, Loader, Tool and Helper are those that tell the fields of an Origin.
	Session, Loader, Tool string
	Helper                []string
	// Variables are all of them, and Entries are those that are its own only with that value.
	Variables, Entries []string
	// OnlyWith, unless empty, is the variable without which the others are the user's own.
	OnlyWith string
}

// Remove returns env without the marks.
func (m Marks) Remove(env environ.List) environ.List {
	if m.OnlyWith != "" && env.Get(m.OnlyWith) == "" {
		return env
	}
	return slices.DeleteFunc(env.Without(m.Variables...), func(entry string) bool { return slices.Contains(m.Entries, entry) })
}

// Origin reads the marks.
func (m Marks) Origin(env environ.List) Origin {
	loader, _ := strconv.Atoi(env.Get(m.Loader))
	return Origin{env.Get(m.Session), loader, env.Get(m.Tool) != "", len(env.Only(m.Helper...)) > 0}
}

// Origin is what a process's environment says of the program that started it.
type Origin struct {
	// Session is set for tools and MCP servers.
	Session string
	// Loader is the pid of the program's outermost process, wrappers aside.
	Loader int
	// Tool is true below a tool's shell, and false for an MCP server.
	Tool bool
	// Helper is true for the program's own detached helpers.
	Helper bool
}
