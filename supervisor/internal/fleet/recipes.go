package fleet

import (
	"slices"
	"strings"

	"ca/configs"
	"ca/internal/advice"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/state"
)

// What the recipe needs in order to decide. Commands and hosts both gather it here.

// Sources are the places from which one start reads its flags.
type Sources struct {
	Agent  string
	Config *configs.Config
	Home   Home
	// Env is the program's, and Dir is its project's folder.
	Env environ.List
	Dir string
}

func (s Sources) surroundings() program.Surroundings {
	return program.Surroundings{Dir: s.Dir, Env: s.Env}
}

// Explain returns an agent's own flags.
func (s Sources) Explain(own []string) []recipe.Flag {
	return recipe.From(recipe.Origin{Source: recipe.Own}, s.Home.Explain(own, s.surroundings()))
}

// Read reads every source. It leaves the Names fields unset, as for a start that no command has asked for.
func (s Sources) Read(own []string) recipe.Inputs {
	at := s.surroundings()
	flags := slices.Concat(s.Config.Flags(s.Agent, s.Home.Program, at), s.Explain(own))
	at.Args = recipe.Explicit(flags)
	for _, f := range s.Home.Configured(at) {
		// A program's variable counts as the place in the config that sets it.
		if variable, isVariable := strings.CutPrefix(f.From, "$"); isVariable {
			if origin, isConfigured := s.Config.EnvOrigin(s.Agent, variable); isConfigured {
				f.Origin = origin
			}
		}
		flags = append(flags, f)
	}
	return recipe.Inputs{Panel: s.Home.Panel, Flags: flags, Config: s.Config.Path, Dir: s.Dir}
}

// Recall returns the way of a start on a session, and what is remembered of its settings. had are
// those that the agent had there, or nil if it has not run that session.
func Recall(home Home, session string, had recipe.Settings) (recipe.Settings, recipe.Way) {
	switch sessions := home.Sessions(); {
	case had != nil:
		return had, recipe.Same
	case session == "" || sessions.Size(session) == 0:
		return nil, recipe.Fresh
	default:
		return sessions.Remembered(session, program.Ever), recipe.Foreign
	}
}

// Anchored returns the folder that a session will work in, if it is started in dir. It fails if
// the program would go back to one that is neither the workspace's nor the one asked for.
func Anchored(home Home, agent, session, workspace, dir string) (string, error) {
	anchor := program.AnchorOf(home.Sessions(), session)
	if anchor.Dir == "" || files.Same(anchor.Dir, dir) {
		return dir, nil
	}
	_, isInside := files.Inside(workspace, anchor.Dir)
	if _, isFromInside := files.Inside(workspace, anchor.From); isInside || isFromInside {
		return anchor.Dir, nil
	}
	return "", ErrAnchored(home, agent, anchor.Dir)
}

// ErrAnchored is the error for a session that cannot leave a folder.
func ErrAnchored(home Home, agent, dir string) error {
	return advice.Errorf("%s's conversation has entered the worktree %s, and %s would go back there; "+
		"ask it to leave the worktree, or remove that folder, or start afresh with %s",
		agent, dir, home.Name, advice.CA("new", agent))
}

// What an agent last ran with, as far as its files and its process tell.

// Recipe returns that of the agent's latest start. If ca did not start its program by one, or
// an earlier format has stored only its flags, that is a guess.
func (f *Fleet) Recipe(a *Agent) recipe.Recipe {
	stored := recipe.Later(a.Record.Recipe, a.Run.Recipe)
	if stored == nil {
		return f.recipeOfFlags(a)
	}
	return *stored
}

// recipeOfFlags is for files of formats 1 and 2.
func (f *Fleet) recipeOfFlags(a *Agent) recipe.Recipe {
	flags := state.Flags{Own: a.Record.Flags, Config: a.Record.ConfigFlags}
	if a.Run.Flags != nil {
		flags = *a.Run.Flags
	}
	s := Sources{Agent: a.Name, Config: f.Config, Home: a.Home, Env: f.Config.Environ(), Dir: a.Cwd()}
	given := s.Config.Flags(a.Name, a.Home.Program, s.surroundings())
	configured := recipe.From(recipe.Origin{Source: recipe.Global, From: f.Config.Path}, a.Home.Explain(flags.Config, s.surroundings()))
	for i, flag := range configured {
		// It may have come by a variable or another file, and is then kept like any such restriction.
		if !slices.ContainsFunc(given, func(g recipe.Flag) bool { return g.ID == flag.ID }) && flag.Effect == recipe.Restricts {
			configured[i].Origin, configured[i].Kept = recipe.Origin{Source: recipe.Carried}, true
			configured[i].Implied = len(flag.Sets) > 0
		}
	}
	return recipe.Guess(recipe.Recipe{Serial: -1}, slices.Concat(configured, s.Explain(flags.Own)))
}

// GuessRecipe returns that of a program that someone has started by hand.
func (f *Fleet) GuessRecipe(a *Agent) recipe.Recipe {
	s := Sources{Agent: a.Name, Config: f.Config, Home: a.Home, Env: f.Config.Environ(), Dir: a.Cwd()}
	configured := s.Config.Flags(a.Name, a.Home.Program, s.surroundings())
	flags := s.Explain(a.Home.GivenFlags(a.Live.Instance))
	for i, flag := range flags {
		// One that the config gives too is taken to be the config's, and so follows a change there.
		if j := slices.IndexFunc(configured, func(c recipe.Flag) bool { return c.ID == flag.ID }); j >= 0 {
			flags[i] = configured[j]
		}
	}
	last := f.Recipe(a)
	guess := recipe.Guess(last, flags)
	if last.Launch == nil && slices.EqualFunc(last.Flags, guess.Flags, func(a, b recipe.Flag) bool { return a.ID == b.ID }) {
		return last
	}
	return guess
}

// Settings returns those that the agent has on screen, or last had there. They are nil if it has
// not run the session in its run file. Unlike Had, it reads nothing.
func (a *Agent) Settings() recipe.Settings {
	switch {
	case a.Live == nil || a.isUnchecked():
		return a.Run.Settings
	case a.hasRecipeHost():
		return a.Run.Settings.With(a.Live.Sight.Now)
	}
	return a.Home.Panel.Usual.With(a.Live.Given(), a.Live.Sight.Now)
}

// Had returns the settings that the agent comes back from, on the session of its Place. They are
// nil if it has not run that.
func (f *Fleet) Had(a *Agent, session string) recipe.Settings {
	panel, sessions := a.Home.Panel, a.Home.Sessions()
	switch {
	case a.Live != nil && session == a.Session() && !a.isUnchecked():
		return a.Settings()
	case session != a.Run.Session:
		if a.Run.Log == "" || a.Run.Settings == nil || a.Pin != a.Run.Session || a.Place().Session != session {
			return nil
		}
		// Its program went on to that session by itself, and then died.
		return panel.Tightened(a.Run.Settings, sessions.Remembered(session, program.Ever))
	case a.Run.Settings != nil:
		// Nobody may have been watching at the end.
		return panel.Tightened(a.Run.Settings, sessions.Remembered(session, a.Run.At))
	case a.Record.Workspace == "" || f.Recipe(a).Launch != nil || sessions.Size(session) == 0:
		return nil
	}
	// An earlier format tells only which flags it had. Its program's own settings are taken to be today's.
	last := f.Recipe(a)
	at := program.Surroundings{Dir: a.Cwd(), Env: f.Config.EnvFor(f.Settings(a), f.Config.Environ()), Args: last.Own()}
	given := panel.Given(append(a.Home.Configured(at), last.Flags...))
	return panel.Tightened(panel.Usual.With(panel.ByDefault, given), sessions.Remembered(session, program.Ever))
}

func (a *Agent) hasRecipeHost() bool { return a.Host != nil && a.Run.Host == a.Host.ID && a.Run.Checks }

// isUnchecked reports whether its host has yet to hold the live program against its recipe.
func (a *Agent) isUnchecked() bool {
	if !a.hasRecipeHost() || a.Live == nil {
		return false
	}
	return a.Run.Checked != a.Live.Inner().ID || a.Run.Recipe != nil && a.Run.Recipe.Regained(a.Home.Panel, a.Live.Sight.Now) != ""
}
