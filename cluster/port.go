package cluster

import (
	"context"
	"errors"
	"net"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/netshim"
)

var errZeroPort = errors.New("cluster: the Port is nil or zero; make one with cluster.Listen")

// A ListenConfig holds options for a [Port]. The zero value is ready.
type ListenConfig struct {
	// HandOut makes one acceptor give each connection to the hub that has waited longest. Without
	// it, TCP on Linux uses SO_REUSEPORT, and everything else is handed out all the same.
	HandOut bool

	// Socket applies to each socket. Set its ReusePort only to share the port with other processes.
	Socket netshim.ListenConfig
}

// A Port is one address whose connections are spread over several listeners, one for each hub. Any
// greenlet or goroutine may call its methods.
type Port struct {
	first   net.Listener                 // It holds the address from the start.
	another func() (net.Listener, error) // It binds the address again, and is nil if connections are handed out.
	handOut *acceptor                    // It is nil under SO_REUSEPORT.

	mu     native.Mutex
	shares []*share // The shares that are still open.
	taken  bool     // There has been a share.
	closed bool
}

// Listen opens a port on a stream network of [netshim.Listen]. Clients can connect at once, and
// wait in the backlog for the first hub. With port 0, every hub gets the one that the system picks.
func Listen(network, address string) (*Port, error) {
	var lc ListenConfig
	return lc.Listen(context.Background(), network, address)
}

// Listen is the package's [Listen] with lc's options. Only the name lookup heeds ctx.
func (lc *ListenConfig) Listen(ctx context.Context, network, address string) (*Port, error) {
	if ctx == nil {
		return nil, errors.New("cluster: Listen needs a context, not nil; use context.Background")
	}
	socket := lc.Socket
	kernelSpreads := runtime.GOOS == "linux" && strings.HasPrefix(network, "tcp")
	if lc.HandOut || !kernelSpreads {
		return lc.listenToHandOut(ctx, network, address)
	}
	if !socket.ReusePort {
		// SO_REUSEPORT would let a second copy of the program take half the traffic unnoticed.
		probe, err := new(netshim.ListenConfig).Listen(ctx, network, address)
		if err == nil {
			_ = probe.Close()
		} else if errors.Is(err, syscall.EADDRINUSE) {
			return nil, err
		}
	}
	socket.ReusePort = true
	l, err := socket.Listen(ctx, network, address)
	if errors.Is(err, errors.ErrUnsupported) { // There is no poller.
		return lc.listenToHandOut(ctx, network, address)
	}
	if err != nil {
		return nil, err
	}
	return &Port{first: l, another: func() (net.Listener, error) {
		return bindAgain(func(context.Context) (net.Listener, error) {
			return socket.Listen(context.Background(), network, l.Addr().String())
		})
	}}, nil
}

// bindAgain calls listen. A hub without a poller cannot set SO_REUSEPORT, but can wait on a socket
// that a plain goroutine has made, so there listen runs on one.
func bindAgain(listen func(context.Context) (net.Listener, error)) (net.Listener, error) {
	l, err := listen(context.Background())
	if errors.Is(err, errors.ErrUnsupported) {
		return wait.Detach("Listen", listen)
	}
	return l, err
}

func (lc *ListenConfig) listenToHandOut(ctx context.Context, network, address string) (*Port, error) {
	l, err := lc.Socket.Listen(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &Port{first: l, handOut: startAcceptor(l)}, nil
}

// Addr returns the address that the port is bound to, even after Close. Do not modify it.
func (p *Port) Addr() net.Addr {
	if p.isZero() {
		panic(errZeroPort)
	}
	return p.first.Addr()
}

func (p *Port) isZero() bool { return p == nil || p.first == nil }

// Listener returns a new share of the port, which the caller must accept from and close.
// [Node.Serve] does all three. A hub that takes no share gets no connections. When the last open
// share is closed, so is the port, and Listener then fails with [net.ErrClosed].
func (p *Port) Listener() (net.Listener, error) {
	if p.isZero() {
		return nil, errZeroPort
	}
	s := &share{port: p}
	p.mu.Lock()
	closed := p.closed
	first := !p.taken
	if !closed {
		// The share is listed before it is bound, so that the port counts as in use meanwhile.
		p.taken = true
		p.shares = append(p.shares, s)
	}
	p.mu.Unlock()
	if closed {
		return nil, p.opError("listen", net.ErrClosed)
	}

	socket := p.first
	var err error
	switch {
	case p.handOut != nil:
		socket = &outlet{port: p}
	case !first:
		socket, err = p.another() // The lock is not held, since this calls the user's Control.
	}
	p.mu.Lock()
	closed = p.closed
	if !closed && err == nil {
		s.Listener = socket
	}
	p.mu.Unlock()
	switch {
	case err != nil:
		p.drop(s)
		return nil, err
	case closed:
		_ = socket.Close()
		return nil, p.opError("listen", net.ErrClosed)
	}
	return s, nil
}

// Close closes the port and its shares. Connections that a hub has accepted stay open, and clients
// still in the backlog are reset. To have them served, stop the cluster instead. Closing again does
// nothing, and only a Port that Listen did not make gives an error.
func (p *Port) Close() error {
	if p.isZero() {
		return errZeroPort
	}
	p.mu.Lock()
	sockets := []net.Listener{p.first}
	for _, s := range p.shares {
		if s.Listener != nil {
			sockets = append(sockets, s.Listener)
		}
	}
	p.closed = true
	p.shares = nil
	p.mu.Unlock()
	if p.handOut != nil {
		p.handOut.close()
	}
	for _, l := range sockets {
		_ = l.Close() // it may be closed already
	}
	return nil
}

// drop forgets s, and closes the port after its last share, so that clients are refused rather than
// left waiting.
func (p *Port) drop(s *share) {
	p.mu.Lock()
	p.shares = slices.DeleteFunc(p.shares, func(other *share) bool { return other == s })
	last := len(p.shares) == 0
	p.closed = p.closed || last
	p.mu.Unlock()
	if last {
		_ = p.Close()
	}
}

func (p *Port) opError(op string, err error) error {
	return &net.OpError{Op: op, Net: p.Addr().Network(), Addr: p.Addr(), Err: err}
}

// A share is one hub's listener.
type share struct {
	net.Listener // set once, under the port's lock
	port         *Port
}

// Pending lets a server that is shutting down serve the backlog.
func (s *share) Pending() bool { return s.Listener.(interface{ Pending() bool }).Pending() }

func (s *share) Close() error {
	defer s.port.drop(s)
	return s.Listener.Close()
}
