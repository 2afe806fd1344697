package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"ca/configs"
	"ca/internal/api"
	"ca/internal/files"
)

// fake has the few methods that these tests call.
type fake struct {
	api.Machine
	user api.User
}

func (f fake) Stop(_ context.Context, agents []string, _ bool) []api.Outcome {
	if f.user.Confirm != nil && f.user.Confirm("Stop it?") {
		return []api.Outcome{{Name: agents[0], Result: "stopped"}}
	}
	return []api.Outcome{api.Failure(agents[0], api.Errorf(api.ExitBusy, "see `ca status alpha`"))}
}

func (fake) Log(ctx context.Context, _ string, _ api.Log, visit func(api.Said) error) error {
	for i := 0; ctx.Err() == nil; i++ {
		_ = visit(api.Said{Text: fmt.Sprint(i)})
	}
	return ctx.Err()
}

func (fake) Drain(ctx context.Context, _ []string, how api.Drain) ([]api.Draining, error) {
	how.Progress(nil)
	<-ctx.Done()
	return []api.Draining{{Name: "so far"}}, ctx.Err()
}

func (fake) Import(_ context.Context, from io.Reader, how api.Import) api.Outcome {
	size, _ := io.Copy(io.Discard, io.LimitReader(from, 1<<20))
	return api.Outcome{Result: fmt.Sprint(size), Workspace: how.Dir}
}

// linked returns a client whose far side is a fake in this process.
func linked(t *testing.T, user api.User) *Client {
	nearIn, farOut, err := os.Pipe()
	farIn, nearOut, otherErr := os.Pipe()
	if err := errors.Join(err, otherErr); err != nil {
		t.Fatal(err)
	}
	server := Server{Home: "/far", Open: func(_ context.Context, _ Need, user api.User) (api.Machine, error) { return fake{user: user}, nil }}
	go server.serve(t.Context(), newWire(farIn, farOut))
	c := NewClient(&configs.Config{StateDir: t.TempDir()}, configs.Machine{Name: "box"}, user)
	c.link = newLink(newWire(nearIn, nearOut), frame{Heeds: true}, time.Minute)
	t.Cleanup(c.Close)
	return c
}

func TestErrorsAndQuestionsCross(t *testing.T) {
	err := linked(t, api.User{}).Stop(t.Context(), []string{"alpha"}, false)[0].Err
	if want := "box: see `ca --machine box status alpha`"; api.CodeOf(err) != api.ExitBusy || err.Error() != want {
		t.Errorf("got %v, with the code %d", err, api.CodeOf(err))
	}
	asker := linked(t, api.User{Ask: func(question string) bool { return question == "box: Stop it?" }})
	if o := asker.Stop(t.Context(), []string{"alpha"}, false)[0]; o.Result != "stopped" {
		t.Errorf("got %+v", o)
	}
}

func TestCallsEndEarlyAndLeaveTheLinkUsable(t *testing.T) {
	c, enough := linked(t, api.User{}), errors.New("enough")
	if err := c.Log(t.Context(), "alpha", api.Log{}, func(api.Said) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("a reader that has had enough: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	rows, err := c.Drain(ctx, nil, api.Drain{Progress: func([]api.Draining) { cancel() }})
	if len(rows) != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted drain: %v, %v", rows, err)
	}
	o := c.Import(t.Context(), bytes.NewReader(make([]byte, 8<<20)), api.Import{Dir: "~/x"})
	if o.Result != fmt.Sprint(1<<20) || o.Workspace != "/far/x" {
		t.Errorf("an upload that is not read to its end: %+v", o)
	}
	if _, err := c.call(t.Context(), "later", []byte("{}"), stream{}); err == nil || !strings.Contains(err.Error(), "too old") {
		t.Errorf("an unknown verb: %v", err)
	}
}

func TestBootstrapKeepsAPathAsText(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"plain", `it's "$(exit 9)"`, "%s \\n !x `y`", "é\nz"} {
		path := home + "/" + name
		if err := os.Symlink("/bin/echo", path); err != nil {
			t.Fatal(err)
		}
		for _, ca := range []string{path, "~/" + name} {
			command := bootstrap(ca, ServeFlag)
			// csh and fish would act on these inside single quotes.
			if strings.Count(command, "'") != 2 || strings.ContainsAny(command, "!\n") || strings.Contains(command, `\\`) {
				t.Errorf("not every shell reads it alike: %s", command)
			}
			cmd := exec.Command("/bin/sh", "-c", command)
			cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
			if out, err := cmd.Output(); string(out) != ServeFlag+"\n" {
				t.Errorf("%q: got %q, %v", ca, out, err)
			}
		}
	}
}

func TestWhoWaitsAfterAFailure(t *testing.T) {
	for _, c := range []struct {
		needsUser bool
		urge      Urge
		waits     bool
	}{{false, Routine, true}, {false, Asked, false}, {true, Routine, true}, {true, Asked, true}, {true, Named, false}} {
		cfg := &configs.Config{StateDir: t.TempDir()}
		earlier, later := NewClient(cfg, configs.Machine{Name: "box"}, api.User{}), NewClient(cfg, configs.Machine{Name: "box"}, api.User{})
		earlier.Urge(Named)
		for range 10 {
			earlier.noteResult(&Unreachable{NeedsUser: c.needsUser})
		}
		if later.Urge(c.urge); (later.heldBack() != nil) != c.waits || earlier.heldBack() == nil {
			t.Errorf("%+v: the later one got %v, and the earlier %v", c, later.heldBack(), earlier.heldBack())
		}
		if earlier.noteResult(nil); later.heldBack() != nil || !files.Exists(cfg.StateDir+"/machines/box.json") {
			t.Errorf("%+v: it still waits after a success", c)
		}
	}
}

type script struct{ io.Reader }

func (script) Close() error                    { return nil }
func (script) SetReadDeadline(time.Time) error { return nil }

func FuzzGreetingAfterNoise(f *testing.F) {
	for _, noise := range []string{"", "Welcome\r\n", "no newline", "\x1e{", "\x1e{}\n", `{"kind":"hello"}` + "\n"} {
		f.Add(noise)
	}
	f.Fuzz(func(t *testing.T, noise string) {
		hello, err := greet(newWire(script{strings.NewReader(noise + "\x1e" + `{"kind":"hello","version":"real"}` + "\n")}, nil))
		if isOwnGreeting := strings.Contains(noise, "\x1e") && strings.Contains(noise, "hello"); !isOwnGreeting && hello.Version != "real" {
			t.Errorf("got %+v, %v", hello, err)
		}
	})
}
