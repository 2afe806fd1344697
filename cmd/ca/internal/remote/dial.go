package remote

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"ca/internal/advice"
	"ca/internal/duration"
	"ca/internal/files"
)

// Unreachable is the error for a machine that could not be asked, or that stopped answering.
// It says nothing of what the agents there are doing.
type Unreachable struct {
	Machine string
	Why     error
	// NeedsUser is true if trying again cannot help, and NeedsLogin if a login by hand might.
	NeedsUser, NeedsLogin bool
	// Dropped is true if the call had been made, and so may have taken effect.
	Dropped bool
}

func (e *Unreachable) Error() string { return "cannot reach " + e.Machine + ": " + e.Why.Error() }
func (e *Unreachable) Unwrap() error { return e.Why }

func (r route) trouble(format string, args ...any) *Unreachable {
	return &Unreachable{Machine: r.Name, Why: advice.Errorf(format, args...)}
}

// attempt is one ssh. It ends by itself once its wire is closed, and is never killed: a slow
// login still leaves the shared connection for the next command.
type attempt struct {
	wire    *wire
	shared  bool
	hello   frame
	trouble *Unreachable
}

// staleAfter is how long a shared connection may take to answer before it is doubted. It may
// have outlived its network, which ssh takes half a minute to notice.
const staleAfter = time.Second

// dial returns a link, or gives up at the machine's timeout.
func (r route) dial() (*link, *Unreachable) {
	ended := make(chan *attempt, 2)
	var doubt <-chan time.Time
	if files.Exists(r.socket()) {
		doubt = time.After(min(staleAfter, r.Timeout/2))
	}
	timeout, open := time.After(r.Timeout), map[*attempt]bool{r.try(true, ended): true}
	defer func() {
		for a := range open {
			if a.wire != nil {
				a.wire.close()
			}
		}
	}()
	for failed := 0; ; {
		select {
		case <-timeout:
			return nil, r.trouble(
				"it was silent for %s; if it is only slow, try again, or raise timeout in [machines.%s]",
				duration.Text(r.Timeout), r.Name)
		case <-doubt:
			open[r.try(false, ended)] = true
		case a := <-ended:
			failed++
			if a.trouble != nil && failed == len(open) {
				return nil, a.trouble
			}
			if a.trouble == nil {
				delete(open, a)
				if !a.shared {
					// The shared connection is dead, so the next command is to make a new one.
					_ = os.Remove(r.socket())
				}
				return newLink(a.wire, a.hello, r.Timeout), nil
			}
		}
	}
}

// try starts an attempt, which comes back on ended with a greeting or with trouble.
func (r route) try(shared bool, ended chan<- *attempt) *attempt {
	a := &attempt{shared: shared}
	explain, err := r.start(a)
	go func() {
		defer func() { ended <- a }()
		if err != nil {
			a.trouble = r.trouble("%v", err)
			return
		}
		a.hello, err = greet(a.wire)
		if err != nil {
			a.trouble = <-explain
		} else if a.hello.Protocol != protocol {
			a.trouble = r.trouble("its ca, %s, speaks protocol %d, and this one %d; upgrade the older",
				a.hello.Version, a.hello.Protocol, protocol)
			a.trouble.NeedsUser = true
		}
	}()
	return a
}

// start gives the attempt its wire. The channel tells how its ssh ended.
func (r route) start(a *attempt) (<-chan *Unreachable, error) {
	cmd, err := r.background(a.shared)
	if err != nil {
		return nil, err
	}
	// The shared connection would keep a pipe open long after this ssh has ended.
	printed, scratchErr := files.Scratch()
	in, theirOut, inErr := os.Pipe()
	theirIn, out, outErr := os.Pipe()
	defer func() { _, _ = theirIn.Close(), theirOut.Close() }()
	cmd.Stdin, cmd.Stdout, cmd.Stderr, a.wire = theirIn, theirOut, printed, newWire(in, out)
	err = cmp.Or(scratchErr, inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = printed.Close()
		return nil, fmt.Errorf("cannot run ssh: %w", err)
	}
	explain := make(chan *Unreachable, 1)
	go func() {
		defer func() { _ = printed.Close() }()
		_ = cmd.Wait()
		const enough = 64 << 10
		size, _ := printed.Seek(0, io.SeekEnd)
		text, _ := io.ReadAll(io.NewSectionReader(printed, max(size-enough, 0), enough))
		explain <- r.explain(cmd.ProcessState.ExitCode(), string(text))
	}()
	return explain, nil
}
