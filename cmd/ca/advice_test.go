package main

import (
	"slices"
	"testing"

	"ca/internal/advice"
)

func TestAdviceReachesAnAgentThatIsNamedLikeACommand(t *testing.T) {
	root, words := newApp().rootCommand(), append([]string{"alpha"}, reserved...)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, sub := range root.Commands() {
		words = append(words, sub.Name())
	}
	for _, word := range words {
		attachesAlone := word == "alpha" || slices.Contains(laterCommands, word)
		if got := advice.Attach(word); (len(got) == 2) != attachesAlone {
			t.Errorf("the advice for an agent named %s is %s", word, got)
		}
	}
}
