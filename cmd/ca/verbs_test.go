package main

import (
	"testing"

	"ca/configs"
	"ca/internal/api"
	"ca/supervisor"
)

func TestEveryVerbIsBound(t *testing.T) {
	cfg, err := configs.Load([]string{"HOME=" + t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	here, err := supervisor.New(cfg, api.User{})
	if err != nil {
		t.Fatal(err)
	}
	handlers := here.Handlers()
	for verb := range api.Declared {
		if handlers[verb] == nil {
			t.Errorf("%s has no line in supervisor/verbs.go", verb)
		}
	}
}
