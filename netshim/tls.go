package netshim

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// How long Close waits for a peer that is not reading, and how long in a cancelled caller.
const (
	tlsCloseLimit          = 5 * time.Second
	tlsCancelledCloseLimit = 100 * time.Millisecond
)

var (
	errWriteUnderWay   = errors.New("another Write was still sending them; let it return before Close")
	errEarlyCloseWrite = errors.New("netshim: CloseWrite needs a finished TLS handshake; call Handshake first")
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
	overShim bool // the connection is ours: it owns pacer, and counts its Writes itself

	// The gates stand in front of crypto/tls's native locks, so that nobody ever waits for one whose
	// holder is parked.
	mu          native.Mutex
	gates       [2]wait.Gate // by transport.Direction
	handshaking bool

	// outcome is nil until the handshake has ended, and then points to its error.
	outcome atomic.Pointer[error]

	// peeked is the byte that WaitReadable decrypted, if hasPeeked. They belong to the reader.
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
		cfg = new(tls.Config) // so that the handshake says what is missing
	}
	conn := &TLSConn{wire: wire{Conn: c}, pacer: pacerOf(c)}
	conn.overShim = conn.pacer != nil
	if !conn.overShim {
		conn.pacer = new(wait.Pacer)
	}
	conn.engine = side(&conn.wire, cfg)
	return conn
}

// Read waits for data and returns what has arrived, or [io.EOF] once the peer has finished sending.
// Close, a kill, a timeout or the read deadline ends the wait with nothing lost.
//
// Replies to the peer's key updates go out with the next Write. Only if 64 KiB of output piles up
// does Read send it, under the write deadline.
func (c *TLSConn) Read(p []byte) (int, error) {
	if err := c.begin("read", transport.Read); err != nil {
		return 0, c.failure("read", err)
	}
	defer c.leave(transport.Read)
	n, err := c.read(p)
	c.pacer.EndRead(core.Current(), p[:n]) // crypto/tls may have held the data
	return n, err
}

// read is Read for the holder of the turn.
func (c *TLSConn) read(p []byte) (int, error) {
	if !c.hasPeeked || len(p) == 0 {
		return c.decrypt(p)
	}
	p[0], c.hasPeeked = c.peeked[0], false
	c.wire.drained = true
	defer func() { c.wire.drained = false }()
	n, _ := c.engine.Read(p[1:]) // a real error sticks, so the next Read reports it
	return 1 + n, nil
}

func (c *TLSConn) decrypt(p []byte) (int, error) {
	if c.wire.held() > tlsBacklog {
		if err := c.sendBacklog(); err != nil {
			return 0, c.failure("read", err)
		}
	}
	n, err := c.engine.Read(p)
	if paused, ok := err.(pause); ok { //nolint:errorlint // crypto/tls hands it back as it is
		err = paused.cause
	}
	if n > 0 {
		if err != nil && interrupted(err) {
			wait.Retract(core.Current())
		}
		return n, nil // an error from looking past the data will come again
	}
	return 0, c.failure("read", err)
}

// sendBacklog flushes for a reader, unless a writer does so first.
func (c *TLSConn) sendBacklog() error {
	call, writing := c.call("TLS write"), &c.gates[transport.Write]
	cancelled := call.Task.BeginIO()
	c.mu.Lock()
	err := c.gates[transport.Read].Watch(&call, cancelled, func() bool { return !writing.Taken() || c.wire.held() <= tlsBacklog })
	mustFlush := err == nil && !writing.Taken()
	if mustFlush {
		err = writing.Enter(&call, nil)
	}
	c.mu.Unlock()
	if err != nil || !mustFlush {
		return c.opError("read", err)
	}
	defer c.leave(transport.Write)
	return c.wire.flush()
}

// waitReadable has to decrypt: what is in the socket may be no data, and data may have left it.
func (c *TLSConn) waitReadable() error {
	if err := c.begin("read", transport.Read); err != nil {
		return c.failure("read", err)
	}
	defer c.leave(transport.Read)
	if c.hasPeeked {
		return nil
	}
	n, err := c.decrypt(c.peeked[:])
	if c.hasPeeked = n > 0; errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Write waits until the connection has taken all of p; concurrent Writes do not interleave. If
// Close, a kill, a timeout or the write deadline ends the wait, the count says how much was
// encrypted, and writing may resume from there. Up to 32 KiB of that can still be unsent: it goes
// out with the next Write, even an empty one, or with CloseWrite or Close.
func (c *TLSConn) Write(p []byte) (int, error) {
	n, err := c.write(p)
	if counted := c.overShim && n > 0; !counted {
		c.pacer.EndWrite(core.Current())
	}
	return n, err
}

func (c *TLSConn) write(p []byte) (int, error) {
	if err := c.begin("write", transport.Write); err != nil {
		return 0, c.failure("write", err)
	}
	defer c.leave(transport.Write)
	sent, err := 0, c.wire.flush()
	for err == nil && sent < len(p) {
		var n int
		n, err = c.encrypt(p[sent:min(len(p), sent+tlsChunk)])
		if sent += n; err == nil {
			err = c.wire.flush()
		}
	}
	if err != nil && sent > 0 {
		c.wire.markOwed()
	}
	return sent, c.failure("write", err)
}

// encrypt only buffers. It is hidden from a patched crypto/tls, whose rule for a cancelled
// greenlet is not the shims'.
func (c *TLSConn) encrypt(p []byte) (int, error) {
	native.Hide()
	defer native.Reveal()
	return c.engine.Write(p)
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

func (c *TLSConn) enter(dir transport.Direction) error {
	call := c.call([...]string{transport.Read: "TLS read", transport.Write: "TLS write"}[dir])
	cancelled := c.pacer.Begin(call.Task, dir == transport.Write)
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.gates[dir].Enter(&call, cancelled)
	if c.gates[dir].EnterLate(err, leftToTheWire) {
		return nil
	}
	return err
}

// leftToTheWire is the wait.Held of a TLSConn, whose reads never use it up: what it holds
// itself came in time, and the underlying connection judges the rest.
func leftToTheWire() (amount int, inMessages bool) { return 0, false }

func (c *TLSConn) leave(dir transport.Direction) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gates[dir].Leave()
	c.gates[transport.Read].WakeOnlookers() // sendBacklog waits for writers
}

// CloseWrite tells the peer that no more data follows, so that it reads [io.EOF]. It needs a
// finished handshake, leaves the underlying connection open, and ends early as Write does.
func (c *TLSConn) CloseWrite() error {
	if !c.established() {
		return c.failure("close", errEarlyCloseWrite)
	}
	if err := c.enter(transport.Write); err != nil {
		return c.opError("close", err)
	}
	defer c.leave(transport.Write)
	return c.failure("close", c.sendCloseAlert())
}

func (c *TLSConn) sendCloseAlert() error {
	if err := c.engine.CloseWrite(); err != nil {
		return err
	}
	return c.wire.flush()
}

// sendLastAlert is sendCloseAlert for Close, to which a peer that has left first is no failure unless it
// missed data that Write had counted.
func (c *TLSConn) sendLastAlert() error {
	owed := c.wire.held() > 0
	err := c.sendCloseAlert()
	if !owed && (errors.Is(err, errno.BrokenPipe) || errors.Is(err, errno.ConnReset)) {
		return nil
	}
	return err
}

// Close fails every waiting call with [net.ErrClosed] and closes the underlying connection. Unless
// a Write or the handshake is under way, it first sends the closing alert. If the peer is not
// reading, that waits 5 s at most and ends at a kill or timeout; a caller that is cancelled already
// waits 100 ms at most. The connection is closed whatever Close returns. A hub's callback cannot
// wait, so there a greenlet finishes the job, and the error handler hears of a failure.
//
// If bytes that an earlier Write counted are left unsent, the error says so.
func (c *TLSConn) Close() error {
	limit, sendAlert := tlsCloseLimit, c.sendLastAlert
	if core.Current().Cancelled() != nil {
		limit, sendAlert = tlsCancelledCloseLimit, func() error { return core.Shield(c.sendLastAlert) }
	}
	idle, err := c.closeGates(core.CurrentHub().Now().Add(limit))
	if err != nil {
		return c.opError("close", err)
	}
	if idle && c.established() {
		_ = c.applyDeadline(transport.Read) // readers need not wait for the alert to go
		if err = c.applyDeadline(transport.Write); err == nil {
			err = sendAlert()
		}
	}
	if errors.Is(err, fault.ErrCannotBlock) {
		wait.Finish(core.CurrentHub(), "TLS close", func() error { return c.closeWire(c.sendLastAlert()) })
		return nil
	}
	return c.closeWire(err)
}

// closeGates refuses all further turns, and fixes the deadlines for good: reads are overdue, and
// writes have until lastWrite. If idle, nobody is writing or ever will, so the caller may.
func (c *TLSConn) closeGates(lastWrite time.Time) (idle bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for dir, deadline := range [...]time.Time{transport.Read: time.Unix(0, 0), transport.Write: lastWrite} {
		err = c.gates[dir].SetDeadline(deadline) // fails if it is closed already
		c.gates[dir].Close()
	}
	return !c.gates[transport.Write].Taken(), err
}

func (c *TLSConn) closed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.gates[transport.Read].Closed()
}

// closeWire closes the underlying connection, after a closing alert that fared as err says.
func (c *TLSConn) closeWire(err error) error {
	owed := c.wire.owes()
	switch closeErr := c.NetConn().Close(); {
	case owed:
		return fmt.Errorf("netshim: closed without delivering bytes that a TLS Write counted, or the closing alert: %w",
			cmp.Or(closeErr, err, errWriteUnderWay))
	case closeErr != nil || err == nil:
		return closeErr
	}
	return fmt.Errorf("netshim: closed without delivering the TLS closing alert: %w", err)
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

// SetDeadline sets both the read and the write deadline.
func (c *TLSConn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

// SetReadDeadline is [TCPConn.SetReadDeadline]. It also bounds the handshake's reads.
func (c *TLSConn) SetReadDeadline(t time.Time) error { return c.setDeadline(transport.Read, t) }

// SetWriteDeadline is SetReadDeadline for writes.
func (c *TLSConn) SetWriteDeadline(t time.Time) error { return c.setDeadline(transport.Write, t) }

func (c *TLSConn) setDeadline(dir transport.Direction, t time.Time) error {
	var err error
	c.mu.Lock()
	if dir == transport.Read {
		err = c.gates[dir].SetReadDeadline(core.Current(), t)
	} else {
		err = c.gates[dir].SetDeadline(t)
	}
	c.mu.Unlock()
	if err != nil {
		return c.opError("set", err)
	}
	return c.applyDeadline(dir)
}

func (c *TLSConn) deadline(dir transport.Direction) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.gates[dir].Deadline()
}

// applyDeadline copies dir's deadline to the underlying connection. It looks again afterwards, so
// that of several racing callers none leaves a stale one there, which could make Close hang.
func (c *TLSConn) applyDeadline(dir transport.Direction) error {
	set := c.NetConn().SetReadDeadline
	if dir == transport.Write {
		set = c.NetConn().SetWriteDeadline
	}
	for {
		t := c.deadline(dir)
		if err := set(t); err != nil || t.Equal(c.deadline(dir)) {
			return err
		}
	}
}

// failure blames Close, if it has begun, for whatever went wrong. Like opError, it keeps nil nil.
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
