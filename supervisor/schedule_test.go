package supervisor

import (
	"testing"
	"time"

	"ca/internal/api"
)

func TestWhenAScheduledRequestIsDue(t *testing.T) {
	turn, subagent, shell := api.Blockers{{Kind: api.Turn}}, api.Blockers{{Kind: api.Subagent}}, api.Blockers{{Kind: api.Shell}}
	// The looks are six minutes apart, and only the last has a result.
	for name, c := range map[string]struct {
		looks        []api.Blockers
		due, givenUp bool
	}{
		"one free look":               {looks: []api.Blockers{turn, nil}},
		"two in a row":                {looks: []api.Blockers{turn, nil, turn, nil, nil}, due: true},
		"long work":                   {looks: []api.Blockers{turn, turn, subagent, subagent, subagent, nil, nil}, due: true},
		"a shell that ends":           {looks: []api.Blockers{turn, shell, shell, nil, nil}, due: true},
		"a shell that stays":          {looks: []api.Blockers{turn, shell, shell, shell}, givenUp: true},
		"a conversation that goes on": {looks: []api.Blockers{turn, shell, turn, shell}, givenUp: true},
	} {
		var wait turnWait
		for i, blockers := range c.looks {
			due, err := wait.look(blockers, time.Unix(int64(i)*360, 0))
			if isLast := i == len(c.looks)-1; due != (isLast && c.due) || (err != nil) != (isLast && c.givenUp) {
				t.Errorf("%s, look %d: due %t, %v", name, i, due, err)
			}
		}
	}
}
