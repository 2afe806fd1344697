package supervisor

import (
	"slices"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/supervisor/internal/fleet"
)

// How a command gets the recipe of a start.

// planRecipe gives a plan its recipe, once it has its session and its folder.
func (s *Supervisor) planRecipe(a *fleet.Agent, p *plan) (err error) {
	if p.dir, err = fleet.Anchored(p.home, a.Name, p.session, a.Workspace, p.dir); err != nil {
		return err
	}
	sources := fleet.Sources{Agent: a.Name, Config: p.config, Home: p.home, Env: p.env, Dir: program.ProjectDir(p.home.Sessions(), p.session, p.dir)}
	asked := sources.Request(p.own)
	asked.NamesOwn, asked.NamesConfig, asked.NamesKeys = p.namesOwn, p.config.IsNamed(), p.config.NamedKeys()
	var had recipe.Settings
	if p.session != "" {
		had = s.fleet.Had(a, p.session)
	}
	remembered, way := fleet.Recall(p.home, p.session, had)
	if p.recipe, err = recipe.Next(p.last, asked, remembered, way); err != nil {
		return err
	}
	if p.prompt != "" {
		if _, err := p.home.Command(program.Launch{Session: p.session, Dir: p.dir, Prompt: p.prompt, Recipe: p.recipe, Env: p.env}); err != nil {
			return api.WithCode(api.ExitUsage, err)
		}
	}
	// Nothing runs in a host that starts asleep.
	if p.asleep {
		return nil
	}
	return s.checkMayStart(a.Name, p.home, p.config, p.recipe)
}

// lastRecipe returns that of an agent's latest start. A program that ca did not start by one
// has the variables of its launch in env, and those that restrict it still count.
func (s *Supervisor) lastRecipe(a *fleet.Agent, env environ.List) recipe.Recipe {
	r := describe(a, s.fleet)
	last := *r.Recipe
	if last.Launch != nil || !a.Running() {
		return last
	}
	if own, err := configs.Load(env); err == nil {
		for _, f := range own.Flags(a.Name, a.Home, program.Surroundings{Dir: a.Cwd(), Env: env}) {
			if f.OneOff && f.Effect.Has(recipe.Restricts) {
				last.Flags = append(slices.Clip(last.Flags), f)
			}
		}
	}
	return last
}

// sourcesOf returns where an agent's flags come from if it works in dir, and starts from env.
func (s *Supervisor) sourcesOf(a *fleet.Agent, config *configs.Config, env environ.List, dir string) fleet.Sources {
	env = config.EnvFor(config.AgentOf(a.Name, a.Home.Kind()), fleet.Unmarked(configs.WithoutAdded(env)))
	return fleet.Sources{Agent: a.Name, Config: config, Home: a.Home, Env: env, Dir: dir}
}

// comeback returns the recipe that an agent would come back by now, if last had been its last
// and it were to work in dir.
func (s *Supervisor) comeback(a *fleet.Agent, last recipe.Recipe, env environ.List, dir string) (recipe.Recipe, error) {
	config, err := s.configFor(a, last, env)
	if err != nil {
		return recipe.Recipe{}, err
	}
	session := a.Place().Session
	remembered, way := fleet.Recall(a.Home, session, s.fleet.Had(a, session))
	sources := s.sourcesOf(a, config, env, program.ProjectDir(a.Home.Sessions(), session, dir))
	return recipe.Next(last, sources.Request(last.Own()), remembered, way)
}

// configFor returns the settings by which this command starts an agent. env is as from environOf.
func (s *Supervisor) configFor(a *fleet.Agent, last recipe.Recipe, env environ.List) (*configs.Config, error) {
	if !a.Running() {
		env = nil
	}
	config, err := s.fleet.Config.For(a.Name, last.Config, env)
	return config, api.WithCode(api.ExitUsage, err)
}

// departing returns the recipe that an agent takes elsewhere. Its settings are what it has: no
// more than is on its screen, and no more than it would come back with.
func (s *Supervisor) departing(a *fleet.Agent) (recipe.Recipe, error) {
	env, err := s.environOf(a)
	if err != nil {
		return recipe.Recipe{}, err
	}
	r, err := s.comeback(a, s.lastRecipe(a, env), env, a.Cwd())
	if err != nil {
		return r, err
	}
	panel := a.Home.Panel()
	r.Settings = panel.Usual.With(r.Settings)
	if had := s.fleet.Had(a, a.Place().Session); had != nil {
		r.Settings = panel.Tightened(panel.Usual.With(had), r.Settings)
	}
	return r, nil
}

// movesInto returns the moves that take an agent's folders to another workspace.
func movesInto(a *fleet.Agent, workspace string) []recipe.Move {
	moves := []recipe.Move{{From: a.Workspace, To: workspace}, {From: a.Record.Real, To: workspace}}
	if _, isInside := files.Inside(a.Workspace, a.Cwd()); !isInside {
		moves = append(moves, recipe.Move{From: a.Cwd(), To: workspace})
	}
	return moves
}

// checkPaths fails if a flag names a path that is missing, among those that concern the caller.
func checkPaths(name string, r recipe.Recipe, concerns func(path string) bool) error {
	for _, f := range r.Flags {
		for _, path := range f.Needs {
			if r.Passes(f) && concerns(path) && !files.Exists(path) {
				return api.Errorf(api.ExitUsage, "%s's flag %s (%s) would need %s, which is missing; put it there, or change the flag first", name, f.Name, f.Origin, path)
			}
		}
	}
	return nil
}

func everyPath(string) bool { return true }
