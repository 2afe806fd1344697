package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ca/internal/advice"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/poll"
	"ca/internal/proc"
	"ca/supervisor/internal/timing"
)

// What the process table tells of tmux servers, which tmux itself cannot.

// tmuxAbove returns the tmux server whose pane p runs in.
func tmuxAbove(p proc.Process, table *proc.Table, system proc.System) (proc.Process, bool) {
	leader, _ := table.Get(p.Session)
	server, alive := table.Get(leader.Parent)
	if !alive {
		return proc.Process{}, false
	}
	argv := system.Argv(server.PID)
	return server, len(argv) > 0 && strings.HasPrefix(filepath.Base(argv[0]), "tmux")
}

// ServerIn returns the socket and pid of the tmux server that set $TMUX.
func ServerIn(env environ.List) (socket string, pid int) {
	// It is "<socket>,<pid>,<session>", and a socket's path may hold commas.
	parts := strings.Split(env.Get("TMUX"), ",")
	if len(parts) < 3 {
		return "", 0
	}
	pid, _ = strconv.Atoi(parts[len(parts)-2])
	return strings.Join(parts[:len(parts)-2], ","), pid
}

// LostServer is the fleet's tmux server, still running after its socket was
// deleted, as by a cleaner of /tmp. tmux then says that there is no server, and
// starts a second one when it is next asked for a session.
type LostServer struct {
	Server proc.ID
	Socket string
	// HasAgents is true if a host runs in one of its panes.
	HasAgents bool
	// Supplanted is true if another server has taken the socket's path.
	Supplanted bool
}

// Cause says what is wrong, without what to do about it.
func (l *LostServer) Cause() string {
	cause := fmt.Sprintf("the tmux server, pid %d, is running, but its socket %s was deleted", l.Server.PID, l.Socket)
	if l.Supplanted {
		cause += ", and a second server has taken its place"
	}
	return cause
}

func (l *LostServer) Error() string { return l.Unwrap().Error() }

// Unwrap gives the error with its advice.
func (l *LostServer) Unwrap() error {
	if l.Supplanted {
		return advice.Errorf("%s; %s has the way out", l.Cause(), advice.CA("doctor"))
	}
	return advice.Errorf("%s; %s makes it again", l.Cause(), advice.CA("doctor", "--fix"))
}

// findLostServer looks for panes whose server is not the one that answered. Each
// pane's $TMUX says which socket its server had.
func (f *Fleet) findLostServer(snap *Snapshot) *LostServer {
	answered := 0
	if len(snap.Panes) > 0 {
		answered = snap.Panes[0].ServerPID
	}
	var lost *LostServer
	for _, root := range snap.Table.All() {
		if root.PID != root.Session || root.TTY == 0 || root.Parent == answered {
			continue
		}
		server, isPane := tmuxAbove(root, snap.Table, proc.Local)
		if !isPane || !proc.Mine(server.PID) {
			continue
		}
		socket, pid := ServerIn(proc.Environ(root.PID))
		isHost := hostedAgent(proc.Argv(root.PID)) != ""
		// Under cron, only the remembered socket may be the one that the agents have.
		isOurs := files.Same(socket, f.Tmux.Socket) || isHost && files.Same(socket, f.lastSocket)
		if pid == server.PID && isOurs && (lost == nil || isHost) {
			lost = &LostServer{Server: server.ID, Socket: socket, HasAgents: isHost, Supplanted: answered != 0}
		}
	}
	switch {
	case lost == nil:
	case lost.Supplanted && !lost.HasAgents:
		// The fleet is whole on the second server.
	case !lost.Supplanted && listening(lost.Socket):
		// It has started since tmux was asked.
	case len(proc.Wait([]proc.ID{lost.Server}, 100*time.Millisecond)) > 0:
		// A server that is exiting closes its socket too, and is gone by now.
		return lost
	}
	return nil
}

// Rejoin waits until a server that was told to has made its socket again, and goes on with that one.
func (f *Fleet) Rejoin(clock poll.Clock, lost *LostServer) error {
	if !poll.Soon(clock, timing.Host, func() bool { return listening(lost.Socket) }) {
		return fmt.Errorf("it has not; check that %s is writable", filepath.Dir(lost.Socket))
	}
	f.Tmux.Socket = lost.Socket
	return nil
}

// PluginsAtWork reports whether a script that a tmux server's config started is
// still running. Unlike a pane, it is in the server's own process session, even
// once its parent has gone.
func PluginsAtWork(server proc.Process, table *proc.Table) bool {
	// The config may be what runs ca.
	self, _ := table.Get(os.Getpid())
	own := proc.IDs(slices.Concat(table.Ancestors(self), table.Descendants(self.PID)))
	return slices.ContainsFunc(table.All(), func(p proc.Process) bool {
		return p.Session == server.PID && p.PID != server.PID && p.ID != self.ID && !slices.Contains(own, p.ID)
	})
}
