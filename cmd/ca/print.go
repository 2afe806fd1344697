package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"ca/cmd/ca/internal/view"
	"ca/internal/advice"
	"ca/internal/api"
	"ca/internal/render"
)

// println prints one line of results.
func (a *app) println(format string, args ...any) {
	fmt.Fprintln(a.out, render.Line(fmt.Sprintf(format, args...)))
}

func (a *app) printJSON(value any) error {
	out := json.NewEncoder(a.out)
	out.SetEscapeHTML(false)
	return out.Encode(value)
}

// report prints a result as JSON if that was asked for, and otherwise calls show. It prints
// nothing if the result came with an error.
func (a *app) report(result any, err error, show func()) error {
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(result)
	}
	show()
	return nil
}

// show prints one outcome as it arrives. Failures are left for conclude.
func (a *app) show(o api.Outcome) {
	if a.json || o.Err != nil {
		return
	}
	line := o.Address() + ": " + o.Result
	switch o.Result {
	case api.Scheduled:
		a.println("%s: %s", line, o.Detail)
		return
	case api.RollNotTried:
		a.println("%s", line)
		return
	}
	if o.Session != "" {
		line += " on session " + o.Session
	}
	switch api.State(o.State) {
	case api.Waiting:
		line += fmt.Sprintf(", waiting at a dialog (%s); see %s", o.Detail, advice.CA("answer", o.Address()))
	case api.Unknown:
		line += ", but " + o.Detail
	case api.Idle:
		if o.Detail != api.Asleep {
			line += ", ready"
		} else if !strings.HasSuffix(o.Result, "sleep") {
			line += ", asleep"
		}
	case api.Working, api.Starting:
		line += ", " + api.State(o.State).With(o.Detail)
	}
	a.println("%s", line)
}

// conclude prints the outcomes if JSON was asked for, and returns their errors.
func (a *app) conclude(outcomes ...api.Outcome) error {
	var errs []error
	for _, o := range outcomes {
		errs = append(errs, o.Err)
	}
	if a.json {
		errs = append(errs, a.printJSON(append([]api.Outcome{}, outcomes...)))
	}
	return errors.Join(distinct(errs)...)
}

// distinct drops repeats, since a missing tmux fails every agent in the same words.
func distinct(errs []error) (kept []error) {
	seen := map[string]bool{}
	for _, err := range errs {
		if err != nil && !seen[err.Error()] {
			seen[err.Error()], kept = true, append(kept, err)
		}
	}
	return kept
}

// showAll is show and conclude, for outcomes that arrive together.
func (a *app) showAll(outcomes ...api.Outcome) error {
	for _, o := range outcomes {
		a.show(o)
	}
	return a.conclude(outcomes...)
}

// showPlaced is showAll for a command after which the agent's workspace is news.
func (a *app) showPlaced(o api.Outcome) error {
	placed := o
	placed.Result += ", in " + a.folder(o.Workspace, o.Machine)
	a.show(placed)
	return a.conclude(o)
}

func (a *app) folder(path, machine string) string { return view.Folder(path, machine, a.cfg.Home) }

func (a *app) tilde(path string) string { return render.Tilde(path, a.cfg.Home) }

// results is standard output. It keeps the first failure for the end of the
// command, so that no single print has to check for one.
type results struct {
	to  io.Writer
	mu  sync.Mutex
	err error
}

func (r *results) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		_, r.err = r.to.Write(p)
	}
	return len(p), nil
}

// broken reports whether nothing more can be written.
func (r *results) broken() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err != nil
}

// unwanted reports whether the reader has had enough, as `head` has.
func (r *results) unwanted() bool { return r.broken() && errors.Is(r.err, syscall.EPIPE) }

// failure returns why results that someone wanted were lost.
func (r *results) failure() error {
	if !r.broken() || r.unwanted() {
		return nil
	}
	return fmt.Errorf("cannot write the result: %w; check where the output goes, and its free space", r.err)
}

// width returns how many columns a table may take, or 0 for any number, as in a pipe.
func (a *app) width() int {
	columns, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return max(columns, 0)
}
