package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/program"
	"ca/internal/recipe"
	"ca/internal/state"
	"ca/supervisor/internal/policy"
	"ca/tmux"
)

// Stack is one running program, with all that is known of it. A host keeps one
// for weeks and a command makes one for a moment, and both judge it here.
type Stack struct {
	program.Instance
	program.Status
	Home Home
	// Pane is empty for a stack that is in no agent's pane.
	Pane tmux.Pane
	// OnTerminal and Recoverable are as in policy.Facts.
	OnTerminal, Recoverable bool
	// Bystander is true for one in an agent's pane that is the user's own.
	Bystander bool
	// Shells are the commands that its tools are still running.
	Shells []proc.Process
	// Others are its other open sessions. Only ReadOthers fills them in.
	Others []program.Other
	Screen program.Screen
	// Sight is what its records and its screen have told of its settings.
	Sight recipe.Sight
	// Drew, Stashes, Pin, HostStarting, HostBehind and UnreadKeys are as in policy.Facts.
	Drew         bool
	Stashes      []string
	Pin          policy.Pin
	HostStarting bool
	HostBehind   bool
	UnreadKeys   bool
	Verdict      policy.Verdict

	// CursorX and CursorY are from the latest capture.
	CursorX, CursorY int
	// WholeText is as in a program.Look.
	WholeText bool

	watcher program.Watcher
	// given is nil until Given has been called.
	given recipe.Settings
	// dialog is the latest capture, if that showed a dialog.
	dialog program.Capture
	// screenOutput is the time of the last output that Screen takes in, as tmux
	// gives it, or 0 if there may have been more within that second.
	screenOutput int64
	// polledTitle is the pane's title as of the latest Poll.
	polledTitle string
	// rivalled, unless empty, is why its session cannot be taken for the agent's.
	rivalled string
}

// NewStack inspects an instance and starts to watch it. The view may be empty,
// or be another process's. Nothing is known of its session before a Poll.
func NewStack(home Home, finder program.Finder, table *proc.Table, in program.Instance, trace program.Trace, view state.View) *Stack {
	s := &Stack{Instance: in, Home: home}
	finder.Inspect(&s.Instance, trace)
	inner := s.Inner()
	if view.Live == inner.ID && view.Log == inner.Log {
		trace.Cursor, s.Drew, s.Stashes = view.Cursor, view.Drew, view.Stashes
		s.Sight, s.given = view.Sight, view.Given
		if files.DecodeJSON(view.Screen, &s.Screen) == nil {
			s.screenOutput = view.Output
		}
	}
	s.watcher, s.Shells = finder.Watch(s.Instance, trace), finder.Shells(s.Instance)
	s.OnTerminal = hasTerminal(inner.Process, table)
	// A job is its shell's child. An orphan, or one with no terminal, is nobody's.
	parent, hasParent := table.Get(s.Members[0].Parent)
	s.Recoverable = inner.TTY != 0 && hasParent && parent.Session == inner.Session
	return s
}

// hasTerminal reports whether keys reach p, or an editor or a shell that it has
// lent its terminal to.
func hasTerminal(p proc.Process, table *proc.Table) bool {
	if p.Foreground() || p.Stopped || p.TTY == 0 {
		return p.Foreground()
	}
	return slices.ContainsFunc(table.Descendants(p.PID), func(d proc.Process) bool { return d.TTY == p.TTY && d.Foreground() })
}

// Poll brings the status up to date, and returns what happened meanwhile.
func (s *Stack) Poll(now time.Time) (events []program.Event) {
	s.polledTitle = s.Pane.Title
	s.Status, events = s.watcher.Poll(program.Look{Now: now, Title: s.Pane.Title, WholeText: s.WholeText})
	if s.Shown.Settled() {
		s.Sight.Open(s.Home.Panel, s.Shown.Session, s.Given)
	}
	s.Sight.Record(s.Settings)
	if s.rivalled != "" {
		s.Shown = program.Shown{Evidence: s.rivalled}
	}
	return events
}

// Given returns the settings that its command line, its variables and its config give it.
func (s *Stack) Given() recipe.Settings {
	if s.given == nil {
		inner := s.Inner()
		at := program.Surroundings{Dir: s.Dir, Env: proc.Environ(inner.PID), Args: inner.Args}
		own := recipe.From(recipe.Origin{Source: recipe.Own}, s.Home.Explain(inner.Args, at))
		s.given = s.Home.Panel.Given(append(s.Home.Configured(at), own...))
	}
	return s.given
}

// NeedsPoll reports whether a capture has brought news that only a Poll takes in.
func (s *Stack) NeedsPoll() bool {
	return s.Home.TellsInTitle && s.polledTitle != s.Pane.Title
}

// Request returns what the program was asking when its screen was last captured.
func (s *Stack) Request() (program.Request, bool) { return s.watcher.Request(s.dialog) }

// Decision returns what had become of a request at the last Poll.
func (s *Stack) Decision(r program.Request) program.Decision { return s.watcher.Decision(r) }

// ReadOthers brings Others up to date.
func (s *Stack) ReadOthers(now time.Time) {
	if w, hasOthers := s.watcher.(program.Juggler); hasOthers {
		s.Others = w.Others(now)
	}
}

// OpenSessions returns the session on screen and the Others.
func (s *Stack) OpenSessions() []string {
	ids := []string{s.Shown.Session}
	for _, other := range s.Others {
		ids = append(ids, other.Session)
	}
	return ids
}

// ReadShells brings Shells up to date. It costs a read of the process table.
func (s *Stack) ReadShells() error {
	table, err := proc.Read()
	if err == nil {
		s.Shells = s.Home.Finder(table, proc.Local).Shells(s.Instance)
	}
	return err
}

// ReadDuties returns what it does unattended in its OpenSessions.
func (s *Stack) ReadDuties(ctx context.Context) (program.Duties, error) {
	table, err := proc.Read()
	if err != nil {
		return program.Duties{}, err
	}
	return s.Home.Finder(table, proc.Local).Duties(ctx, s.Instance, s.OpenSessions())
}

// Strays returns what the MCP servers of an ended stack have left in its process
// group. Those started during the shutdown are in no earlier table and have lost
// their parents, so only their environment tells whose they are.
func (s *Stack) Strays() (strays []proc.ID, _ error) {
	table, err := proc.Read()
	if err != nil {
		return nil, err
	}
	members := proc.PIDs(s.IDs())
	for _, p := range table.All() {
		if p.Group != s.Inner().Group {
			continue
		}
		origin := s.Home.Marks.Origin(proc.Environ(p.PID))
		if origin.Session != "" && !origin.Tool && !origin.Helper && slices.Contains(members, origin.Loader) {
			strays = append(strays, p.ID)
		}
	}
	return strays, nil
}

// ScreenIsFinal reports whether Screen stays true until the pane's next output.
func (s *Stack) ScreenIsFinal() bool { return s.screenOutput != 0 }

func (s *Stack) screenIsCurrent() bool {
	return s.ScreenIsFinal() && s.screenOutput == s.Pane.Output.Unix()
}

// Capture reads the stacks' screens together. One that cannot be read is a
// screen that is not recognised.
func Capture(ctx context.Context, server tmux.Server, stacks ...*Stack) error {
	var plain, styled []string
	for _, s := range stacks {
		if s.Home.Styled {
			styled = append(styled, s.Pane.ID)
		} else {
			plain = append(plain, s.Pane.ID)
		}
	}
	before := time.Now().Unix()
	screens, err := server.Screens(ctx, plain...)
	others, styledErr := server.StyledScreens(ctx, styled...)
	maps.Copy(screens, others)
	after := time.Now().Unix()
	for _, s := range stacks {
		shot, read := screens[s.Pane.ID]
		s.dialog = program.Capture{Text: shot.Text, Solid: shot.Solid, Title: shot.Title, Cursor: shot.Cursor, CursorX: shot.CursorX, CursorY: shot.CursorY}
		s.Screen = s.Home.ParseScreen(s.dialog)
		if s.Screen.Box && s.Opened && !s.Shown.Changing {
			s.Sight.Show(s.Home.ShownSettings(s.dialog, !s.HasHistory))
		}
		if s.Screen.Dialog == "" {
			s.dialog = program.Capture{}
		}
		s.Drew, s.screenOutput = s.Drew || s.Screen.Box, 0
		if !read {
			continue
		}
		s.Pane.FullScreen, s.Pane.Cursor, s.Pane.Title = shot.FullScreen, shot.Cursor, shot.Title
		s.CursorX, s.CursorY = shot.CursorX, shot.CursorY
		if output := shot.Output.Unix(); output < before || output > after {
			s.screenOutput = output
		}
	}
	return cmp.Or(err, styledErr)
}

// Refresh looks again at a stack whose processes are taken to be the same. The
// screen comes last, since it is the first to show a new turn.
func (s *Stack) Refresh(ctx context.Context, server tmux.Server) ([]program.Event, error) {
	events := s.Poll(time.Now())
	var err error
	if s.OnTerminal {
		err = Capture(ctx, server, s)
	}
	if s.NeedsPoll() {
		events = append(events, s.Poll(time.Now())...)
	}
	// Only the shells tell what such a screen means.
	if err == nil && s.Screen.Busy == program.BusyTurnOrShells && !s.Activity.Turn {
		err = s.ReadShells()
	}
	s.Judge(time.Now())
	return events, err
}

// Judge brings Verdict up to date with the rest.
func (s *Stack) Judge(now time.Time) {
	f := policy.Facts{
		Status: s.Status, Others: s.Others, Stashes: s.Stashes, Pin: s.Pin,
		Started: s.Inner().Started, OnTerminal: s.OnTerminal, Suspended: s.Inner().Stopped, Recoverable: s.Recoverable,
		Shells: proc.PIDs(proc.IDs(s.Shells)), HostStarting: s.HostStarting, HostBehind: s.HostBehind,
		Screen: s.Screen, FullScreen: s.Pane.FullScreen, Drew: s.Drew, UnreadKeys: s.UnreadKeys,
	}
	if s.Pane.Visible {
		f.Typed = s.Pane.Input
	}
	s.Verdict = policy.Judge(f, now)
}

// View returns what another reader needs in order to go on from here.
func (s *Stack) View() state.View {
	screen, _ := json.Marshal(s.Screen)
	return state.View{
		Live: s.Inner().ID, Log: s.Inner().Log, Cursor: s.watcher.Cursor(),
		Screen: screen, Output: s.screenOutput, Drew: s.Drew, Stashes: slices.Clone(s.Stashes), Sight: s.Sight, Given: s.given,
	}
}

// KeepView saves what a look has learnt of a program in a shell pane, as a host does of its own.
// The next look then need not find its log, scan it or capture its screen.
func (f *Fleet) KeepView(a *Agent) {
	if a.Live == nil || a.Hosted() || a.ObserveErr != nil {
		return
	}
	// A pane that has stayed silent has little that is new in its logs.
	isSame := a.view.Live == a.Live.Inner().ID && a.view.Output == a.Live.screenOutput
	if isSame && a.Live.ScreenIsFinal() {
		return
	}
	// If it has ended since the look, the file may be a new host's by now.
	if view := a.Live.View(); (!isSame || !bytes.Equal(a.view.Cursor, view.Cursor)) && a.Live.Inner().Alive() {
		f.Debug.Error(a.Name, "writing the view", f.State.SaveView(a.Name, view))
	}
}
