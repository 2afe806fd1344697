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
