package diagnose

import (
	"os"
	"testing"

	"ca/internal/api"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/state"
	"ca/supervisor/internal/fleet"
	"ca/tmux"
)

func (m *machine) claim(t *testing.T, workspace string) fleet.Agent {
	if err := m.writeFiles(); err != nil {
		t.Fatal(err)
	}
	a := fleet.Agent{Name: "a", Workspace: workspace, Home: fleet.OpenHome("copilot", m.home, ""), Run: m.run}
	index := fleet.NewProcessIndex(proc.NewTable(append([]proc.Process{initProcess}, m.list...)), m, m.panes)
	index.Socket = "/sockets/ours"
	index.Claim(&a)
	return a
}

// On a Mac, a host whose pane was closed keeps its terminal until it exits.
func TestHostThatKeepsItsTerminal(t *testing.T) {
	for parent, wantClosed := range map[string]bool{"this server": true, "a server that has exited": true, "another server": false} {
		m := newMachine(t.TempDir())
		ours := m.spawn(initProcess, ownSession, nil, "tmux", "new-session")
		m.panes = []tmux.Pane{{ID: "%0", Session: "other", ServerPID: ours.PID}}
		above := map[string]proc.Process{
			"this server": ours, "a server that has exited": initProcess, "another server": m.spawn(initProcess, ownSession, nil, "/opt/homebrew/bin/tmux"),
		}[parent]
		m.run = state.Run{Host: m.spawn(above, ownTerminal, nil, "ca", fleet.HostMode, "a").ID}
		if got := m.claim(t, "/ws/a").OutsideTmux; got == nil || got.PaneClosed != wantClosed {
			t.Errorf("under %s: got %+v", parent, got)
		}
	}
}

func TestHostUnderAServerWithNoPanes(t *testing.T) {
	for socket, wantClosed := range map[string]bool{"/sockets/ours": true, "/sockets/another": false} {
		m := newMachine(t.TempDir())
		server := m.spawn(initProcess, ownSession, nil, "tmux")
		m.run = state.Run{Host: m.spawn(server, ownTerminal, []string{"TMUX=" + socket + ",1,0"}, "ca", fleet.HostMode, "a").ID}
		if got := m.claim(t, "/ws/a").OutsideTmux; got == nil || got.PaneClosed != wantClosed {
			t.Errorf("on %s: got %+v", socket, got)
		}
	}
}

func TestUnreadableFolderIsUnknown(t *testing.T) {
	workspace := t.TempDir()
	// Not even root can follow this link.
	unreadable := t.TempDir() + "/loop"
	if err := os.Symlink(unreadable, unreadable); err != nil {
		t.Fatal(err)
	}
	for name, dirs := range map[string][2]string{"its tmux session's": {unreadable, workspace}, "its Copilot's": {workspace, unreadable}} {
		m := newMachine(t.TempDir())
		p := m.copilot(m.pane("a", dirs[0], "bash"), foreground, session(1), session(1))
		m.cwd[p.PID] = dirs[1]
		if a := m.claim(t, workspace); a.ObserveErr == nil || a.Live != nil || a.NameClash != nil {
			t.Errorf("%s: got the error %v, live %v, clash %v", name, a.ObserveErr, a.Live, a.NameClash)
		}
	}
}

func TestTmuxVersions(t *testing.T) {
	for pair, want := range map[[2]string]string{
		{"3.6a", "3.6a"}: "", {"3.6a", ""}: "", {"3.6a", "3.5a"}: "tmux-upgraded fault", {"3.5a", "3.4"}: "tmux-upgraded note", {"2.9", ""}: "setup fault", {"3.3a", "2.9"}: "setup fault",
	} {
		got := ""
		for _, f := range TmuxVersions(pair[0], pair[1]) {
			got += string(f.Kind) + " " + string(f.Severity)
		}
		if got != want {
			t.Errorf("installed and server %q: got %q, want %q", pair, got, want)
		}
	}
}

func TestParentOfASecondRestartIsNoWrapper(t *testing.T) {
	m := newMachine(t.TempDir())
	inner := m.copilot(m.copilot(m.pane("a", "/ws/a", "bash"), foreground, session(1), session(1)), child, session(1), session(1))
	a := m.claim(t, "/ws/a")
	// A host that is watching has the inner one's log already.
	finder := a.Home.Finder(proc.NewTable(append([]proc.Process{}, m.list...)), m)
	finder.Inspect(&a.Live.Instance, program.Trace{Hosted: true, Log: a.Live.Inner().Log})
	if a.Live.Inner().PID != inner.PID || a.Live.Members[0].Role != api.Superseded {
		t.Errorf("got %+v", a.Live.Members)
	}
}
