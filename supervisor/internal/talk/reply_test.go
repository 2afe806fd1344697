package talk

import (
	"strings"
	"testing"

	"ca/internal/program"
)

func TestAReplyFollowsOneTurn(t *testing.T) {
	for words, want := range map[string]turnSoFar{
		"first second":        {reply: "second"},
		"first goes-on final": {reply: "final"},
		"first fails":         {reply: "first", failure: "fails"},
		"fails retried":       {reply: "retried"},
		"mine prompt theirs":  {reply: "mine", over: true},
		"mine prompt fails":   {reply: "mine", over: true},
	} {
		var got turnSoFar
		for _, word := range strings.Fields(words) {
			e := program.Event{Kind: program.Replied, Text: word, NewTurn: word == "prompt"}
			switch word {
			case "fails":
				e.Kind = program.Failed
			case "prompt", "goes-on":
				e.Kind = program.Prompted
			}
			got.follow([]program.Event{e})
		}
		if got != want {
			t.Errorf("%q: got %+v, want %+v", words, got, want)
		}
	}
}
