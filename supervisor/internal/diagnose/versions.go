package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
	"ca/tmux"
)

// Versions compares a running agent with what is installed.
type Versions struct {
	// Running and Installed are its program's, and are "" where they are not known.
	Running, Installed  string
	OldProgram, OldHost bool
	// WakesOn is the executable that a sleeping agent would start, if a restart would give
	// it another.
	WakesOn string
}

// IsOutdated reports whether a restart would give the agent anything newer.
func (v Versions) IsOutdated() bool { return v.OldProgram || v.OldHost || v.WakesOn != "" }

// Upgrade returns the note for an agent that IsOutdated, and otherwise nothing.
func Upgrade(a *fleet.Agent, v Versions) []Finding {
	if !v.IsOutdated() {
		return nil
	}
	var parts []string
	if v.OldProgram {
		parts = append(parts, fmt.Sprintf("it runs %s %s, and %s is installed", a.Home.Name, v.Running, v.Installed))
	}
	if v.WakesOn != "" {
		parts = append(parts, "it would wake on "+v.WakesOn+", and a restart would give it another")
	}
	if v.OldHost {
		parts = append(parts, "its host is an older ca than the one installed")
	}
	roll := advice.CA("restart", "--all", "--outdated", "--when-idle")
	f := Note(Outdated, strings.Join(parts, "; "), "upgrade it with %s", roll).about(a.SessionInPane())
	f.Agent = api.OrNull(a.Name)
	return []Finding{f}
}

// The findings about tmux itself.

// TmuxVersions judges the installed tmux and the running server. Either version
// is "" if it is not known.
func TmuxVersions(installed, server string) []Finding {
	const replace = "run %s, `tmux kill-server` and %s, from outside tmux; that also ends your other tmux sessions"
	drain, resume := advice.CA("drain"), advice.CA("resume")
	upgraded := server != "" && installed != "" && installed != server
	switch inUse := cmp.Or(server, installed); {
	case upgraded && tmux.CannotAttach(installed, server):
		evidence := fmt.Sprintf("tmux %s cannot attach to the running server, which is %s", installed, server)
		return []Finding{Report(TmuxUpgraded, evidence, replace, drain, resume)}
	case tmux.TooOld(inUse):
		return []Finding{Report(Setup, "tmux is version "+inUse, "upgrade it to %s or later", tmux.Oldest)}
	case upgraded:
		evidence := fmt.Sprintf("tmux is %s, and the running server is %s", installed, server)
		return []Finding{Note(TmuxUpgraded, evidence, "nothing, unless attaching fails: then "+replace, drain, resume)}
	}
	return nil
}

// LostSocket returns the finding for a tmux server whose socket was deleted.
func LostSocket(lost *fleet.LostServer) Finding {
	f := Report(SocketLost, lost.Cause(), "have the server make it again").about("", lost.Server.PID)
	if lost.Supplanted {
		// Making it again would cut off the second server in turn.
		f.advise("stop any agents on the second server, and end it or move its socket aside with `%s`; then run %s",
			render.Shell("mv", lost.Socket, lost.Socket+"-2"), advice.CA("doctor", "--fix"))
	} else {
		f.Fix.Op = RemakeSocket
	}
	return f
}
