package launch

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
func (pl *Planner) planRecipe(a *fleet.Agent, p *Plan) (err error) {
	p.Dir, err = fleet.Anchored(p.Home, a.Name, p.Session, a.Workspace, p.Dir)
	if err != nil {
		return err
	}
	project := program.ProjectDir(p.Home.Sessions(), p.Session, p.Dir)
	sources := fleet.Sources{Agent: a.Name, Config: p.Config, Home: p.Home, Env: p.env, Dir: project}
	asked := sources.Read(p.own)
	asked.NamesOwn, asked.NamesConfig, asked.NamesKeys = p.namesOwn, p.Config.IsNamed(), p.Config.NamedKeys()
	var had recipe.Settings
	if p.Session != "" {
		had = pl.Had(a, p.Session)
	}
	remembered, way := fleet.Recall(p.Home, p.Session, had)
	p.recipe, err = recipe.Next(p.last, asked, remembered, way)
	if err != nil {
		return err
	}
	if p.prompt != "" {
		start := program.Launch{Session: p.Session, Dir: p.Dir, Prompt: p.prompt, Recipe: p.recipe, Env: p.env}
		if _, err := p.Home.Command(start); err != nil {
			return api.WithCode(api.ExitUsage, err)
		}
	}
	// Nothing runs in a host that starts asleep.
	if p.Asleep {
		return nil
	}
	return pl.Caller.CheckMayStart(a.Name, p.Home, p.Config, p.recipe)
}

// LastRecipe returns that of an agent's latest start. A program that ca did not start by one
// has the variables of its launch in env, and those that restrict it still count.
func (pl *Planner) LastRecipe(a *fleet.Agent, env environ.List) recipe.Recipe {
	r := pl.RecordOf(a)
	last := *r.Recipe
	if last.Launch != nil || !a.Running() {
		return last
	}
	if own, err := configs.Load(env); err == nil {
		for _, f := range own.Flags(a.Name, a.Home.Program, program.Surroundings{Dir: a.Cwd(), Env: env}) {
			if f.OneOff && f.Effect.Has(recipe.Restricts) {
				last.Flags = append(slices.Clip(last.Flags), f)
			}
		}
	}
	return last
}

// SourcesOf returns where an agent's flags come from if it works in dir, and starts from env.
func (pl *Planner) SourcesOf(a *fleet.Agent, config *configs.Config, env environ.List, dir string) fleet.Sources {
	env = config.EnvFor(config.AgentOf(a.Name, a.Home.Kind), fleet.Unmarked(configs.WithoutAdded(env)))
	return fleet.Sources{Agent: a.Name, Config: config, Home: a.Home, Env: env, Dir: dir}
}

// Comeback returns the recipe that an agent would come back by now, if last had been its last
// and it were to work in dir.
func (pl *Planner) Comeback(a *fleet.Agent, last recipe.Recipe, env environ.List, dir string) (recipe.Recipe, error) {
	config, err := pl.ConfigFor(a, last, env)
	if err != nil {
		return recipe.Recipe{}, err
	}
	session := a.Place().Session
	remembered, way := fleet.Recall(a.Home, session, pl.Had(a, session))
	sources := pl.SourcesOf(a, config, env, program.ProjectDir(a.Home.Sessions(), session, dir))
	return recipe.Next(last, sources.Read(last.Own()), remembered, way)
}

// ConfigFor returns the settings by which this command starts an agent. env is as from EnvironOf.
func (pl *Planner) ConfigFor(a *fleet.Agent, last recipe.Recipe, env environ.List) (*configs.Config, error) {
	if !a.Running() {
		env = nil
	}
	config, err := pl.Config.For(a.Name, last.Config, env)
	return config, api.WithCode(api.ExitUsage, err)
}

// Departing returns the recipe that an agent takes elsewhere. Its settings are what it has: no
// more than is on its screen, and no more than it would come back with.
func (pl *Planner) Departing(a *fleet.Agent) (recipe.Recipe, error) {
	env, err := pl.EnvironOf(a)
	if err != nil {
		return recipe.Recipe{}, err
	}
	r, err := pl.Comeback(a, pl.LastRecipe(a, env), env, a.Cwd())
	if err != nil {
		return r, err
	}
	panel := a.Home.Panel
	r.Settings = panel.Usual.With(r.Settings)
	if had := pl.Had(a, a.Place().Session); had != nil {
		r.Settings = panel.Tightened(panel.Usual.With(had), r.Settings)
	}
	return r, nil
}

// MovesInto returns the moves that take an agent's folders to another workspace.
func MovesInto(a *fleet.Agent, workspace string) []recipe.Move {
	moves := []recipe.Move{{From: a.Workspace, To: workspace}, {From: a.Record.Real, To: workspace}}
	if _, isInside := files.Inside(a.Workspace, a.Cwd()); !isInside {
		moves = append(moves, recipe.Move{From: a.Cwd(), To: workspace})
	}
	return moves
}

// CheckPaths fails if a flag names a path that is missing, among those that concern the caller.
func CheckPaths(name string, r recipe.Recipe, concerns func(path string) bool) error {
	for _, f := range r.Flags {
		for _, path := range f.Needs {
			if r.Passes(f) && concerns(path) && !files.Exists(path) {
				return api.Errorf(api.ExitUsage, "%s's flag %s (%s) would need %s, which is missing; put it there, or change the flag first",
					name, f.Name, f.Origin, path)
			}
		}
	}
	return nil
}

// EveryPath makes CheckPaths check all of them.
func EveryPath(string) bool { return true }
