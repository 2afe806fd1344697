package copilot

import (
	"encoding/json"
	"slices"
	"strings"

	"ca/internal/program"
	"ca/internal/program/kit"
	"ca/internal/recipe"
)

// Copilot's own dials. The last three are parts of allow-all that flags can give one by one.
// Its footer does not show them, and only `/allow-all off` takes them away.
const (
	agentMode recipe.Dial = "mode"
	toolsDial recipe.Dial = "tools"
	pathsDial recipe.Dial = "paths"
	urlsDial  recipe.Dial = "urls"
)

// Their values.
const (
	manual, assisted, allowAll   = "manual", "assisted", "allow-all"
	plan, interactive, autopilot = "plan", "interactive", "autopilot"
	asked, allowed               = "asked", "allowed"
)

// allOff is what `/allow-all off` leaves.
var allOff = recipe.Settings{recipe.Permission: manual, toolsDial: asked, pathsDial: asked, urlsDial: asked}

var panel = recipe.Panel{
	Scales: map[recipe.Dial][]string{
		recipe.Permission: {manual, assisted, allowAll}, agentMode: {plan, interactive, autopilot},
		toolsDial: {asked, allowed}, pathsDial: {asked, allowed}, urlsDial: {asked, allowed},
	},
	Usual:    allOff.With(recipe.Settings{agentMode: interactive}),
	Unasked:  recipe.Settings{recipe.Permission: allowAll, toolsDial: allowed},
	Locked:   recipe.Settings{agentMode: plan},
	Reset:    []recipe.Dial{toolsDial, pathsDial, urlsDial},
	AllowAll: "--allow-all",
}

var options = kit.Options{Syntax: syntax, Panel: panel, Known: map[string]kit.Option{
	"--allow-all":        {Sets: recipe.Settings{recipe.Permission: allowAll}},
	"--allow-all-tools":  {Sets: recipe.Settings{toolsDial: allowed}},
	"--allow-all-paths":  {Sets: recipe.Settings{pathsDial: allowed}},
	"--allow-all-urls":   {Sets: recipe.Settings{urlsDial: allowed}},
	"--plan":             {Sets: recipe.Settings{agentMode: plan}},
	"--autopilot":        {Sets: recipe.Settings{agentMode: autopilot}},
	"--mode":             {Dial: agentMode, Value: kit.Word},
	"--model":            {Dial: recipe.Model, Value: kit.Word},
	"--reasoning-effort": {Dial: recipe.Effort, Value: kit.Word},

	"--allow-tool":                        {Effect: recipe.Grants, Value: kit.Rule},
	"--allow-url":                         {Effect: recipe.Grants, Value: kit.Site},
	"--add-dir":                           {Effect: recipe.Grants | recipe.Opens, Value: kit.Path, IsPath: true},
	"--add-github-mcp-tool":               {Effect: recipe.Grants, Value: kit.Names},
	"--add-github-mcp-toolset":            {Effect: recipe.Grants, Value: kit.Names},
	"--enable-mcp-server":                 {Effect: recipe.Grants, Value: kit.Names},
	"--mcp-github-auth":                   {Effect: recipe.Grants, Value: kit.FreeText},
	"--enable-all-github-mcp-tools":       {Effect: recipe.Grants},
	"--allow-all-mcp-server-instructions": {Effect: recipe.Grants},
	"--remote":                            {Effect: recipe.Grants},
	"--remote-export":                     {Effect: recipe.Grants},

	"--deny-tool":            {Effect: recipe.Restricts, Value: kit.Rule},
	"--deny-url":             {Effect: recipe.Restricts, Value: kit.Site},
	"--available-tools":      {Effect: recipe.Restricts | recipe.Lists, Value: kit.Names},
	"--excluded-tools":       {Effect: recipe.Restricts, Value: kit.Names},
	"--disable-mcp-server":   {Effect: recipe.Restricts, Value: kit.Names},
	"--secret-env-vars":      {Effect: recipe.Restricts, Value: kit.Names},
	"--max-ai-credits":       {Effect: recipe.Restricts, Value: kit.Word, Single: true},
	"--disable-builtin-mcps": {Effect: recipe.Restricts},
	"--disallow-temp-dir":    {Effect: recipe.Restricts},
	"--no-remote":            {Effect: recipe.Restricts},
	"--no-remote-export":     {Effect: recipe.Restricts},

	"--additional-mcp-config": {Effect: recipe.Runs, Value: kit.Path, IsPath: true},
	"--plugin-dir":            {Effect: recipe.Runs, Value: kit.Path, IsPath: true},
	"--extension-sdk-path":    {Effect: recipe.Runs, Value: kit.Path},
	"--bash-env":              {Effect: recipe.Runs, Value: kit.Word},
	// An agent's definition lists its tools, and may name MCP servers.
	"--agent": {Effect: recipe.Restricts | recipe.Runs, Value: kit.Word, Single: true},
	// These write where they are told to.
	"--log-dir":           {Effect: recipe.Runs, Value: kit.Path, Single: true},
	"--usage-output-file": {Effect: recipe.Runs, Value: kit.Path},

	"--log-level": {Value: kit.Word, Single: true}, "--context": {Value: kit.Word, Single: true},
	"--auto-tier": {Value: kit.Word}, "--stream": {Value: kit.Word}, "--mouse": {Value: kit.Word}, "--max-autopilot-continues": {Value: kit.Word},
	"--banner": {}, "--screen-reader": {}, "--plain-diff": {}, "--no-color": {}, "--no-mouse": {}, "--no-bash-env": {},
	"--experimental": {}, "--no-experimental": {}, "--no-auto-update": {}, "--no-ask-user": {}, "--no-custom-instructions": {},
	"--disable-client-telemetry": {}, "--enable-memory": {}, "--enable-reasoning-summaries": {},
}}

// Explain implements program.Launcher.
func (Driver) Explain(args []string, at program.Surroundings) []recipe.Flag {
	return options.Explain(syntax.Parse(args), at)
}

// allowAllVariable allows every tool. If it is exactly "true", it also trusts the folder.
const allowAllVariable = "COPILOT_ALLOW_ALL"

// Configured implements program.Launcher.
func (p Driver) Configured(at program.Surroundings) (flags []recipe.Flag) {
	for _, path := range []string{string(p) + "/config.json", string(p) + "/settings.json"} {
		flags = append(flags, kit.FromProgram(path, settingsIn(path))...)
	}
	flags = append(flags, kit.FromProgram("$COPILOT_MODEL", options.Imply("--model", at.Env.Get("COPILOT_MODEL")))...)
	if slices.Contains([]string{"true", "1", "yes", "on", "y"}, strings.ToLower(strings.TrimSpace(at.Env.Get(allowAllVariable)))) {
		flags = append(flags, kit.FromProgram("$"+allowAllVariable, options.ImplyWords("--allow-all-tools"))...)
	}
	for _, name := range []string{"settings.json", "settings.local.json"} {
		flags = append(flags, kit.FromProject(at.Dir, settingsIn(at.Dir+"/.github/copilot/"+name))...)
	}
	return flags
}

var commentLine = kit.LazyRegexp(`(?m)^\s*//.*$`)

// settingsIn returns the flags that one of Copilot's settings files stands for.
func settingsIn(path string) []recipe.Flag {
	var s struct {
		Permission string   `json:"defaultPermissionMode"`
		Mode       string   `json:"defaultMode"`
		Model      string   `json:"model"`
		Effort     string   `json:"effortLevel"`
		DeniedURLs []string `json:"deniedUrls"`
	}
	_ = json.Unmarshal([]byte(commentLine().ReplaceAllString(kit.ReadConfig(path), "")), &s)
	flags := slices.Concat(options.Imply("--mode", s.Mode), options.Imply("--model", s.Model))
	flags = append(flags, options.Imply("--reasoning-effort", s.Effort)...)
	if s.Permission == allowAll {
		flags = append(flags, options.ImplyWords("--allow-all")...)
	}
	return append(flags, options.Imply("--deny-url", s.DeniedURLs...)...)
}
