package transfer

import (
	"cmp"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
	"ca/supervisor/internal/launch"
)

// The recipe of an agent that comes from elsewhere. One that moves between its user's machines
// brings its whole recipe. An archive may be someone else's, so its flags are judged here.

// movesTo returns the moves that take a passport's folders to their places here.
func (t *Transfer) movesTo(p api.Passport, to arrival) []recipe.Move {
	return []recipe.Move{{From: p.Workspace, To: to.workspace}, {From: p.Cwd, To: to.cwd}, {From: p.Home, To: t.Config.Home}}
}

// arriveBy returns the recipe that an agent has here, given the last one.
func (t *Transfer) arriveBy(a *fleet.Agent, last recipe.Recipe, to arrival, way recipe.Way) (recipe.Recipe, error) {
	config, err := t.planner.ConfigFor(a, recipe.Recipe{}, nil)
	if err != nil {
		return recipe.Recipe{}, err
	}
	// It must outlast any copy in the files that are here.
	last.Serial = max(last.Serial, t.Recipe(a).Serial)
	next, err := recipe.Next(last, t.planner.SourcesOf(a, config, t.Env(), to.cwd).Read(last.Own()), last.Settings, way)
	if err != nil {
		return next, api.Errorf(api.ExitUsage, "%s cannot come here, since %w", a.Name, err)
	}
	err = launch.CheckPaths(a.Name, next, launch.EveryPath)
	return next, cmp.Or(err, t.Caller.CheckMayStart(a.Name, a.Home, config, next))
}

// recipeOfMove is for an agent from another of its user's machines.
func (t *Transfer) recipeOfMove(a *fleet.Agent, p api.Passport, to arrival) (recipe.Recipe, error) {
	if p.Recipe == nil {
		return recipe.Recipe{}, api.Errorf(api.ExitUsage, "the ca on %s's machine is too old to tell of its restrictions; upgrade it there", a.Name)
	}
	if err := a.Home.CheckFlags(p.Recipe.Own()); err != nil {
		return recipe.Recipe{}, api.WithCode(api.ExitUsage, err)
	}
	return t.arriveBy(a, p.Recipe.Relocated(files.Exists, t.movesTo(p, to)...), to, recipe.Elsewhere)
}

// explain has neither the program's home nor the workspace to look in, so a flag that names a file
// there counts as one that may do anything.
func (i *importing) explain(words []string) []recipe.Flag {
	return i.unpacked.Explain(words, program.Surroundings{Dir: i.unpacked.DataDir})
}

// hasOwnRecipe reports whether an agent of that name has been started or imported here.
func hasOwnRecipe(a *fleet.Agent) bool { return a.Record.Workspace != "" || a.Record.Recipe != nil }

// askAboutFlags lists the archive's flags that may do more than restrict the agent, and finds
// out whether they are to apply. It holds no lock.
func (i *importing) askAboutFlags(name string) error {
	p := i.passport
	if err := cmp.Or(i.unpacked.CheckFlags(p.Own), i.unpacked.CheckFlags(p.Limits)); err != nil {
		return api.Errorf(api.ExitUsage, "nothing was imported: %w", err)
	}
	if len(p.LeftOut) > 0 {
		i.User.Say("the export left out %s", render.Clip(strings.Join(p.LeftOut, ", "), 500))
	}
	doubtful := recipe.Words(i.explain(p.Own), recipe.Flag.NeedsTrust)
	if len(doubtful) == 0 {
		return nil
	}
	i.User.Say("the archive has flags that may grant permissions or run commands: %s", render.Shell(doubtful...))
	switch a := i.Load(name); {
	case hasOwnRecipe(a):
		i.User.Say("%s is here already, and keeps its own flags; `ca restart %[1]s -- <flags>` changes them", name)
	case i.how.TrustFlags || i.User.Confirm("Start "+name+" with those flags?"):
		i.trusts = true
		return i.Caller.CheckMayGrant("trust an archive's flags")
	default:
		i.User.Say("%s is imported without them; --trust-flags applies them, and so does `ca restart %[1]s -- <flags>`", name)
	}
	return nil
}

// recipeOfArchive is for an import that is no move.
func (i *importing) recipeOfArchive(a *fleet.Agent, to arrival) (recipe.Recipe, error) {
	p, isHere := i.passport, hasOwnRecipe(a)
	// A restriction that is the agent's own flag would outrank a stricter one in the config here.
	applies := func(f recipe.Flag) bool {
		return !isHere && (i.trusts || !f.NeedsTrust() && !f.Effect.Has(recipe.Restricts))
	}
	last := p.Import(i.explain(p.Own), i.explain(p.Limits), applies).Relocated(files.Exists, i.movesTo(p, to)...)
	last.Settings = i.unpacked.Sessions().Remembered(p.Session, program.Ever).With(last.Settings)
	if isHere {
		last.Flags = slices.Concat(i.Recipe(a).Flags, last.Flags)
		last.Settings = a.Home.Panel.Tightened(last.Settings, i.Had(a, p.Session))
	}
	return i.arriveBy(a, last, to, recipe.Imported)
}
