package policy

import (
	"testing"
	"time"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestSawInPane(t *testing.T) {
	for name, c := range map[string]struct {
		visited        time.Time
		attached, want bool
	}{
		"never came":              {},
		"came afterwards":         {visited: noon.Add(time.Hour), want: true},
		"left just before":        {visited: noon.Add(-time.Second)},
		"watched it end":          {noon.Add(-time.Minute), true, true},
		"left attached overnight": {visited: noon.Add(-8 * time.Hour), attached: true},
	} {
		if got := SawInPane(noon, c.visited, c.attached); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestMayMeanEarlier(t *testing.T) {
	at := func(ms int) time.Time { return noon.Add(time.Duration(ms) * time.Millisecond) }
	for name, c := range map[string]struct {
		decided, answered time.Time
		want              bool
	}{
		"the turn's first":             {},
		"the last is long past":        {decided: at(-5000)},
		"a person was just quicker":    {at(-100), at(-60000), true},
		"a person came after its look": {decided: at(100), want: true},
		"a script's second answer":     {decided: at(-800), answered: at(-100)},
		"two answers at once":          {at(-100), at(600), true},
	} {
		if got := MayMeanEarlier(noon, c.decided, c.answered); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
