package netshim

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

const (
	// tlsChunk is how much of a Write is encrypted before it must be sent: two full records.
	tlsChunk = 32 << 10
	// tlsBacklog is how much unsent output stops Read, which can add replies to the peer's key
	// updates. A Write alone never reaches it.
	tlsBacklog = 2 * tlsChunk
)

// outboxes lends buffers, so that an idle connection holds none.
var outboxes = sync.Pool{New: func() any { return new([]byte) }}

// A wire is the connection as crypto/tls sees it.
//
// A tls.Conn writes under a native lock that its Read also takes, to send an alert. If that write
// parked, the Read would block with the baton and freeze the hub. So Write only buffers, and
// TLSConn calls flush once it is outside crypto/tls.
type wire struct {
	net.Conn

	// These belong to whoever is handshaking or, after that, reading.
	established  bool // The handshake is over, so flushing is up to writers.
	bufferedOnly bool // Read is to fail, and not touch the connection.

	mu     native.Mutex
	outbox *[]byte // It is nil when all is sent. It is only appended to, so flush can use it unlocked.
	sent   int     // How much of outbox has been sent.
	owed   int     // How much of the rest has been counted by a Write that has returned.
}

// A pause carries a read error through crypto/tls, which gives the connection up for good after
// any error that is not temporary.
type pause struct{ cause error }

// errPausedToDoze saves an allocation each time that a connection falls idle.
var errPausedToDoze error = pause{core.ErrDozing}

func (pause) Error() string   { return "netshim: TLS read paused" }
func (pause) Timeout() bool   { return false }
func (pause) Temporary() bool { return true }

func (w *wire) Read(p []byte) (int, error) {
	if !w.established {
		if err := w.flush(); err != nil { // The peer will not answer what it has not received.
			return 0, err
		}
		return w.Conn.Read(p)
	}
	if w.bufferedOnly {
		return 0, pause{}
	}
	n, err := w.Conn.Read(p)
	switch {
	case err == core.ErrDozing: //nolint:errorlint // it is never wrapped
		err = errPausedToDoze
	case err != nil && interrupted(err):
		err = pause{err}
	}
	return n, err
}

// interrupted reports whether err is about the caller rather than the connection.
func interrupted(err error) bool {
	if errors.Is(err, fault.ErrCannotBlock) {
		return true
	}
	cause := core.Current().Cancelled()
	return cause != nil && errors.Is(err, cause)
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outbox == nil {
		w.outbox = outboxes.Get().(*[]byte)
	}
	*w.outbox = append(*w.outbox, p...)
	return len(p), nil
}

// SetWriteDeadline ignores the deadlines that crypto/tls sets around its closing alert.
func (*wire) SetWriteDeadline(time.Time) error { return nil }

// NetConn lets a tls.Config callback get from ClientHelloInfo.Conn to the real connection.
func (w *wire) NetConn() net.Conn { return w.Conn }

// flush sends what is buffered, and keeps what it could not. One caller at a time may flush.
func (w *wire) flush() error {
	for rest := w.advance(0); len(rest) > 0; {
		n, err := w.Conn.Write(rest)
		if err == nil && n < len(rest) {
			err = io.ErrShortWrite
		}
		rest = w.advance(n)
		if err != nil {
			return err
		}
	}
	return nil
}

// advance notes that n more bytes have gone, and returns those that have not.
func (w *wire) advance(n int) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outbox == nil {
		return nil
	}
	w.owed = max(w.owed-n, 0)
	w.sent += n
	if w.sent < len(*w.outbox) {
		return (*w.outbox)[w.sent:]
	}
	*w.outbox = (*w.outbox)[:0]
	outboxes.Put(w.outbox)
	w.outbox = nil
	w.sent = 0
	return nil
}

// held returns the size of the outbox, which is zero once all of it is sent.
func (w *wire) held() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outbox == nil {
		return 0
	}
	return len(*w.outbox)
}

// markOwed notes that a Write has counted all that is still unsent.
func (w *wire) markOwed() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outbox != nil {
		w.owed = len(*w.outbox) - w.sent
	}
}

func (w *wire) owes() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.owed > 0
}
