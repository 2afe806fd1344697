package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"ca/internal/program"
	"ca/internal/program/kit"
	"ca/internal/recipe"
)

// How Codex is asked for settings, and how it tells of them.

// Command implements program.Launcher. A session that has had no prompt cannot be resumed,
// so it gives way to a new one. Without --no-daemon, turns would run in a shared process that
// outlives the pane, and in the environment of whichever agent started that.
func (p Driver) Command(l program.Launch) (program.Start, error) {
	var args []string
	if p.Sessions().Has(l.Session) {
		args = []string{"resume", l.Session}
	}
	flags := syntax.Parse(l.Recipe.Args()).Without("--no-daemon")
	if l.Recipe.Settings[recipe.Permission] == readOnly {
		// Codex refuses to start with both.
		flags = flags.Without("--add-dir")
	}
	args = slices.Concat(args, flags.Args(), askFor(kit.AskingFor(l, p.Sessions())))
	args = append(args, "--no-daemon", "-c", titleSetting, "-C", l.Dir)
	if l.Prompt != "" {
		args = append(args, "--", l.Prompt)
	}
	return program.Start{Args: args, Dir: l.Dir, Env: l.Env}, nil
}

// askFor returns the flags for the settings that the recipe's own leave out. The sandbox is
// always named for a session that is resumed, which has Codex work its folders out afresh.
func askFor(a kit.Asking) (flags []string) {
	override := func(key, value string) {
		if value != "" {
			flags = append(flags, "-c", key+"="+strconv.Quote(value))
		}
	}
	if sandbox := a.Always(recipe.Permission); slices.Contains(panel.Scales[recipe.Permission], sandbox) {
		flags = []string{"--sandbox", sandbox}
	} else {
		override("default_permissions", sandbox)
	}
	override("approval_policy", a.Unless(approval, onRequest))
	override("approvals_reviewer", a.Unless(reviewer, byUser))
	override("model_reasoning_effort", a.Unless(recipe.Effort, ""))
	return append(flags, kit.WithValue("--model", a.Unless(recipe.Model, ""))...)
}

// threadSettings are in the record of each turn, and of each change.
type threadSettings struct {
	Cwd      string          `json:"cwd"`
	Model    string          `json:"model"`
	Approval json.RawMessage `json:"approval_policy"`
	Reviewer string          `json:"approvals_reviewer"`
	// The effort has one name in each kind of record.
	Effort      string `json:"effort"`
	Reasoning   string `json:"reasoning_effort"`
	Permissions struct {
		Type  string `json:"type"`
		Files struct {
			Type    string `json:"type"`
			Entries []struct {
				Access string `json:"access"`
			} `json:"entries"`
		} `json:"file_system"`
	} `json:"permission_profile"`
	Profile struct {
		ID string `json:"id"`
	} `json:"active_permission_profile"`
	// Sandbox is all that older versions record.
	Sandbox struct {
		Type string `json:"type"`
	} `json:"sandbox_policy"`
}

func (t threadSettings) settings() recipe.Settings {
	s := recipe.Settings{recipe.Permission: t.sandbox(), reviewer: usualWord(t.Reviewer)}
	s[recipe.Model], s[recipe.Effort] = t.Model, cmp.Or(t.Effort, t.Reasoning)
	// Every policy but never asks the user about some things.
	if len(t.Approval) > 0 {
		s[approval] = onRequest
	}
	if kit.Plain(t.Approval) == never {
		s[approval] = never
	}
	return s
}

func (t threadSettings) sandbox() string {
	switch p := t.Permissions; {
	case t.Profile.ID != "":
		return usualWord(t.Profile.ID)
	case p.Type == "":
		return t.Sandbox.Type
	case p.Files.Type != "restricted":
		return fullAccess
	}
	for _, entry := range t.Permissions.Files.Entries {
		if entry.Access == "write" {
			return workspaceWrite
		}
	}
	return readOnly
}

// Remembered implements program.Sessions.
func (s sessions) Remembered(id string, since time.Time) recipe.Settings {
	return s.SettingsSince(id, since, recipe.Permission)
}

// presets are the choices of /permissions.
var presets = map[string]recipe.Settings{
	"Read Only":        panel.Usual.With(recipe.Settings{recipe.Permission: readOnly}),
	"Ask for approval": panel.Usual,
	"Approve for me":   panel.Usual.With(recipe.Settings{reviewer: byModel}),
	"Full Access":      {recipe.Permission: fullAccess, approval: never},
}

var modelNotice = kit.LazyRegexp(`^• Model changed to (\S+)(?: (minimal|low|medium|high|xhigh|max))?`)

// ShownSettings implements program.Driver. Until the first prompt there is no transcript, and
// only the notices tell of a change. After it, a reply could imitate them.
func (Driver) ShownSettings(c program.Capture, isBlank bool) (shown recipe.Settings) {
	if !isBlank {
		return nil
	}
	for _, l := range kit.Lines(c.Text) {
		if strings.HasPrefix(l, "  >_ OpenAI Codex") {
			// What is above its banner belongs to an earlier session.
			shown = nil
		}
		for _, start := range []string{"• Permission selection requested: ", "• Permissions updated to "} {
			if preset, isNotice := strings.CutPrefix(l, start); isNotice {
				shown = shown.With(presets[preset])
			}
		}
		if m := modelNotice().FindStringSubmatch(l); m != nil {
			shown = shown.With(recipe.Settings{recipe.Model: m[1], recipe.Effort: m[2]})
		}
	}
	return shown
}
