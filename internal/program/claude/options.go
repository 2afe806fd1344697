package claude

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"ca/internal/program"
	"ca/internal/program/kit"
	"ca/internal/recipe"
)

// Claude's permission modes. Its help calls the default one manual, and its files do not.
const (
	plan, dontAsk, manual     = "plan", "dontAsk", "default"
	acceptEdits, auto, bypass = "acceptEdits", "auto", "bypassPermissions"
)

var panel = recipe.Panel{
	Scales:    map[recipe.Dial][]string{recipe.Permission: {plan, dontAsk, manual, acceptEdits, auto, bypass}},
	Usual:     recipe.Settings{recipe.Permission: manual},
	ByDefault: recipe.Settings{recipe.Permission: auto},
	Unasked:   recipe.Settings{recipe.Permission: bypass},
	AllowAll:  "--dangerously-skip-permissions",
	Covers:    coversModel,
}

// longContext ends the name of a model that is asked for with its larger window.
const longContext = "[1m]"

// coversModel reports whether a name or an alias, such as sonnet, stands for a model in use.
func coversModel(asked, used string) bool {
	if strings.HasSuffix(used, longContext) && !strings.HasSuffix(asked, longContext) {
		return false
	}
	asked = strings.TrimSuffix(asked, longContext)
	return strings.Contains(used, asked) || asked == "opusplan" && kit.ContainsAny(used, "opus", "sonnet")
}

// offerBypass puts bypass among the modes that Shift+Tab reaches.
const offerBypass = "--allow-dangerously-skip-permissions"

// askRule stands for a rule in permissions.ask, for which Claude has no flag. Command puts it in Claude's terms.
const askRule = "--permissions-ask"

// plainOptions are those whose meaning takes no reading of a file.
var plainOptions = kit.Options{Syntax: syntax, Panel: panel, Known: map[string]kit.Option{
	panel.AllowAll:      {Sets: panel.Unasked},
	"--permission-mode": {Dial: recipe.Permission, Value: kit.Word, Read: readMode},
	"--model":           {Dial: recipe.Model, Value: kit.Word},
	"--effort":          {Dial: recipe.Effort, Value: kit.Word},

	offerBypass:        {Effect: recipe.Grants},
	"--allowedTools":   {Effect: recipe.Grants, Value: kit.Rule},
	"--add-dir":        {Effect: recipe.Grants | recipe.Opens, Value: kit.Path, IsPath: true},
	"--chrome":         {Effect: recipe.Grants},
	"--ide":            {Effect: recipe.Grants},
	"--remote-control": {Effect: recipe.Grants},

	"--disallowedTools":        {Effect: recipe.Restricts, Value: kit.Rule},
	askRule:                    {Effect: recipe.Restricts, Value: kit.Rule},
	"--tools":                  {Effect: recipe.Restricts | recipe.Lists, Value: kit.Names},
	"--restricted":             {Effect: recipe.Restricts | recipe.Caps},
	"--strict-mcp-config":      {Effect: recipe.Restricts},
	"--disable-slash-commands": {Effect: recipe.Restricts},
	"--no-chrome":              {Effect: recipe.Restricts},

	"--mcp-config": {Effect: recipe.Runs, Value: kit.Path, IsPath: true},
	"--plugin-dir": {Effect: recipe.Runs, Value: kit.Path, IsPath: true},
	"--plugin-url": {Effect: recipe.Runs, Value: kit.FreeText},
	// These write where they are told to.
	"--debug-file": {Effect: recipe.Runs, Value: kit.Path},
	"--file":       {Effect: recipe.Runs, Value: kit.FreeText},

	// These leave out or bring in whole sets of rules and hooks.
	"--agent":           {Effect: recipe.Unknown, Value: kit.Word, Single: true},
	"--agents":          {Effect: recipe.Unknown, Value: kit.FreeText},
	"--setting-sources": {Effect: recipe.Unknown, Value: kit.Names},
	"--safe-mode":       {Effect: recipe.Unknown},
	"--bare":            {Effect: recipe.Unknown},

	"--append-system-prompt": {Value: kit.FreeText}, "--system-prompt": {Value: kit.FreeText},
	"--append-system-prompt-file": {Effect: recipe.Runs, Value: kit.Path, IsPath: true},
	"--system-prompt-file":        {Effect: recipe.Runs, Value: kit.Path, IsPath: true},
	"--fallback-model":            {Value: kit.Names, Single: true},
	"--autocompact":               {Value: kit.Word}, "--betas": {Value: kit.Names}, "--system-prompt-snapshot": {Value: kit.Word},
	"--debug": {}, "--verbose": {}, "--brief": {}, "--ax-screen-reader": {}, "--exclude-dynamic-system-prompt-sections": {},
}}

var options = plainOptions.With("--settings", kit.Option{Value: kit.Path, IsPath: true, Single: true, Read: readSettingsFlag})

// Explain implements program.Launcher.
func (Driver) Explain(args []string, at program.Surroundings) []recipe.Flag {
	flags, _ := syntax.Split(args)
	return options.Explain(flags, at)
}

func readMode(m *recipe.Meaning, values []string, _ program.Surroundings) []recipe.Flag {
	if values[0] == "manual" {
		m.Sets = panel.Usual
	}
	return nil
}

func readSettingsFlag(m *recipe.Meaning, values []string, _ program.Surroundings) (implied []recipe.Flag) {
	text := values[0]
	if len(m.Needs) > 0 {
		text = kit.ReadConfig(m.Needs[0])
	}
	implied, m.Effect = readSettings(text)
	return implied
}

// settingEffects are those of the settings that no flag stands for. Any other may do anything.
var settingEffects = map[string]recipe.Effect{
	"permissions": 0, "model": 0, "effortLevel": 0, "$schema": 0, "theme": 0, "outputStyle": 0, "cleanupPeriodDays": 0, "language": 0,
	"env": recipe.Runs, "statusLine": recipe.Runs, "apiKeyHelper": recipe.Runs, "hooks": recipe.Runs | recipe.Restricts,
	"permissions.defaultMode": 0, "permissions.deny": 0, "permissions.allow": recipe.Grants,
	"permissions.additionalDirectories": recipe.Grants | recipe.Opens,
	"permissions.ask":                   0, "permissions.disableBypassPermissionsMode": recipe.Restricts,
}

// readSettings returns the flags that Claude's settings stand for, and what else those may do.
func readSettings(text string) (implied []recipe.Flag, effect recipe.Effect) {
	var s struct {
		Model       string          `json:"model"`
		Effort      string          `json:"effortLevel"`
		Permissions json.RawMessage `json:"permissions"`
	}
	var permissions struct {
		Mode string   `json:"defaultMode"`
		Deny []string `json:"deny"`
		Ask  []string `json:"ask"`
	}
	if !json.Valid([]byte(text)) {
		return nil, recipe.Unknown
	}
	kit.Decode([]byte(text), &s)
	kit.Decode(s.Permissions, &permissions)
	for prefix, object := range map[string]json.RawMessage{"": []byte(text), "permissions.": s.Permissions} {
		for name := range kit.Members(object) {
			own, isKnown := settingEffects[prefix+name]
			if !isKnown {
				own = recipe.Unknown
			}
			effect |= own
		}
	}
	mode := plainOptions.Imply("--permission-mode", permissions.Mode)
	for _, f := range mode {
		effect |= f.Effect & recipe.Grants
	}
	implied = slices.Concat(mode, plainOptions.Imply("--model", s.Model), plainOptions.Imply("--effort", s.Effort))
	implied = append(implied, plainOptions.Imply("--disallowedTools", permissions.Deny...)...)
	for _, rule := range permissions.Ask {
		implied = append(implied, plainOptions.ImplyWords(askRule+"="+rule)...)
	}
	return implied, effect
}

// Configured implements program.Launcher. Claude reads a project's settings where it is started.
func (p Driver) Configured(at program.Surroundings) (flags []recipe.Flag) {
	in := func(path string) []recipe.Flag {
		implied, _ := readSettings(kit.ReadConfig(path))
		return implied
	}
	sources := strings.Split(cmp.Or(syntax.Parse(at.Args).Value("--setting-sources"), "user,project,local"), ",")
	if path := string(p) + "/settings.json"; slices.Contains(sources, "user") {
		flags = kit.FromProgram(path, in(path))
	}
	flags = append(flags, kit.FromProgram("$ANTHROPIC_MODEL", plainOptions.Imply("--model", at.Env.Get("ANTHROPIC_MODEL")))...)
	if slices.Contains(sources, "project") {
		flags = append(flags, kit.FromProject(at.Dir, in(at.Dir+"/.claude/settings.json"))...)
	}
	if slices.Contains(sources, "local") {
		flags = append(flags, kit.FromProject(at.Dir, in(at.Dir+"/.claude/settings.local.json"))...)
	}
	return flags
}
