package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"ca/internal/program/registry"
)

const (
	id         = "01a2b260-c74f-7361-b06a-a887b14757b0"
	passport   = `{"version":1,"name":"alpha","program":"claude","session":"` + id + `","workspace":"/w","cwd":"/w"}`
	transcript = "home/projects/-w/" + id + ".jsonl"
)

type member struct {
	tar.Header
	text string
}

func file(name, text string) member { return member{tar.Header{Name: name}, text} }

func prompts(texts ...string) (lines string) {
	for _, text := range texts {
		lines += fmt.Sprintf(`{"type":"user","cwd":"/w","timestamp":"2026-01-01T00:00:00Z","message":{"content":%q}}`+"\n", text)
	}
	return lines
}

// pack makes an archive whose sum is right, whatever is in it.
func pack(head string, members ...member) []byte {
	var data bytes.Buffer
	out, sum := tar.NewWriter(&data), sha256.New()
	add := func(m member) {
		m.Size = max(m.Size, int64(len(m.text)))
		_ = out.WriteHeader(&m.Header)
		_, _ = out.Write([]byte(m.text))
		_, _ = fmt.Fprintf(sum, "%q %d\n%s", m.Name, m.Size, m.text)
	}
	for _, m := range append([]member{file(headName, head)}, members...) {
		add(m)
	}
	add(file(sumName, fmt.Sprintf("%x", sum.Sum(nil))))
	_ = out.Close()
	return data.Bytes()
}

// take imports an archive into root/home, by way of root/staging.
func take(t *testing.T, root string, data []byte) error {
	r, err := Open(bytes.NewReader(data))
	if err != nil {
		return err
	}
	staging := root + "/staging/" + filepath.Base(t.TempDir())
	paths, err := r.Unpack(t.Context(), staging)
	if err != nil {
		return err
	}
	merge, err := Plan(registry.Open("claude", staging), paths, r.Session, Target{Program: registry.Open("claude", root+"/home"), Dir: "/w"})
	if err == nil {
		_, err = merge.Apply(root + "/backup")
	}
	return err
}

// written returns the files outside the staging folder.
func written(root string) (paths []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if path == root+"/staging" {
			return fs.SkipDir
		} else if !entry.IsDir() {
			paths = append(paths, strings.TrimPrefix(path, root+"/"))
		}
		return nil
	})
	return paths
}

func TestBadArchivesChangeNothing(t *testing.T) {
	good := file(transcript, prompts("a"))
	whole := pack(passport, good)
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"empty":            {nil, "not an export"},
		"cut short":        {whole[:len(whole)-2048], "ends too soon"},
		"edited":           {bytes.Replace(whole, []byte(`"content":"a"`), []byte(`"content":"b"`), 1), "damaged or changed"},
		"newer":            {pack(`{"version":99}`), "upgrade ca"},
		"a path as an id":  {pack(strings.Replace(passport, id, "../x", 1)), "bad name, session or folder"},
		"upward":           {pack(passport, good, file("home/../../x", "x")), "no file of a session"},
		"absolute":         {pack(passport, good, file("home//x", "x")), "no file of a session"},
		"a link":           {pack(passport, member{Header: tar.Header{Name: transcript, Typeflag: tar.TypeSymlink, Linkname: "x"}}), "no file of a session"},
		"twice":            {pack(passport, good, good), "twice"},
		"settings":         {pack(passport, good, file("home/settings.json", "{}")), "not those of session"},
		"another session":  {pack(passport, good, file(strings.Replace(transcript, "01a2", "ffff", 1), "x")), "not those of session"},
		"past the limit":   {pack(passport, member{Header: tar.Header{Name: transcript, Size: maxBytes + 1}}), "past the limit"},
		"said to be large": {pack(strings.Replace(passport, "{", `{"bytes":5000000000,`, 1)), "the limit is 4 GB"},
	} {
		root := t.TempDir()
		if err := take(t, root, c.data); err == nil || !strings.Contains(err.Error(), c.want) || written(root) != nil {
			t.Errorf("%s: got %v and the files %q, want %q", name, err, written(root), c.want)
		}
	}
}

func TestHistoryOnlyGrows(t *testing.T) {
	root := t.TempDir()
	for _, step := range []struct {
		brought []string
		has     int
		refused bool
	}{{[]string{"a"}, 1, false}, {[]string{"a", "b"}, 2, false}, {[]string{"a"}, 2, false}, {[]string{"a", "c", "d"}, 2, true}} {
		err := take(t, root, pack(passport, file(transcript, prompts(step.brought...))))
		has := registry.Open("claude", root+"/home").Sessions().Size(id) / int64(len(prompts("a")))
		if (err != nil) != step.refused || int(has) != step.has {
			t.Errorf("%+v: got %d prompts, and %v", step, has, err)
		}
	}
}

func FuzzImportStaysInItsSession(f *testing.F) {
	f.Add(passport, "home/projects/-w/"+id+"/tool-results/x")
	f.Add(passport, "home/projects/../x")
	f.Fuzz(func(t *testing.T, head, name string) {
		root := t.TempDir()
		_ = take(t, root, pack(head, file(transcript, prompts("a")), file(name, "x")))
		for _, path := range written(root) {
			if !strings.HasPrefix(path, "home/projects/-w/"+id) {
				t.Errorf("it wrote %s", path)
			}
		}
	})
}
