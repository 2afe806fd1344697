package archive

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/program"
)

// Merge is how an unpacked session is to join a home.
type Merge struct {
	// IsBehind is true if the home's copy has all that the archive has, and more. Nothing
	// is then written.
	IsBehind bool
	// Parents are the other sessions whose transcripts are written, as for a fork that needs them.
	Parents []string
	// aside are the home's files that are replaced or dropped, and copies what is written,
	// the transcript last.
	aside  []string
	copies []fileCopy
	home   string
}

type fileCopy struct{ from, to string }

// Target is where a session is to go.
type Target struct {
	Program program.Program
	// Dir is the folder that it is to work in.
	Dir string
	// Superseded is a session whose copy there has not changed since the agent left with it.
	Superseded string
}

// Plan checks that the unpacked paths are one session's, and that they would overwrite no
// history. It changes nothing.
func Plan(unpacked program.Program, paths []string, id string, to Target) (*Merge, error) {
	here, m := to.Program.Sessions(), &Merge{home: to.Program.DataDir}
	if id == "" && len(paths) == 0 {
		return m, nil
	}
	all, err := unpacked.Sessions().Files(id)
	if err != nil || id == "" || len(all) != len(paths) {
		return nil, damaged("the archive's files are not those of session %s", id)
	}
	for _, f := range all {
		if f.Transcript != "" && f.Transcript != to.Superseded {
			switch order, err := compare(here, unpacked.Sessions(), f.Transcript); {
			case err != nil:
				return nil, err
			case order == ahead && f.Transcript == id:
				return &Merge{IsBehind: true}, nil
			case order == ahead:
				continue
			}
		}
		c := fileCopy{from: unpacked.DataDir + "/" + f.Path, to: here.PlaceFor(f, id, to.Dir)}
		if isParent := f.Transcript != "" && f.Transcript != id; isParent && startsWith(c.to, c.from) {
			// Another agent may be writing to it.
			continue
		} else if isParent {
			m.Parents = append(m.Parents, f.Transcript)
		}
		m.copies = append(m.copies, c)
		if files.Exists(c.to) && !startsWith(c.from, c.to) {
			m.aside = append(m.aside, c.to)
		}
	}
	// An old journal beside a new database would spoil it.
	old, _ := here.Files(id)
	for _, f := range old {
		path := m.home + "/" + f.Path
		if f.Transcript == "" && len(all) > 0 && !slices.ContainsFunc(m.copies, func(c fileCopy) bool { return c.to == path }) {
			m.aside = append(m.aside, path)
		}
	}
	return m, nil
}

// Apply writes the files. What they replace is first copied into backup, unless they hold all of it.
func (m *Merge) Apply(backup string) (backedUp bool, _ error) {
	for _, path := range m.aside {
		if err := files.Copy(path, backup+strings.TrimPrefix(path, m.home)); err != nil {
			return false, err
		}
		if !slices.ContainsFunc(m.copies, func(c fileCopy) bool { return c.to == path }) {
			if err := files.Remove(path); err != nil {
				return false, err
			}
		}
	}
	for _, c := range m.copies {
		if err := files.Copy(c.from, c.to); err != nil {
			return false, err
		}
	}
	return len(m.aside) > 0, nil
}

// startsWith reports whether one file begins with all of another.
func startsWith(path, start string) bool {
	stamp, err := files.StampOf(start)
	sumOf := func(path string) []byte {
		f, err := files.Open(path)
		if err != nil {
			return nil
		}
		defer f.Close()
		sum := sha256.New()
		if _, err := io.CopyN(sum, io.NewSectionReader(f, 0, f.Size), stamp.Size); err != nil {
			return nil
		}
		return sum.Sum(nil)
	}
	sum := sumOf(path)
	return err == nil && sum != nil && bytes.Equal(sum, sumOf(start))
}

// order is how the home's copy of a conversation stands to the archive's.
type order int

const (
	behindOrLevel order = iota
	ahead
)

// compare goes by what was said, since a program also writes to a session that is only opened.
func compare(here, archived program.Sessions, id string) (order, error) {
	if here.Size(id) == 0 {
		return behindOrLevel, nil
	}
	own, ownErr := marksOf(here, id)
	other, err := marksOf(archived, id)
	shared := min(len(own), len(other))
	err = cmp.Or(ownErr, err)
	switch {
	case err != nil:
		return 0, fmt.Errorf("nothing was imported: cannot compare the two copies of session %s: %w", id, err)
	case !slices.Equal(own[:shared], other[:shared]):
		return 0, fmt.Errorf("nothing was imported: session %s is in %s already, and each copy has turns that the other lacks; keep the one that you want, and move the other's files away", id, here.Dir())
	case len(own) > shared:
		return ahead, nil
	}
	return behindOrLevel, nil
}

func marksOf(sessions program.Sessions, id string) (marks []uint32, _ error) {
	err := sessions.Transcript(id, api.Span{Last: api.Everything, Tools: true}).Read(func(said api.Said) error {
		marks = append(marks, crc32.ChecksumIEEE(fmt.Append(nil, said.Time.UnixNano(), said.Role, said.Text)))
		return nil
	})
	return marks, err
}
