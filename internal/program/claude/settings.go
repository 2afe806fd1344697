package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/kit"
	"ca/internal/recipe"
)

// How Claude is asked for settings, and how it tells of them.

// Command implements program.Launcher. --resume fails for a session that has had no prompt,
// and --session-id for one that has a file.
func (p Driver) Command(l program.Launch) (program.Start, error) {
	h := home(p).sessions()
	// The left arrow and /background would move the conversation into a daemon.
	env, args := l.Env.With("CLAUDE_CODE_DISABLE_AGENT_VIEW=1"), []string{"--resume", l.Session}
	switch {
	case !h.Has(l.Session):
		args[0] = "--session-id"
	case h.isEmpty(l.Session):
		args = []string{"--session-id", h.NewID()}
	}
	args = slices.Concat(args, argsOf(l.Recipe), askFor(kit.AskingFor(l, h), l.Recipe))
	if l.Prompt != "" {
		args = append(args, "--", l.Prompt)
	}
	return program.Start{Args: args, Dir: program.ProjectDir(h, l.Session, l.Dir), Env: env}, nil
}

// argsOf returns the recipe's flags, with its askRules as settings. Claude takes only one
// --settings, so beside another they are denied instead.
func argsOf(r recipe.Recipe) (args []string) {
	var rules []string
	for _, f := range r.Passed() {
		if rule, isAsk := strings.CutPrefix(f.Words[0], askRule+"="); isAsk {
			rules = append(rules, rule)
		} else {
			args = append(args, f.Words...)
		}
	}
	switch {
	case rules == nil:
		return args
	case slices.ContainsFunc(r.Passed(), func(f recipe.Flag) bool { return f.Name == "--settings" }):
		return slices.Concat(args, []string{"--disallowedTools"}, rules)
	}
	list, _ := json.Marshal(rules)
	return append(args, "--settings", `{"permissions":{"ask":`+string(list)+`}}`)
}

// askFor returns the flags for the settings that the recipe's own leave out. A session restores
// no effort, and after a kill an earlier mode than its last.
func askFor(a kit.Asking, r recipe.Recipe) []string {
	model := a.Unless(recipe.Model, "")
	if a.Implied[recipe.Model] != "" {
		// /model writes Claude's settings, but a session goes on with the model of its last reply.
		model = a.Always(recipe.Model)
	}
	if a.Remembered != nil && r.Settings[recipe.Model] == "" && a.Remembered[recipe.Model] != "" {
		// The model was asked for last time, and no longer is.
		model = "default"
	}
	flags := slices.Concat(kit.WithValue("--permission-mode", a.Always(recipe.Permission)), kit.WithValue("--model", model))
	flags = append(flags, kit.WithValue("--effort", a.Always(recipe.Effort))...)
	leftBypassOnScreen := r.Launch[recipe.Permission] == bypass && r.Origins[recipe.Permission].Source == recipe.Screen
	// In plan mode, a Claude that could bypass permissions runs any command unasked.
	if mode := a.Unsaid[recipe.Permission]; leftBypassOnScreen && mode != bypass && mode != plan {
		flags = append(flags, offerBypass)
	}
	return flags
}

// requested is the model of the latest request. In plan mode that may not be the one chosen.
const requested recipe.Dial = "requested"

// typed is the latest /model command's argument, which says more than the title that it prints.
const typed recipe.Dial = "typed"

var (
	modelSet   = kit.LazyRegexp("^<local-command-stdout>Set model to (?:`|\x1b\\[1m)([^`\x1b]+)")
	modelTyped = kit.LazyRegexp(`(?s)^<command-name>/model</command-name>.*<command-args>([^<]*)<`)
	effortSet  = kit.LazyRegexp(`^<local-command-stdout>Set effort level to (low|medium|high|xhigh|max)\b`)
	// A model is named for people, as in "Sonnet 5.6 (1M context)".
	modelTitle = kit.LazyRegexp(`^([A-Z][a-z]+) \d`)
)

// settings returns those that a line tells of.
func (l line) settings() recipe.Settings {
	if l.Type == "assistant" && !l.IsError && l.Message.Model != "<synthetic>" {
		return recipe.Settings{requested: cmp.Or(l.RequestedModel, l.Message.Model), recipe.Effort: l.Effort}
	}
	if l.Type != "user" {
		return nil
	}
	s := recipe.Settings{recipe.Permission: l.PermissionMode}
	// What a person has typed may imitate a command's output.
	if l.Source != "" || !bytes.HasPrefix(l.Message.Content, []byte(`"<`)) {
		return s
	}
	text := kit.Plain(l.Message.Content)
	if m := modelTyped().FindStringSubmatch(text); m != nil {
		s[typed] = cmp.Or(strings.TrimSpace(m[1]), "(chosen from the list)")
	}
	if m := effortSet().FindStringSubmatch(text); m != nil {
		s[recipe.Effort] = m[1]
	}
	if m := modelSet().FindStringSubmatch(text); m != nil {
		s[recipe.Model] = aliasOf(m[1])
		s[requested] = s[recipe.Model]
	}
	return s
}

// aliasOf returns what --model takes for a model that /model has named, or "".
func aliasOf(title string) string {
	switch m := modelTitle().FindStringSubmatch(title); {
	case m != nil && strings.Contains(title, "1M"):
		return strings.ToLower(m[1]) + longContext
	case m != nil:
		return strings.ToLower(m[1])
	case recipe.IsPlain(title):
		return title
	}
	return ""
}

// modelAndEffort returns those that the records add up to.
func modelAndEffort(recorded recipe.Settings) recipe.Settings {
	model, used, name := recorded[recipe.Model], recorded[requested], recorded[typed]
	namesModel := recipe.IsPlain(name) && (coversModel(model, name) || coversModel(name, model))
	if used != "" && used == model && namesModel {
		model, used = name, name
	}
	// A request's record need not say that the larger window was chosen.
	isUsedWithLongContext := strings.HasSuffix(model, longContext) && coversModel(model, used)
	if used != "" && recorded[recipe.Permission] != plan && !isUsedWithLongContext {
		model = used
	}
	return recipe.Settings{recipe.Model: model, recipe.Effort: recorded[recipe.Effort]}.With()
}

// Remembered implements program.Sessions.
func (s sessions) Remembered(id string, since time.Time) recipe.Settings {
	recorded := s.SettingsSince(id, since, recipe.Permission, requested)
	return modelAndEffort(recorded).With(recipe.Settings{recipe.Permission: recorded[recipe.Permission]})
}

// footerModes are the modes by the words with which the footer begins.
var footerModes = map[string]string{
	"plan": plan, "don't": dontAsk, "manual": manual, "accept": acceptEdits, "auto": auto, "bypass": bypass,
}

// ShownSettings implements program.Driver. Only the footer tells of a change of mode before the
// next prompt. It comes after the user's status line, which may say anything.
func (Driver) ShownSettings(c program.Capture, _ bool) recipe.Settings {
	lines := kit.Lines(c.Text)
	_, bottom, isBox := kit.BoxAround(lines, c.CursorY)
	if !isBox {
		return nil
	}
	for _, l := range slices.Backward(lines[bottom+1:]) {
		words := strings.Fields(strings.TrimPrefix(strings.TrimSpace(l), "-- INSERT --"))
		if len(words) > 1 && (words[0] == "⏵⏵" || words[0] == "⏸") && footerModes[words[1]] != "" {
			return recipe.Settings{recipe.Permission: footerModes[words[1]]}
		}
	}
	return nil
}

// worktreeState begins the record of a worktree that Claude has entered by its own tool, or left.
const worktreeState = `{"type":"worktree-state"`

// Anchor implements program.Anchored.
func (h home) Anchor(id string) (anchor program.Anchor) {
	const reach = 64 << 20
	kit.LastLines(h.Path(id), reach, func(text []byte) bool {
		var l struct {
			Worktree struct {
				Path   string `json:"worktreePath"`
				Origin string `json:"originalCwd"`
			} `json:"worktreeSession"`
		}
		if !bytes.HasPrefix(text, []byte(worktreeState)) {
			return true
		}
		if kit.Decode(text, &l); l.Worktree.Path != "" && files.CheckDir(l.Worktree.Path) == nil {
			anchor = program.Anchor{Dir: l.Worktree.Path, From: l.Worktree.Origin}
		}
		return false
	})
	return anchor
}

// withoutAnchor returns a line of a transcript as it is in a copy that works elsewhere.
func withoutAnchor(text []byte) []byte {
	for _, start := range []string{worktreeState, `{"type":"relocated"`} {
		if rest, isAnchor := bytes.CutPrefix(text, []byte(start)); isAnchor {
			return append([]byte(strings.TrimSuffix(start, `"`)+`-before-fork"`), rest...)
		}
	}
	return text
}
