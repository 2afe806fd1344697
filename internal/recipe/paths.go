package recipe

import (
	"cmp"
	"slices"
	"strings"
)

// Move is one folder's change of place.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Migrated returns the recipe once folders have been moved, with all that is in them.
func (r Recipe) Migrated(moves ...Move) Recipe {
	r.Serial, r.Flags = r.Serial+1, slices.Clone(r.Flags)
	for i, f := range r.Flags {
		r.Flags[i] = f.following(moves)
		if f.Source == Project {
			r.Flags[i].From = Repoint(f.From, moves)
		}
	}
	return r
}

// Relocated returns the recipe of an agent that has gone to work in other folders, while the
// old ones stay. A restriction then covers both places. A file that a flag only reads is still
// read in the old place, if the new one lacks it.
func (r Recipe) Relocated(exists func(path string) bool, moves ...Move) Recipe {
	isLeftBehind := func(path string) bool { return exists(path) && !exists(Repoint(path, moves)) }
	flags := r.Flags
	r.Serial, r.Flags = r.Serial+1, nil
	for _, f := range flags {
		// The new place may have another file of that name, so its rules count as the old project's.
		if within, _ := withID(flags, f.Within); len(within.Needs) > 0 && Repoint(within.Needs[0], moves) != within.Needs[0] {
			f.Origin = Origin{Source: Project, From: within.Needs[0]}
		}
		moved := f.following(moves)
		isOnlyInOldPlace := slices.ContainsFunc(f.Needs, isLeftBehind)
		switch {
		case len(moved.Moves) == len(f.Moves) || isOnlyInOldPlace && !f.Effect.Has(Opens):
			r.Flags = append(r.Flags, f)
		case f.Effect == Restricts:
			r.Flags = append(r.Flags, f, moved.carried())
		default:
			r.Flags = append(r.Flags, moved)
		}
	}
	return r
}

// following returns the flag after each group of moves in turn. It notes those that concern it.
func (f Flag) following(groups ...[]Move) Flag {
	repoint := func(texts []string, moves []Move) []string {
		texts = slices.Clone(texts)
		for i := range texts {
			texts[i] = Repoint(texts[i], moves)
		}
		return texts
	}
	for _, moves := range groups {
		// Without its words, nothing says that a move does not concern it.
		if words := repoint(f.Words, moves); f.Words == nil || !slices.Equal(words, f.Words) {
			f.Words, f.Needs, f.Moves = words, repoint(f.Needs, moves), append(slices.Clip(f.Moves), moves)
		}
	}
	return f
}

// Repoint changes the paths in a text that lie under a folder that has moved. The text may be a
// path, or hold some, as a rule or an inline config does. The deepest folder that fits counts.
func Repoint(text string, moves []Move) string {
	moves = slices.DeleteFunc(slices.Clone(moves), func(m Move) bool { return len(m.From) < 2 })
	for _, m := range moves {
		// What is in the new place stays, even if that is inside the old one.
		if startsWithFolder(m.To, m.From) {
			moves = append(moves, Move{m.To, m.To})
		}
	}
	slices.SortStableFunc(moves, func(a, b Move) int { return cmp.Compare(len(b.From), len(a.From)) })
	var out strings.Builder
	for at := 0; at < len(text); {
		beginsPath := at == 0 || strings.IndexByte(beforePath, text[at-1]) >= 0 || strings.HasSuffix(text[:at], "(/")
		if i := slices.IndexFunc(moves, func(m Move) bool { return beginsPath && startsWithFolder(text[at:], m.From) }); i >= 0 {
			out.WriteString(moves[i].To)
			at += len(moves[i].From)
		} else {
			out.WriteByte(text[at])
			at++
		}
	}
	return out.String()
}

// These may stand around a path inside a flag's value.
const beforePath, afterPath = `=@"'(,: `, `/"'),:`

func startsWithFolder(text, folder string) bool {
	rest, starts := strings.CutPrefix(text, folder)
	return starts && (rest == "" || strings.IndexByte(afterPath, rest[0]) >= 0)
}
