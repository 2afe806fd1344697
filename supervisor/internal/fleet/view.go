package fleet

import "bytes"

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
