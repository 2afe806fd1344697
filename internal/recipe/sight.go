package recipe

// Sight is what has been seen of a running program's settings. Its records and its screen each
// tell a part, and either may be behind, so the one that changed last is believed.
type Sight struct {
	Now Settings `json:"now,omitempty"`
	// Recorded and Shown are the last word of each.
	Recorded Settings `json:"recorded,omitempty"`
	Shown    Settings `json:"shown,omitempty"`
}

// Record takes in what the program's records say.
func (s *Sight) Record(recorded Settings) { s.see(&s.Recorded, recorded) }

// Show takes in what its screen says.
func (s *Sight) Show(shown Settings) { s.see(&s.Shown, shown) }

// see replaces the maps instead of changing them, since copies of a Sight share them.
func (s *Sight) see(last *Settings, now Settings) {
	for dial, value := range now {
		if change := (Settings{dial: value}); (*last)[dial] != value {
			*last, s.Now = last.With(change), s.Now.With(change)
		}
	}
}
