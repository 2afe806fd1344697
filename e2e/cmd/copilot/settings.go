package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// settings are the user's, from settings.json and config.json.
type settings struct {
	EditorMode     string
	StatusLine     struct{ Command string }
	TrustedFolders []string
}

func readSettings(home string) (s settings) {
	for _, name := range []string{"/config.json", "/settings.json"} {
		text, _ := os.ReadFile(home + name)
		_ = json.Unmarshal(text, &s)
	}
	return s
}

func (s settings) trustsFolder() bool {
	dir, _ := os.Getwd()
	return os.Getenv("COPILOT_ALLOW_ALL") == "true" || slices.ContainsFunc(s.TrustedFolders, func(top string) bool { return strings.HasPrefix(dir+"/", top+"/") })
}

// statusRows runs the user's command, whose output goes below the footer.
func (s settings) statusRows() []string {
	if s.StatusLine.Command == "" {
		return nil
	}
	out, _ := exec.Command(s.StatusLine.Command).Output()
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}
