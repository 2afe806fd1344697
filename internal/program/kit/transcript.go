package kit

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
)

const (
	// MaxLine is the longest line that is read whole.
	MaxLine = 8 << 20
	// markReach is how far back a place is sought in a log that was rewritten, in lines of
	// which markLine is read.
	markReach, markLine = 4 << 20, 256 << 10
)

// Transcript follows one session's log.
type Transcript struct {
	ID string
	// Path is asked at each read, since the file may come late, or move.
	Path func() string
	Span api.Span
	// Said returns what a line says, and Mark what tells it from the others.
	Said func(l logtail.Line, tools bool) (api.Said, bool)
	Mark func(logtail.Line) string

	begun bool
	at    logtail.Position
	// recent are the latest lines' marks, by which it finds its place in a log that
	// was rewritten.
	recent []string
}

// Read implements program.Transcript.
func (t *Transcript) Read(visit func(api.Said) error) error {
	path := t.Path()
	if t.begun && t.at.Current(path) {
		return nil
	}
	f, err := files.Open(path)
	if files.Missing(err) {
		t.begun = true
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if !t.begun {
		t.at, err = t.start(f)
		if err != nil {
			return err
		}
		t.begun = true
	}
	err = t.advance(f, visit)
	if errors.Is(err, logtail.ErrRewritten) {
		t.at = t.recover(f)
		err = t.advance(f, visit)
	}
	return err
}

// start finds the beginning of the span, from the end.
func (t *Transcript) start(f files.File) (at logtail.Position, err error) {
	if t.Span.Last == api.Everything && t.Span.Since.IsZero() {
		return at, nil
	}
	count := 0
	err = logtail.Back(f, f.Size, f.Size, MaxLine, func(l logtail.Line) bool {
		isTooFar := t.Span.Reach > 0 && f.Size-l.End > t.Span.Reach
		if l.Open {
			return true
		}
		said, spoke := t.Said(l, t.Span.Tools)
		if isTooFar || count == t.Span.Last || spoke && said.Time.Before(t.Span.Since) {
			at = logtail.After(f, l)
			return false
		}
		if spoke {
			count++
		}
		return true
	})
	return at, err
}

func (t *Transcript) advance(f files.File, visit func(api.Said) error) error {
	err := t.at.Walk(f, MaxLine, func(l logtail.Line) error {
		said, spoke := t.Said(l, t.Span.Tools)
		if !spoke {
			return nil
		}
		said.Session = t.ID
		if l.Tail != nil {
			said.Text += "… [the rest of this very long message is left out]"
		}
		return visit(said)
	})
	if err != nil {
		return err
	}
	const remembered = 16
	t.recent = nil
	_ = logtail.Back(f, t.at.Offset, markReach, markLine, func(l logtail.Line) bool {
		t.recent = append(t.recent, t.Mark(l))
		return len(t.recent) < remembered
	})
	return nil
}

// recover returns the place after the latest line that it had read and that is
// still there. If there is none, it is the end, so that nothing is shown twice.
func (t *Transcript) recover(f files.File) (at logtail.Position) {
	_ = logtail.Back(f, f.Size, markReach, markLine, func(l logtail.Line) bool {
		m := t.Mark(l)
		known := m != "" && slices.Contains(t.recent, m)
		if !l.Open && (known || at.Offset == 0) {
			at = logtail.After(f, l)
		}
		return l.Open || !known
	})
	return at
}

// FilesIn returns the regular files below a folder of a home, but for those whose paths in it
// begin with one of skipped. A folder that is missing has none.
func FilesIn(home, dir string, skipped ...string) (all []program.File, _ error) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !StartsWith(path, skipped...) {
			all = append(all, FileAt(home, dir+"/"+path, ""))
		}
		if files.Missing(err) {
			return nil
		}
		return err
	})
	return all, err
}

// FileAt describes a file in a home.
func FileAt(home, path, transcript string) program.File {
	return program.File{Path: strings.TrimPrefix(path, home+"/"), Transcript: transcript}
}
