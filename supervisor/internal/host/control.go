package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/state"
)

// Protocol is the version of the control socket, as the run file gives it. A
// caller connects, writes one Request as JSON, and reads one reply.
const Protocol = 2

// Op is what a host can be asked to do. The first three end its program.
type Op string

// The operations.
const (
	// Stop makes the host exit too, which closes its pane.
	Stop Op = "stop"
	// Hold keeps the pane open for a successor.
	Hold Op = "hold"
	// Sleep keeps the pane until Wake, or a key, starts the program again.
	Sleep Op = "sleep"
	Wake  Op = "wake"
	// tellEnv asks for the agent's environment, which nothing else holds while it
	// has no program.
	tellEnv Op = "environment"
)

// opEvents are what the operations mean to the state machine.
var opEvents = map[Op]eventKind{Stop: askedToStop, Hold: askedToHold, Sleep: askedToSleep, Wake: woken}

const holdSignal, wakeSignal = syscall.SIGUSR1, syscall.SIGUSR2

// Signal is how to ask a host whose socket is gone, or could not be made. Sleep has none.
func (op Op) Signal() syscall.Signal {
	switch op {
	case Hold:
		return holdSignal
	case Wake:
		return wakeSignal
	}
	return syscall.SIGTERM
}

// Request is one call on a host.
type Request struct {
	// Host is the one meant. A successor has the same socket.
	Host proc.ID `json:"host"`
	Op   Op      `json:"op"`
	// Why is for the journal.
	Why string `json:"why"`
}

type reply struct {
	Error string `json:"error,omitempty"`
	Env   Env    `json:"env,omitempty"`
}

// Ask makes a request of an agent's host, and returns once it is carried out.
func Ask(dir state.Dir, agent string, r Request, deadline time.Time) error {
	_, err := exchange(dir, agent, r, deadline)
	return err
}

// Environ returns the environment that an agent's host starts its program with.
func Environ(dir state.Dir, agent string, host proc.ID) (environ.List, error) {
	answer, err := exchange(dir, agent, Request{Host: host, Op: tellEnv}, time.Now().Add(5*time.Second))
	return answer.Env.list(), err
}

func exchange(dir state.Dir, agent string, r Request, deadline time.Time) (answer reply, _ error) {
	conn, err := byShortPath(dir.SocketPath(agent), (&net.Dialer{Deadline: deadline}).Dial)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	if err := errors.Join(conn.SetDeadline(deadline), json.NewEncoder(conn).Encode(r)); err != nil {
		return answer, err
	}
	if err := json.NewDecoder(conn).Decode(&answer); err != nil || answer.Error == "" {
		return answer, err
	}
	return answer, errors.New(answer.Error)
}

// byShortPath opens a socket, through a link to its folder if its own path is longer
// than the system takes. A long name in a deep home is enough for that.
func byShortPath[Socket io.Closer](path string, open func(network, path string) (Socket, error)) (none Socket, _ error) {
	const longest = 100
	if len(path) <= longest {
		return open("unix", path)
	}
	// On a Mac, TMPDIR is long itself.
	private, err := os.MkdirTemp("/tmp", "ca-")
	if err != nil {
		return none, err
	}
	defer func() { _ = os.RemoveAll(private) }()
	if err := os.Symlink(filepath.Dir(path), private+"/run"); err != nil {
		return none, err
	}
	return open("unix", private+"/run/"+filepath.Base(path))
}

// call is a request with the connection to answer on.
type call struct {
	Request
	conn net.Conn
}

func (c call) answer(r reply) {
	// A caller that has gone needs no answer.
	_ = json.NewEncoder(c.conn).Encode(r)
	_ = c.conn.Close()
}

// listen opens the control socket. Its folder is private to the user.
func (h *host) listen(self proc.ID) {
	path := h.store.SocketPath(h.Agent)
	h.swallow("removing the old socket", files.Remove(path))
	listener, err := byShortPath(path, net.Listen)
	if h.swallow("opening the control socket", err); err != nil {
		return
	}
	h.swallow("making the socket private", os.Chmod(path, 0o600))
	h.file.Protocol = Protocol
	go func() {
		for {
			conn, err := listener.Accept()
			if h.swallow("accepting a request", err); err != nil {
				time.Sleep(time.Second)
				continue
			}
			go h.readRequest(conn, self)
		}
	}()
}

func (h *host) readRequest(conn net.Conn, self proc.ID) {
	c := call{conn: conn}
	_ = conn.SetReadDeadline(time.Now().Add(5 * time.Second))
	switch err := json.NewDecoder(conn).Decode(&c.Request); {
	case err != nil:
		c.answer(reply{Error: "cannot read the request: " + err.Error()})
	case c.Host != self:
		c.answer(reply{Error: fmt.Sprintf("this is the host with pid %d, not %d", self.PID, c.Host.PID)})
	case c.Op == tellEnv:
		c.answer(reply{Env: NewEnv(h.env)})
	case opEvents[c.Op] == "":
		c.answer(reply{Error: fmt.Sprintf("this host cannot %.40q; its protocol is %d", c.Op, Protocol)})
	default:
		h.requests <- c
	}
}

func (h *host) answerCalls() {
	for _, c := range h.waiting {
		c.answer(reply{})
	}
	h.waiting = nil
}
