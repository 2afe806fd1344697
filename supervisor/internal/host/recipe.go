package host

import (
	"fmt"
	"strings"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/policy"
)

// A host works out the recipe of each start after its first, and holds every program that comes
// up against it, before it counts as taking prompts.

// nextRecipe reads the settings again, as they were located for the launch. A config that cannot
// be read must not end the agent, so its flags then stay as they were.
func (h *host) nextRecipe() recipe.Recipe {
	dir := program.ProjectDir(h.home.Sessions(), h.Session, h.Cwd)
	asked := recipe.Inputs{Panel: h.home.Panel, Flags: h.Recipe.Asked(), Config: h.Recipe.Config, Dir: dir}
	cfg, err := configs.Load(h.helperEnv())
	if err == nil {
		read := fleet.Sources{Agent: h.Agent, Config: cfg, Home: h.home, Env: h.env, Dir: dir}.Read(h.Recipe.Own())
		err = h.home.CheckFlags(recipe.Explicit(read.Flags))
		if err == nil {
			asked = read
		}
	}
	h.swallow("reading its settings again", err)
	remembered, way := fleet.Recall(h.home, h.Session, h.had())
	// Only a start elsewhere can fail.
	next, _ := recipe.Next(h.Recipe, asked, remembered, way)
	return next
}

// had returns the settings that the session comes back from, or nil if the host has not run it.
// They must go with the recipe in hand, or a change of launch settings would pass for one on screen.
func (h *host) had() recipe.Settings {
	switch {
	case !h.hasKeptRecipe():
		return h.Recipe.Settings.With()
	case h.Session != h.settingsOf:
		return nil
	}
	return h.file.Settings
}

// hasKeptRecipe is false while the recipe in hand is that of a start which has not come up.
func (h *host) hasKeptRecipe() bool {
	return h.file.Recipe != nil && h.file.Recipe.Serial == h.Recipe.Serial
}

// renew makes next the recipe, and keeps the last to fall back on if its flags were others.
func (h *host) renew(next recipe.Recipe) {
	panel, had := h.home.Panel, h.had()
	if changes := recipe.Changes(panel, h.Recipe, had, next); len(changes) > 0 {
		h.Why += "; " + strings.Join(changes, "; ")
	}
	h.Fallback = nil
	if fallback, differs := recipe.Fallback(panel, h.Recipe, had, next); differs && had != nil {
		h.Fallback = &fallback
	}
	h.Recipe, h.file.FlagError = next, ""
}

// agreeTime is how long a program that is up may take to show what it was asked for.
const agreeTime = 10 * time.Second

// check is one process being held against its recipe.
type check struct {
	process proc.ID
	// isChild is true for one that the program has restarted into, with flags of its own choice.
	isChild bool
	// since is when it was first up and different.
	since time.Time
	// wanted is its recipe.
	wanted recipe.Recipe
}

func (r *run) isChecked() bool { return r.stack != nil && r.file.Checked == r.stack.Inner().ID }

// checkLive looks at a process that has yet to pass. It sets differs if it is to be replaced.
func (r *run) checkLive(now time.Time) {
	s := r.stack
	if r.check.process != s.Inner().ID {
		r.check = check{process: s.Inner().ID, isChild: r.hasPassed, wanted: r.Recipe}
		if r.check.isChild {
			r.check.wanted = r.nextRecipe()
		}
	}
	isUp := r.isUp(now) && !isBeforeSession(s)
	if !isUp && (!r.check.isChild || !s.Shown.Settled()) {
		return
	}
	why := r.difference(isUp)
	switch {
	case why == "" && isUp && r.interim:
		r.differs = "it has dropped what its session remembered"
	case why == "" && isUp:
		r.pass()
	case why == "":
	case r.check.isChild:
		r.differs = why
	case r.check.since.IsZero():
		r.check.since = now
		r.muteKeys()
	case now.Sub(r.check.since) > agreeTime:
		r.differs = why
	}
}

// isBeforeSession reports whether a dialog stands before the session, as that of folder trust
// does. The program has not taken up its settings yet, and takes no prompt either.
func isBeforeSession(s *fleet.Stack) bool {
	kind := s.Screen.Dialog
	return kind != "" && !s.Prompted && kind != api.DialogApproval && kind != api.DialogQuestion && kind != api.DialogPlan
}

// difference says how the live process differs from its recipe, or returns "". Less permission
// counts only in a child: a program that was asked for more and has less was not allowed it.
func (r *run) difference(isUp bool) string {
	s, panel, wanted := r.stack, r.home.Panel, r.check.wanted
	seen := s.Sight.Now
	if r.check.isChild {
		seen = s.Given().With(seen)
	}
	if excess := wanted.Excess(panel, seen); excess != "" {
		return excess
	}
	for dial, value := range r.corrected {
		if !r.check.isChild && seen[dial] != value {
			return "it has not dropped the permission that it came up with"
		}
	}
	if isUp && s.Dir != "" && s.Shown.Rank > program.ByArgv && files.Differ(s.Dir, r.Cwd) {
		return fmt.Sprintf("it works in %s, and should in %s", s.Dir, r.Cwd)
	}
	switch {
	case !r.check.isChild:
		return ""
	case !recipe.SameRules(r.Recipe, wanted):
		return "its flags have been changed"
	case isUp && !s.Prompted && !s.Screen.Draft:
		return wanted.Shortfall(panel, seen)
	}
	return ""
}

// pass lets the live process take prompts. From here on, what it shows is its user's doing.
func (r *run) pass() {
	r.Recipe, r.hasPassed, r.file.Checked = r.check.wanted, true, r.check.process
	r.keepRecipe()
}

// keepRecipe makes the recipe that of the agent's last start, and its settings the session's.
func (h *host) keepRecipe() {
	h.file.Recipe, h.file.Flags, h.file.Settings, h.settingsOf = h.Recipe.Stored(), nil, h.Recipe.Settings.With(), h.Session
}

// followSettings keeps those of a process that has passed, unless it has to be replaced after all.
func (r *run) followSettings() {
	if !r.isChecked() {
		return
	}
	why := r.Recipe.Regained(r.home.Panel, r.stack.Sight.Now)
	r.hasRegained = why != ""
	if !r.hasRegained {
		r.file.Settings = r.file.Settings.With(r.stack.Sight.Now)
		return
	}
	r.muteKeys()
	// It is to come back on the session that it has just opened, once the one that it left is done.
	r.stack.ReadOthers(time.Now())
	if r.Session == r.stack.Shown.Session && !policy.WorksUnattended(r.stack.Others, time.Now()) {
		r.differs = why
	}
}

// replace ends a process that differs from its recipe, before it has been given anything to do.
func (r *run) replace() event {
	r.muteKeys()
	if r.stack.Prompted {
		r.Prompt = ""
	}
	r.endFor("it differs from its recipe: " + r.differs)
	if r.hasPassed {
		return event{kind: ended, ending: program.Ending{Kind: program.Restart, How: r.differs}}
	}
	r.differedVersion = r.stack.Version
	return event{kind: differed, why: r.differs}
}
