package codex

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/program/kit"
	"ca/internal/recipe"
)

// Codex's permission is its sandbox, or a profile that the user has defined. These dials say
// whether it may ask to leave that, and who answers.
const approval, reviewer recipe.Dial = "approval", "reviewer"

// Their values.
const (
	readOnly, workspaceWrite, fullAccess = "read-only", "workspace-write", "danger-full-access"
	onRequest, never                     = "on-request", "never"
	byUser, byModel                      = "user", "auto_review"
)

var panel = recipe.Panel{
	Scales: map[recipe.Dial][]string{
		recipe.Permission: {readOnly, workspaceWrite, fullAccess}, approval: {onRequest, never}, reviewer: {byUser, byModel},
	},
	Usual:         recipe.Settings{recipe.Permission: workspaceWrite, approval: onRequest, reviewer: byUser},
	Unasked:       recipe.Settings{recipe.Permission: fullAccess},
	WritesUsually: true,
	AllowAll:      "--dangerously-bypass-approvals-and-sandbox",
}

// otherWords are other spellings of values. The older approval policies all leave it to the user.
var otherWords = map[string]string{
	":read-only": readOnly, ":workspace": workspaceWrite, ":danger-full-access": fullAccess, ":danger-no-sandbox": fullAccess,
	"untrusted": onRequest, "on-failure": onRequest, "guardian_subagent": byModel,
}

func usualWord(value string) string { return cmp.Or(otherWords[value], value) }

var plainOptions = kit.Options{Syntax: syntax, Panel: panel, Known: map[string]kit.Option{
	panel.AllowAll:       {Sets: recipe.Settings{recipe.Permission: fullAccess, approval: never}},
	"--approve-for-me":   {Sets: panel.Usual.With(recipe.Settings{reviewer: byModel})},
	"--full-auto":        {Sets: recipe.Settings{recipe.Permission: workspaceWrite, approval: onRequest}},
	"--sandbox":          {Dial: recipe.Permission, Value: kit.Word},
	"--ask-for-approval": {Dial: approval, Value: kit.Word, Read: readApproval},
	"--model":            {Dial: recipe.Model, Value: kit.Word},
	"--config":           {Value: kit.FreeText, Read: readOverride},

	"--add-dir":                       {Effect: recipe.Grants | recipe.Opens, Value: kit.Path, IsPath: true},
	"--search":                        {Effect: recipe.Grants},
	"--dangerously-bypass-hook-trust": {Effect: recipe.Grants | recipe.Runs},
	// A feature may be a tool, or a guard.
	"--enable":  {Effect: recipe.Unknown, Value: kit.Word},
	"--disable": {Effect: recipe.Unknown, Value: kit.Word},

	"--local-provider": {Value: kit.Word},
	"--oss":            {}, "--strict-config": {}, "--no-alt-screen": {}, "--no-daemon": {},
}}

// Explain implements program.Launcher.
func (p Driver) Explain(args []string, at program.Surroundings) []recipe.Flag {
	readProfile := func(m *recipe.Meaning, values []string, _ program.Surroundings) (implied []recipe.Flag) {
		path := string(p) + "/" + values[0] + ".config.toml"
		implied, m.Effect = readConfig(path)
		// A profile that is missing here may say anything on a machine that has it.
		if !files.Exists(path) {
			m.Effect = recipe.Unknown
		}
		return implied
	}
	flags, _ := syntax.Split(args)
	return plainOptions.With("--profile", kit.Option{Value: kit.Word, Single: true, Read: readProfile}).Explain(flags, at)
}

// dialKeys are the keys of the config that turn a dial. Of two for one dial, the later wins.
var dialKeys = []struct {
	key  string
	dial recipe.Dial
}{
	{"sandbox_mode", recipe.Permission}, {"default_permissions", recipe.Permission}, {"approval_policy", approval},
	{"approvals_reviewer", reviewer}, {"model", recipe.Model}, {"model_reasoning_effort", recipe.Effort},
}

// keyEffects are those of the other keys, by their first part. Any other may do anything.
var keyEffects = map[string]recipe.Effect{
	"model_verbosity": 0, "model_reasoning_summary": 0, "plan_mode_reasoning_effort": 0, "model_context_window": 0, "service_tier": 0,
	"model_auto_compact_token_limit": 0, "personality": 0, "hide_agent_reasoning": 0, "check_for_update_on_startup": 0, "tui": 0,
	"developer_instructions": 0, "mcp_servers": recipe.Runs, "notify": recipe.Runs, "hooks": recipe.Runs | recipe.Restricts,
	// Another provider would be sent the conversation.
	"model_provider": recipe.Grants, "model_providers": recipe.Grants | recipe.Runs,
}

// meaningOfKey returns what one key of the config does. isText is false for a table or a list.
func meaningOfKey(key, value string, isText bool) (sets recipe.Settings, effect recipe.Effect) {
	for _, d := range dialKeys {
		if d.key == key && isText && value != "" {
			return recipe.Settings{d.dial: usualWord(value)}, 0
		}
	}
	top, _, _ := strings.Cut(key, ".")
	switch effect, isKnown := keyEffects[top]; {
	case isKnown:
		return nil, effect
	case value == "true" && key == "sandbox_workspace_write.network_access", key == "sandbox_workspace_write.writable_roots":
		return nil, recipe.Grants | recipe.Opens
	case value == "false" && key == "sandbox_workspace_write.network_access", value == "disabled" && key == "web_search",
		value == "true" && strings.HasPrefix(key, "sandbox_workspace_write.exclude_"):
		return nil, recipe.Restricts
	}
	return nil, recipe.Unknown
}

func readApproval(m *recipe.Meaning, values []string, _ program.Surroundings) []recipe.Flag {
	m.Sets = recipe.Settings{approval: usualWord(values[0])}.With()
	return nil
}

// readOverride explains -c key=value.
func readOverride(m *recipe.Meaning, values []string, _ program.Surroundings) []recipe.Flag {
	key, value, _ := strings.Cut(values[0], "=")
	key, value = strings.TrimSpace(key), strings.Trim(strings.TrimSpace(value), `"'`)
	m.Sets, m.Effect = meaningOfKey(key, value, !kit.StartsWith(value, "{", "["))
	isPreference := m.Effect == 0 && key != "developer_instructions"
	isPlain := kit.Word(key) && kit.Word(strings.TrimPrefix(value, ":"))
	m.Harmless = isPlain && (isPreference || m.Effect == recipe.Restricts || value == "true" || value == "false")
	return nil
}

// readConfig returns the flags that a config file stands for, and what else it may do.
func readConfig(path string) (implied []recipe.Flag, effect recipe.Effect) {
	var top map[string]toml.Primitive
	meta, err := toml.Decode(kit.ReadConfig(path), &top)
	if err != nil {
		return nil, recipe.Unknown
	}
	texts := map[string]string{}
	for key, value := range top {
		var text string
		isText := meta.PrimitiveDecode(value, &text) == nil
		sets, own := meaningOfKey(key, text, isText)
		texts[key], effect = text, effect|own|panel.EffectOf(sets)&recipe.Grants
	}
	for _, d := range dialKeys {
		if texts[d.key] != "" {
			implied = append(implied, plainOptions.ImplyWords("-c", d.key+"="+texts[d.key])...)
		}
	}
	return implied, effect
}

// Configured implements program.Launcher. A project's config may be in any folder up to its top.
func (p Driver) Configured(at program.Surroundings) []recipe.Flag {
	var project []recipe.Flag
	for dir := at.Dir; filepath.IsAbs(dir) && dir != "/" && dir != at.Env.Get("HOME"); dir = filepath.Dir(dir) {
		implied, _ := readConfig(dir + "/.codex/config.toml")
		project = append(implied, project...)
		if files.Exists(dir + "/.git") {
			break
		}
	}
	path := string(p) + "/config.toml"
	own, _ := readConfig(path)
	return slices.Concat(kit.FromProgram(path, own), kit.FromProject(at.Dir, project))
}
