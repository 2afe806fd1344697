package journal

import (
	"os"
	"slices"
	"testing"
	"time"
)

func TestReaderMissesNothingAcrossRotation(t *testing.T) {
	j := Journal{t.TempDir() + "/journal.jsonl", 1 << 10, nil}
	r := j.Reader()
	defer r.Close()
	var got, want []int
	for pid := 1; pid <= 200; pid++ {
		j.Add(Entry{Kind: Start, PID: pid})
		if want = append(want, pid); pid%5 == 0 {
			r.Next(func(e Entry) { got = append(got, e.PID) })
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if info, err := os.Stat(j.earlier()); err != nil || info.Size() > 2*j.maxSize {
		t.Errorf("the journal is not capped: %v, %v", info, err)
	}
}

func TestTornLineSpoilsOnlyItself(t *testing.T) {
	j := In(t.TempDir())
	if err := os.WriteFile(j.path, []byte(`{"time":"2026-01-01T00:00:00Z","agent":"a","kind":"pin"}`+"\n"+`{"time":"20`), 0o600); err != nil {
		t.Fatal(err)
	}
	j.Add(Entry{Kind: Exit})
	var got []Kind
	r := j.Reader()
	defer r.Close()
	if r.Next(func(e Entry) { got = append(got, e.Kind) }); !slices.Equal(got, []Kind{Pin, Exit}) {
		t.Errorf("got %v", got)
	}
}

func TestEntriesFollowTheirAgentThroughRenames(t *testing.T) {
	j := In(t.TempDir())
	rename := func(from, to string) Entry { return Entry{Kind: Rename, Previous: from, Agent: to} }
	// The name a is taken again, and the two agents then change places.
	for i, e := range []Entry{{Agent: "a"}, rename("a", "b"), {Agent: "a", Evidence: `"kind":"rename"`}, rename("a", "c"), rename("b", "a"), {Agent: "b"}} {
		e.Time = time.Unix(int64(i+1), 0)
		j.Add(e)
	}
	r, renames, got := j.Reader(), j.Renames(), ""
	defer r.Close()
	if r.Next(func(e Entry) { got += renames.AgentOf(e) }); got != "aaccab" {
		t.Errorf("got %s", got)
	}
}

func FuzzDamageHidesNoLaterEntry(f *testing.F) {
	f.Add([]byte(`{"time":"2026-01-01T00:00:00Z","agent":"a","kind":"rename","previous":"a"}` + "\n" + `{"kind":"sta`))
	f.Fuzz(func(t *testing.T, damage []byte) {
		dir := t.TempDir()
		if err := os.WriteFile(dir+"/journal.jsonl", damage, 0o600); err != nil {
			t.Fatal(err)
		}
		In(dir).Add(Entry{Agent: "a", Kind: Start, PID: 7})
		var last Entry
		r := In(dir).Reader()
		defer r.Close()
		if r.Next(func(e Entry) { last = e }); last.PID != 7 {
			t.Errorf("the last entry is %+v", last)
		}
	})
}
