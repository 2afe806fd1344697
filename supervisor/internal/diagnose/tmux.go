package diagnose

import (
	"cmp"
	"fmt"

	"ca/internal/api"
	"ca/internal/render"
	"ca/supervisor/internal/fleet"
	"ca/tmux"
)

// The findings about tmux itself.

const replaceServer = "run `ca drain`, `tmux kill-server` and `ca resume`, from outside tmux; that also ends your other tmux sessions"

// TmuxVersions judges the installed tmux and the running server. Either version
// is "" if it is not known.
func TmuxVersions(installed, server string) []Finding {
	upgraded := server != "" && installed != "" && installed != server
	switch inUse := cmp.Or(server, installed); {
	case upgraded && tmux.CannotAttach(installed, server):
		return []Finding{Report(TmuxUpgraded, fmt.Sprintf("tmux %s cannot attach to the running server, which is %s", installed, server), replaceServer)}
	case tmux.TooOld(inUse):
		return []Finding{Report(Setup, "tmux is version "+inUse, "upgrade it to "+tmux.Oldest+" or later")}
	case upgraded:
		f := Report(TmuxUpgraded, fmt.Sprintf("tmux is %s, and the running server is %s", installed, server), "nothing, unless attaching fails: then "+replaceServer)
		f.Severity = api.Note
		return []Finding{f}
	}
	return nil
}

// LostSocket returns the finding for a tmux server whose socket was deleted.
func LostSocket(lost *fleet.LostServer) Finding {
	f := Report(SocketLost, lost.Cause(), "have the server make it again")
	f.PIDs = []int{lost.Server.PID}
	if lost.Supplanted {
		// Making it again would cut off the second server in turn.
		f.Action = fmt.Sprintf("stop any agents on the second server, and end it or move its socket aside with `%s`; then run `ca doctor --fix`",
			render.Shell("mv", lost.Socket, lost.Socket+"-2"))
	} else {
		f.Fix.Op = RemakeSocket
	}
	return f
}
