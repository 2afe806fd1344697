package testbed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"ca/internal/files"
)

// Result is a finished command.
type Result struct {
	Args     []string
	Code     int
	Out, Err string
}

func (r Result) String() string {
	return fmt.Sprintf("%.200q exited %d\n%s%s", r.Args, r.Code, r.Out, r.Err)
}

// Job is a command under way.
type Job struct {
	Cmd      *exec.Cmd
	out, err buffer
	done     chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

// Command prepares a program from the bed's PATH, with no terminal.
func (b *Bed) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if bin, ok := files.Executable(program, b.Env.Get("PATH")+":"+b.Root+"/bin"); ok {
		program = bin
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = b.Env, b.Root, time.Second, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// Start runs a program in the background, with the given standard input.
func (b *Bed) Start(input, program string, args ...string) *Job {
	ctx, cancel := context.WithTimeout(context.Background(), 4*Patience)
	j := &Job{Cmd: b.Command(ctx, program, args...), done: make(chan struct{})}
	j.Cmd.Stdin, j.Cmd.Stdout, j.Cmd.Stderr = strings.NewReader(input), &j.out, &j.err
	if err := j.Cmd.Start(); err != nil {
		_, _ = fmt.Fprint(&j.err, err)
	}
	go func() {
		defer cancel()
		_ = j.Cmd.Wait()
		close(j.done)
	}()
	return j
}

// Output returns what the job has printed so far, on both streams.
func (j *Job) Output() string { return j.out.String() + j.err.String() }

// Done is closed when the job has ended.
func (j *Job) Done() <-chan struct{} { return j.done }

// Wait returns the job's result.
func (j *Job) Wait() Result {
	<-j.done
	return Result{j.Cmd.Args[1:], j.Cmd.ProcessState.ExitCode(), j.out.String(), j.err.String()}
}

// Run runs a program to its end.
func (b *Bed) Run(program string, args ...string) Result { return b.Start("", program, args...).Wait() }

// Expect checks a result's exit code, and that its output has each of the texts.
func (b *Bed) Expect(r Result, code int, texts ...string) Result {
	b.T.Helper()
	if r.Code != code {
		b.T.Fatalf("want exit %d, but %s", code, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Out+r.Err, text) {
			b.T.Fatalf("want %q, but %s", text, r)
		}
	}
	return r
}

// CA runs ca, which must succeed, and returns its standard output.
func (b *Bed) CA(args ...string) string {
	b.T.Helper()
	return b.Expect(b.Run("ca", args...), 0).Out
}

// Decode parses a command's JSON.
func Decode[V any](b *Bed, text string) (value V) {
	b.T.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		b.T.Fatalf("%v in %q", err, text)
	}
	return value
}

// Agent is one entry of `ca ls --json`.
type Agent struct {
	Name, State, Session, Pin, Workspace string
	PID                                  int
	Hosted                               bool
	RSS                                  int64 `json:"rss_bytes"`

	Program, Reason, Outcome, Branch, Version, Cwd string
	Permission, Model                              string
	Unread                                         bool
	LastReply                                      string `json:"last_reply"`
	LastError                                      string `json:"last_error"`
	LastActivity                                   string `json:"last_activity"`
	Request                                        Request
}

// Request is what an agent asks, and is empty if it asks nothing.
type Request struct {
	ID, Kind, Text string
	Choices        []string
	Answerable     bool
}

// Agents returns what `ca ls` says, by name.
func (b *Bed) Agents() map[string]Agent {
	b.T.Helper()
	byName := map[string]Agent{}
	for _, a := range Decode[[]Agent](b, b.CA("ls", "--json")) {
		byName[a.Name] = a
	}
	return byName
}

// Await returns an agent once it is in the state.
func (b *Bed) Await(name, state string) (a Agent) {
	b.T.Helper()
	b.Eventually(func() error {
		if a = b.Agents()[name]; a.State != state {
			return fmt.Errorf("%s is %s, not %s", name, a.State, state)
		}
		return nil
	})
	return a
}

// Ask sends a prompt, and returns the reply.
func (b *Bed) Ask(name, prompt string) string {
	b.T.Helper()
	return b.CA("send", name, prompt, "--wait", "--timeout", Patience.String())
}
