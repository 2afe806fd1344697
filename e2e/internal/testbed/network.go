package testbed

import (
	"net"
	"sync"
	"time"
)

// Network carries connections to an sshd, and can delay, cut or lose them.
type Network struct {
	listener net.Listener

	mu     sync.Mutex
	target string
	delay  time.Duration
	// open gives each connection's end, and whether it still carries anything.
	open map[net.Conn]bool
}

func newNetwork(b *Bed) *Network {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.Must(err)
	n := &Network{listener: listener, open: map[net.Conn]bool{}}
	b.T.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			n.connect(near)
		}
	}()
	return n
}

func (n *Network) port() int { return n.listener.Addr().(*net.TCPAddr).Port }

func (n *Network) leadTo(address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.target = address
}

func (n *Network) connect(near net.Conn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	far, err := net.Dial("tcp", n.target)
	if err != nil {
		_ = near.Close()
		return
	}
	n.open[near], n.open[far] = true, true
	go n.carry(near, far)
	go n.carry(far, near)
}

// carry delays each packet by itself, as distance does, so the delay costs no bandwidth.
func (n *Network) carry(from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 256)
	go func() {
		defer func() { _ = to.Close() }()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data)
		}
	}()
	defer close(packets)
	for {
		data := make([]byte, 32<<10)
		size, err := from.Read(data)
		if err != nil {
			return
		}
		n.mu.Lock()
		carries, delay := n.open[from], n.delay
		n.mu.Unlock()
		if carries {
			packets <- packet{data[:size], time.Now().Add(delay)}
		}
	}
}

// Delay sets how long a packet takes, each way.
func (n *Network) Delay(delay time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.delay = delay
}

// Cut closes the connections that are open.
func (n *Network) Cut() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for conn := range n.open {
		_ = conn.Close()
	}
	clear(n.open)
}

// Lose leaves them open and carrying nothing, as when a laptop joins another network.
func (n *Network) Lose() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for conn := range n.open {
		n.open[conn] = false
	}
}
