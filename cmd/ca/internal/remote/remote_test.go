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
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/files"
)

// fake has the few verbs that these tests call.
type fake struct {
	api.Here
	user api.User
}

func (f fake) Handlers() api.Handlers {
	h := api.Handlers{}
	api.Bind(h, api.StopVerb, func(_ context.Context, a api.Args[bool]) ([]api.Outcome, error) {
		if f.user.Confirm != nil && f.user.Confirm("Stop it?") {
			return []api.Outcome{{Name: a.Agents[0], Result: "stopped"}}, nil
		}
		busy := api.Errorf(api.ExitBusy, "see %s", advice.CA("status", "alpha"))
		return []api.Outcome{api.Failure(a.Agents[0], busy)}, nil
	})
	api.Bind(h, api.LogVerb, func(ctx context.Context, a api.Args[api.Log]) (api.None, error) {
		for i := 0; ctx.Err() == nil; i++ {
			_ = a.Emit(api.Item{Said: &api.Said{Text: fmt.Sprint(i)}})
		}
		return api.None{}, ctx.Err()
	})
	api.Bind(h, api.DrainVerb, func(ctx context.Context, a api.Args[api.Drain]) ([]api.Draining, error) {
		_ = a.Emit(api.Item{})
		<-ctx.Done()
		return []api.Draining{{Name: "so far"}}, ctx.Err()
	})
	api.Bind(h, api.ImportVerb, func(_ context.Context, a api.Args[api.Import]) (api.Outcome, error) {
		size, _ := io.Copy(io.Discard, io.LimitReader(a.Upload, 1<<20))
		return api.Outcome{Result: fmt.Sprint(size), Workspace: a.How.Dir}, nil
	})
	return h
}

// linked returns a client whose far side is a fake in this process.
func linked(t *testing.T, user api.User) *Client {
	nearIn, farOut, err := os.Pipe()
	farIn, nearOut, otherErr := os.Pipe()
	if err := errors.Join(err, otherErr); err != nil {
		t.Fatal(err)
	}
	server := Server{Home: "/far", Open: func(_ context.Context, _ api.Need, user api.User) (api.Here, error) {
		return fake{user: user}, nil
	}}
	go server.serve(t.Context(), newWire(farIn, farOut))
	c := NewClient(&configs.Config{StateDir: t.TempDir()}, configs.Machine{Name: "box"}, user)
	c.link = newLink(newWire(nearIn, nearOut), frame{Heeds: true}, time.Minute)
	t.Cleanup(c.Close)
	return c
}

func TestErrorsAndQuestionsCross(t *testing.T) {
	stop := func(c *Client) api.Outcome {
		outcomes, err := Do(t.Context(), c, api.StopVerb.For("alpha"))
		if err != nil {
			t.Fatal(err)
		}
		return outcomes[0]
	}
	err := stop(linked(t, api.User{})).Err
	if got := fmt.Sprint(advice.Of(err)); got != "[`ca --machine box status alpha`]" {
		t.Errorf("it advises %s", got)
	}
	if want := "box: see `ca --machine box status alpha`"; api.CodeOf(err) != api.ExitBusy || err.Error() != want {
		t.Errorf("got %v, with the code %d", err, api.CodeOf(err))
	}
	asker := linked(t, api.User{Ask: func(question string) bool { return question == "box: Stop it?" }})
	if o := stop(asker); o.Result != "stopped" {
		t.Errorf("got %+v", o)
	}
}

func TestCallsEndEarlyAndLeaveTheLinkUsable(t *testing.T) {
	c, enough := linked(t, api.User{}), errors.New("enough")
	log := api.LogVerb.For("alpha").Streaming(api.EachSaid(func(api.Said) error { return enough }))
	if _, err := Do(t.Context(), c, log); !errors.Is(err, enough) {
		t.Errorf("a reader that has had enough: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	rows, err := Do(ctx, c, api.DrainVerb.For().Streaming(api.Each(func(api.Item) { cancel() })))
	if len(rows) != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted drain: %v, %v", rows, err)
	}
	upload := api.Stream{Upload: bytes.NewReader(make([]byte, 8<<20))}
	o, _ := Do(t.Context(), c, api.ImportVerb.With(api.Import{Dir: "~/x"}).Streaming(upload))
	if o.Result != fmt.Sprint(1<<20) || o.Workspace != "/far/x" {
		t.Errorf("an upload that is not read to its end: %+v", o)
	}
	if _, err := c.call(t.Context(), "later", []byte("{}"), api.Stream{}); err == nil || !strings.Contains(err.Error(), "too old") {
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
			earlier.noteResult(&Unreachable{Why: io.EOF, NeedsUser: c.needsUser})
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
