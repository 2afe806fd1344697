package recipe

// Sight is what has been seen of a running program's settings. Its records and its screen each
// tell a part, and either may be behind, so the one that changed last is believed.
type Sight struct {
	Session string   `json:"session,omitempty"`
	Now     Settings `json:"now,omitempty"`
	// Recorded and Shown are the last word of each.
	Recorded Settings `json:"recorded,omitempty"`
	Shown    Settings `json:"shown,omitempty"`
}

// Open takes in which session is on screen. given returns what the process was started with.
func (s *Sight) Open(p Panel, session string, given func() Settings) {
	if s.Session != "" && s.Session != session {
		// Shown stays, since the screen may lag and still have a notice of the last session.
		s.Recorded = s.Recorded.With()
		for _, dial := range p.Reset {
			s.Now = s.Now.With(Settings{dial: p.orUsual(dial, given()[dial])})
			delete(s.Recorded, dial)
		}
	}
	s.Session = session
}

// Record takes in what the program's records say.
func (s *Sight) Record(recorded Settings) { s.see(&s.Recorded, recorded) }

// Show takes in what its screen says. What has left the screen is news when it comes again.
func (s *Sight) Show(shown Settings) {
	s.see(&s.Shown, shown)
	s.Shown = shown
}

// see replaces the maps instead of changing them, since copies of a Sight share them.
func (s *Sight) see(last *Settings, now Settings) {
	for dial, value := range now {
		if change := (Settings{dial: value}); (*last)[dial] != value {
			*last, s.Now = last.With(change), s.Now.With(change)
		}
	}
}
