package netshim

import (
	"crypto/tls"
	"net"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// A TLSConn is a [tls.Conn] that greenlets can share. A bare tls.Conn holds native locks while it
// waits, so a second greenlet that uses it can freeze the hub; here that greenlet parks. Like a
// socket, a TLSConn belongs to no hub, and after the handshake a kill, a timeout or a deadline
// leaves it usable. It buffers about 64 KiB of output at most.
//
// The callbacks of its [tls.Config] run on the caller that does the handshake, and may park. The
// exceptions are Rand and KeyLogWriter, which crypto/tls calls under shared locks. Renegotiation
// is not supported: a client whose configuration allows it fails its handshake.
type TLSConn struct {
	engine   *tls.Conn
	wire     wire
	pacer    *wait.Pacer
	overShim bool // The connection beneath is this package's. It owns pacer, and counts its Writes itself.

	// The gates stand in front of crypto/tls's native locks, so that nobody ever waits for one whose
	// holder is parked.
	mu          native.Mutex
	gates       [2]wait.Gate // They are indexed by transport.Direction.
	handshaking bool

	// outcome is nil until the handshake has ended, and then points to its error.
	outcome atomic.Pointer[error]

	// If hasPeeked is true, peeked is the byte that WaitReadable decrypted. Both belong to the reader.
	peeked    [1]byte
	hasPeeked bool
}

// TLSClient is [tls.Client] for greenlets. The result owns c, which should be a connection of this
// package: any other waits natively. The handshake runs on first use.
func TLSClient(c net.Conn, cfg *tls.Config) *TLSConn {
	conn := newTLSConn(tls.Client, c, cfg)
	if cfg != nil && cfg.Renegotiation != tls.RenegotiateNever {
		// It would run inside Read, holding a native lock that Write takes.
		conn.outcome.Store(&errRenegotiation)
	}
	return conn
}

// TLSServer is [TLSClient] for the server's end.
func TLSServer(c net.Conn, cfg *tls.Config) *TLSConn { return newTLSConn(tls.Server, c, cfg) }

func newTLSConn(side func(net.Conn, *tls.Config) *tls.Conn, c net.Conn, cfg *tls.Config) *TLSConn {
	if c == nil {
		panic("netshim: TLSClient and TLSServer need a connection, not nil")
	}
	if cfg == nil {
		cfg = new(tls.Config) // The handshake will then say what is missing.
	}
	conn := &TLSConn{wire: wire{Conn: c}, pacer: pacerOf(c)}
	conn.overShim = conn.pacer != nil
	if !conn.overShim {
		conn.pacer = new(wait.Pacer)
	}
	conn.engine = side(&conn.wire, cfg)
	return conn
}

// begin finishes the handshake and takes dir's turn.
func (c *TLSConn) begin(op string, dir transport.Direction) error {
	if err := c.handshake(op, dir); err != nil {
		return err
	}
	return c.opError(op, c.enter(dir))
}

func (c *TLSConn) call(reason string) wait.Call {
	return wait.Call{Task: core.Current(), Lock: &c.mu, Reason: reason, Kind: core.Outside}
}

// tlsWaitReasons name the waits for a turn in deadlock reports.
var tlsWaitReasons = [...]string{transport.Read: "TLS read", transport.Write: "TLS write"}

func (c *TLSConn) enter(dir transport.Direction) error {
	call := c.call(tlsWaitReasons[dir])
	cancelled := c.pacer.Begin(call.Task, dir == transport.Write)
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.gates[dir].Enter(&call, cancelled)
	if c.gates[dir].EnterLate(err, noHeldInput) {
		return nil
	}
	return err
}

// noHeldInput is the wait.Held of a TLSConn. It sets no bound on reads after the deadline: what the
// TLSConn holds arrived in time, and the underlying connection decides about the rest.
func noHeldInput() (amount int, inMessages bool) { return 0, false }

func (c *TLSConn) leave(dir transport.Direction) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gates[dir].Leave()
	c.gates[transport.Read].WakeOnlookers() // sendBacklog waits there for a writer to leave.
}

// NetConn returns the underlying connection. Reading or writing it corrupts the session.
func (c *TLSConn) NetConn() net.Conn {
	if c.wire.Conn == nil {
		panic("netshim: a zero TLSConn cannot be used; call TLSClient, TLSServer or DialTLS")
	}
	return c.wire.Conn
}

// LocalAddr returns this end's address.
func (c *TLSConn) LocalAddr() net.Addr { return c.NetConn().LocalAddr() }

// RemoteAddr returns the peer's address.
func (c *TLSConn) RemoteAddr() net.Addr { return c.NetConn().RemoteAddr() }

// failure replaces err with net.ErrClosed if Close has begun. Like opError, it returns nil for a nil err.
func (c *TLSConn) failure(op string, err error) error {
	if err != nil && c.closed() {
		return c.opError(op, net.ErrClosed)
	}
	return err
}

func (c *TLSConn) opError(op string, err error) error {
	if err == nil {
		return nil
	}
	failure := &net.OpError{Op: op, Net: "tls", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
	if failure.Source != nil {
		failure.Net = failure.Source.Network()
	}
	return failure
}
