package copilot

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
	"ca/internal/recipe"
)

// How Copilot is asked for settings, and how it tells of them.

// obeysFirstCommand is the oldest version that is known to heed `-i "/allow-all off"`. 1.0.63 does not.
const obeysFirstCommand = "1.0.102"

// Command implements program.Launcher.
func (p Driver) Command(l program.Launch) (program.Start, error) {
	a, wanted := kit.AskingFor(l, p.Sessions()), l.Recipe.Settings
	flags := slices.Concat(l.Recipe.Args(), l.Extra, kit.WithValue("--reasoning-effort", a.Unless(recipe.Effort, "")))
	// 1.0.63 restores neither a model nor a mode.
	model := cmp.Or(a.Unless(recipe.Model, ""), unlessEqual(a.Unsaid[recipe.Model], a.Implied[recipe.Model]))
	mode := cmp.Or(a.Unless(agentMode, interactive), unlessEqual(a.Always(agentMode), interactive))
	flags = slices.Concat(flags, kit.WithValue("--model", model), kit.WithValue("--mode", mode))
	if a.Unsaid[recipe.Permission] == allowAll {
		flags = append(flags, panel.AllowAll)
	}
	start, prompt := program.Start{Dir: l.Dir, Env: l.Env}, l.Prompt
	// No flag turns allow-all off, but a command can be given as the first prompt.
	remembersMore := panel.Exceeds(recipe.Permission, a.Remembered[recipe.Permission], wanted[recipe.Permission])
	startsWithMore := a.Remembered == nil && a.Implied[recipe.Permission] == allowAll && wanted[recipe.Permission] != allowAll
	inheritsTools := a.Implied[toolsDial] == allowed && wanted[toolsDial] == asked && wanted[recipe.Permission] != allowAll
	switch {
	case prompt != "" && startsWithMore:
		return start, errors.New("Copilot's settings start a new session with allow-all, and it cannot be told both to drop that and to catch up; leave out --carry-over") //nolint:staticcheck // It is a name.
	case prompt != "" && inheritsTools, program.Older(l.Differed, obeysFirstCommand):
		// The first prompt is taken, or this version would ignore the command. Such a version restores no
		// allow-all either. Without the variable Copilot may ask for folder trust.
		if inheritsTools {
			start.Env = start.Env.Without(allowAllVariable)
		}
	case remembersMore || startsWithMore || inheritsTools:
		// The footer does not tell of this dial, and so cannot seem to before the command has run.
		prompt, start.Corrected = "/allow-all off", recipe.Settings{toolsDial: asked}
		// That also takes away the parts of allow-all which it is to have.
		start.Interim = remembersMore && slices.Contains([]string{wanted[toolsDial], wanted[pathsDial], wanted[urlsDial]}, allowed)
	}
	start.Args = startArgs(l.Session, l.Dir, flags, prompt)
	return start, nil
}

func unlessEqual(value, other string) string {
	if value == other {
		return ""
	}
	return value
}

const permissionsChanged, modelChanged = "session.permissions_changed", "session.model_change"

var settingTypes = []string{permissionsChanged, modelChanged, modeChanged}

// settings returns those that an event changes.
func (e event) settings() recipe.Settings {
	switch d := e.Data; {
	case !e.inMain():
	case e.Type == modeChanged:
		return recipe.Settings{agentMode: d.NewMode}.With()
	case e.Type == modelChanged:
		return recipe.Settings{recipe.Model: d.NewModel, recipe.Effort: d.Effort}.With()
	case e.Type != permissionsChanged:
	case d.AllowAll || d.Mode == allowAll:
		return recipe.Settings{recipe.Permission: allowAll}
	case d.Mode == assisted || d.AllowAllMode != "" && d.AllowAllMode != "off":
		return recipe.Settings{recipe.Permission: assisted}
	default:
		return allOff
	}
	return nil
}

// Remembered implements program.Sessions. It may read the whole log, as Copilot does when it
// resumes a session: allow-all can have been turned on at its very start.
func (h Home) Remembered(id string, since time.Time) recipe.Settings {
	found := recipe.Settings{}
	stamp, err := files.StampOf(h.events(id))
	if err != nil || time.Unix(0, stamp.Modified).Before(since) {
		return found
	}
	unseen := slices.Clone(settingTypes)
	logtail.Last(h.events(id), math.MaxInt64, 4<<10)(func(l logtail.Line) bool {
		e, ok := parseEvent(l, unseen)
		if ok && e.inMain() && e.Time.After(since) {
			found = e.settings().With(found)
			unseen = slices.DeleteFunc(unseen, func(name string) bool { return name == e.Type })
		}
		return len(unseen) > 0 && (!ok || e.Time.After(since))
	})
	// The parts of allow-all are not restored.
	maps.DeleteFunc(found, func(dial recipe.Dial, _ string) bool { return slices.Contains(panel.Reset, dial) })
	return found
}

// footerWords are the parts of the footer that name a setting. 1.0.63 has only the last two.
var footerWords = map[string]recipe.Settings{
	"Allow All": {recipe.Permission: allowAll}, "Manual Approval": {recipe.Permission: manual},
	"Assisted": {recipe.Permission: assisted}, "Assisted Approval": {recipe.Permission: assisted},
	"Interactive": {agentMode: interactive}, "Plan": {agentMode: plan}, "Autopilot": {agentMode: autopilot},
	plan: {agentMode: plan}, autopilot: {agentMode: autopilot},
}

var (
	allowAllNotice = kit.LazyRegexp(`● (?:Permission policy: [\w ]+\. )?All permissions (have been disabled|are now enabled)`)
	modelNotice    = kit.LazyRegexp(`● Model changed (?:from \S+ (?:\(\w+\) )?)?to:? ([\w.:/-]*\w)`)
)

// ShownSettings implements program.Driver.
func (Driver) ShownSettings(c program.Capture, isBlank bool) recipe.Settings {
	lines, _ := linesOf(c)
	top, bottom, hasBox := firstBox(lines)
	if !hasBox {
		return nil
	}
	shown := noticed(kit.OneLine(strings.ReplaceAll(strings.Join(lines[:top], " "), "┃", " ")), isBlank)
	left, _, _ := strings.Cut(strings.TrimSpace(footerOf(lines[bottom+1:])), "  ")
	for part := range strings.SplitSeq(left, "·") {
		shown = shown.With(footerWords[strings.TrimSpace(part)])
	}
	return shown
}

// noticed reads the notices above the box. Until the first prompt, nothing else tells of a
// change. After it a reply could imitate them, and the log tells, except of the parts of allow-all.
func noticed(text string, isBlank bool) recipe.Settings {
	shown := recipe.Settings{}
	for _, m := range allowAllNotice().FindAllStringSubmatch(text, -1) {
		shown[recipe.Permission] = allowAll
		if m[1] == "have been disabled" {
			shown = shown.With(allOff)
		}
	}
	if !isBlank {
		delete(shown, recipe.Permission)
		return shown
	}
	for _, m := range modelNotice().FindAllStringSubmatch(text, -1) {
		shown[recipe.Model] = m[1]
	}
	return shown
}
