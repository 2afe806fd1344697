package proc

import (
	"path/filepath"
	"strings"
)

// IsShell reports whether argv is an interactive shell's.
func IsShell(argv []string) bool {
	if len(argv) == 0 {
		return false
	}
	for _, arg := range argv[1:] {
		if !strings.HasPrefix(arg, "-") || !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c") {
			return false
		}
	}
	switch strings.TrimPrefix(filepath.Base(argv[0]), "-") {
	case "sh", "bash", "zsh", "dash", "fish", "ksh", "tcsh", "csh", "nu":
		return true
	}
	return false
}
