package report

import (
	"fmt"

	"ca/internal/api"
	"ca/internal/recipe"
	"ca/supervisor/internal/fleet"
)

// What the user is told of a recipe.

// recipeParts lists the recipe of an agent's latest start, with the settings that it has now.
func (rp *Report) recipeParts(a *fleet.Agent, r recipe.Recipe) []api.RecipePart {
	parts := []api.RecipePart{}
	add := func(name, value string, origin recipe.Origin, note string) {
		if value != "" {
			parts = append(parts, api.RecipePart{Name: name, Value: value, Source: origin.Source, From: api.OrNull(origin.From), Note: note})
		}
	}
	add("executable", a.Record.Bin, rp.Config.BinOrigin(a.Name, a.Home.Kind), "")
	panel, now := a.Home.Panel, a.Settings()
	if now != nil {
		now = recipe.Settings{recipe.Permission: panel.Usual[recipe.Permission]}.With(now)
	}
	for _, dial := range now.Dials() {
		origin, isChosen := r.Origins[dial]
		switch isUsual := now[dial] == panel.Usual[dial] || now[dial] == panel.ByDefault[dial]; {
		case isUsual && r.Launch[dial] == "":
			origin = recipe.Origin{Source: recipe.Default}
		case isChosen && panel.Agrees(dial, r.Settings[dial], now[dial]):
		default:
			origin = recipe.Origin{Source: recipe.Screen}
		}
		if origin.Source != recipe.Default || dial == recipe.Permission {
			add(string(dial), now[dial], origin, "")
		}
	}
	for _, f := range r.Flags {
		if note := flagNote(r, f); !f.Implied || f.Kept || len(f.Sets) == 0 {
			add("flag", f.Label(), f.Origin, note)
		}
	}
	return parts
}

func flagNote(r recipe.Recipe, f recipe.Flag) string {
	switch {
	case f.Withheld:
		return "withheld, since it did not have that before"
	case f.Outranked || !f.Implied && !r.Passes(f):
		return "overridden"
	case f.Kept && f.Source == recipe.Carried:
		return "until `ca restart` is given only --"
	case f.Kept:
		return fmt.Sprintf("until a command names %s again", f.Key)
	}
	return ""
}
