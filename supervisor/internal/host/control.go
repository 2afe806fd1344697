package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"ca/internal/files"
	"ca/internal/proc"
	"ca/internal/state"
)

// Protocol is the version of the control socket, as the run file gives it. A
// caller connects, writes one Request as JSON, and reads one reply.
const Protocol = 1

// Op is what a host can be asked to do. Both end its program.
type Op string

// The operations.
const (
	// Stop makes the host exit too, which closes its pane.
	Stop Op = "stop"
	// Hold keeps the pane open for a successor.
	Hold Op = "hold"
)

const holdSignal = syscall.SIGUSR1

// Signal is how to ask a host that has no socket: one from the first release, or
// one whose state folder is too deep for a socket's path.
func (op Op) Signal() syscall.Signal {
	if op == Hold {
		return holdSignal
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
}

// Ask makes a request of an agent's host, and returns once it is carried out.
func Ask(dir state.Dir, agent string, r Request, deadline time.Time) error {
	conn, err := (&net.Dialer{Deadline: deadline}).Dial("unix", dir.SocketPath(agent))
	if err != nil {
		return err
	}
	defer conn.Close()
	var answer reply
	if err := errors.Join(conn.SetDeadline(deadline), json.NewEncoder(conn).Encode(r)); err != nil {
		return err
	}
	if err := json.NewDecoder(conn).Decode(&answer); err != nil {
		return err
	}
	if answer.Error != "" {
		return errors.New(answer.Error)
	}
	return nil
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
	listener, err := net.Listen("unix", path)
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
		c.answer(reply{"cannot read the request: " + err.Error()})
	case c.Host != self:
		c.answer(reply{fmt.Sprintf("this is the host with pid %d, not %d", self.PID, c.Host.PID)})
	case c.Op != Stop && c.Op != Hold:
		c.answer(reply{fmt.Sprintf("this host cannot %.40q; its protocol is %d", c.Op, Protocol)})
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
