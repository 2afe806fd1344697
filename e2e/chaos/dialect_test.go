package chaos

import (
	"fmt"
	"slices"
)

// dialect is what the run must know of one program.
type dialect struct {
	// flags are those of the three agents.
	flags [3][]string
	// fresh opens a new session, and byHand is the user's own program.
	fresh, byHand string
	// pins is their folder, and transcript a pattern for the file of the session %s. Both are below HOME.
	pins, transcript string
	// stashes is true if Ctrl+S puts a draft aside, and asks if it puts questions outside a plan.
	stashes, asks bool
	// isCopilot stands for /restart, /cwd, /allow-all, process logs and pins outside the state folder.
	isCopilot bool
}

const (
	claudeAllows = "--dangerously-skip-permissions"
	codexAllows  = "--dangerously-bypass-approvals-and-sandbox"
)

var dialects = map[string]dialect{
	"copilot": {
		flags: [3][]string{{"--allow-all"}, {"--no-color"}, {"--allow-all", "--autopilot"}},
		fresh: "/new", byHand: "copilot --session-id=99999999-0000-4000-8000-000000000000",
		pins: ".copilot/agents", transcript: ".copilot/session-state/%s/events.jsonl", stashes: true, asks: true, isCopilot: true,
	},
	"claude": {
		flags: [3][]string{{claudeAllows}, {"--verbose"}, nil},
		fresh: "/clear", byHand: "claude",
		pins: ".local/state/ca/pins/claude", transcript: ".claude/projects/*/%s.jsonl", stashes: true, asks: true,
	},
	"codex": {
		flags: [3][]string{{codexAllows}, {"-a", "on-request"}, {"-a", "on-request"}},
		fresh: "/new", byHand: "codex --no-daemon",
		pins: ".local/state/ca/pins/codex", transcript: ".codex/sessions/*/*/*/*%s.jsonl",
	},
}

func allowsAll(flag string) bool {
	return slices.Contains([]string{"--allow-all", "--yolo", claudeAllows, codexAllows}, flag)
}

// setUp gives the user's settings. By the seed, they have vim mode, a status line, both or neither.
func (w *world) setUp(seed uint64) {
	// The editor stays open for as long as its pane's file exists.
	w.Write(w.Root+"/editor", "#!/bin/sh\nprintf '\\033[H\\033[2Jin the editor\\n'\nwhile test -e \"$HOME/editing$TMUX_PANE\"; do sleep 0.2; done\n")
	w.Env = w.Env.Without("COPILOT_ALLOW_ALL").With("EDITOR=" + w.Root + "/editor")
	if !w.isCopilot {
		return
	}
	w.Write(w.Home+"/.copilot/config.json", fmt.Sprintf(`{"trustedFolders":[%q]}`, w.Root))
	settings := fmt.Sprintf(`"editorMode":%q`, [2]string{"normal", "vim"}[seed%2])
	if seed%4 < 2 {
		settings += "," + w.StatusLine()
	}
	w.Write(w.Home+"/.copilot/settings.json", "{"+settings+"}")
}

// mayDropAllowAll is true of the real Copilot. With or without ca, it asks again after a
// /restart of a session that nobody has prompted.
func (w *world) mayDropAllowAll() bool { return w.isCopilot && w.Program.Real }
