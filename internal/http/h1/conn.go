package h1

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

const (
	readSize = 4 << 10

	// briefReadTime is the wait for bytes that may have arrived already. It cannot be zero, since a
	// deadline that has passed fails a Read even then.
	briefReadTime = 10 * time.Millisecond

	// FlushTime is how long the last response of a killed server has to be sent.
	FlushTime = time.Second
)

// An Owner is the server's side of a connection.
type Owner interface {
	SetState(http.ConnState)
	// SetRequest is given the greenlet of each request, and nil once that is over. Whoever kills the
	// connection's greenlet must then kill this one.
	SetRequest(*core.Task)
	// MidRecord reports whether part of a TLS record has arrived, which Read does not show.
	MidRecord() bool
	// SettleTime returns how long an idle wait lasts after Stop.
	SettleTime() time.Duration
	// Reset calls [Reset] for the connection beneath any TLS.
	Reset()
}

// A Conn is one connection. Set the exported fields before Open.
type Conn struct {
	Server  *Server
	Conn    net.Conn         // Its calls park only their caller.
	Served  transport.Served // It may be nil.
	Context context.Context
	TLS     *tls.ConnectionState
	Owner   Owner
	MayDoze bool // Conn's Read runs none of the program's code, which must never see core.ErrDozing.

	host       *core.Task // The connection's own greenlet.
	remote     string
	values     context.Context // It has the values of Context, and never ends.
	opened     time.Time
	writeLimit WriteLimit
	next       *response // A request that has been parsed, until it is served.
	stopHangup func()    // It is nil unless a watch is on.
	hijacked   bool
	cutOff     bool
	silent     bool  // BeginsWith has waited, and no byte came.
	served     bool  // A request has been served.
	dozed      bool  // Serve has returned in the middle of awaitRequest.
	strayBytes uint8 // How many CRs and LFs may yet be skipped before the next request.
	ambiguous  bool  // The last request gave its length in two ways.

	*input // Whoever is reading owns it. A dozing connection may have none.

	mu            native.Mutex // It guards the rest, and the gates of a response.
	reads, writes deadline
	idle          bool // It is true between beginIdle and endIdle.
	stopping      bool
	hungUp        bool
	turnFreed     wait.Queue[struct{}] // It is woken when a turn at a gate is given up.
	watcher       *requestContext      // The context of a request whose body has ended.
	interrupt     func(error)          // It cancels UntilHangup.
	readAhead     *readAhead           // It stays set until a read takes its result.
}

// Open makes c the calling greenlet's, until Release.
func (c *Conn) Open() {
	c.host = core.Current()
	c.values = c.Context
	if c.Context.Done() != nil {
		c.values = context.WithoutCancel(c.Context)
	}
	if addr := c.Conn.RemoteAddr(); addr != nil {
		c.remote = addr.String()
	}
	c.opened = c.host.Now()
	c.borrowInput()
	c.reads.set = net.Conn.SetReadDeadline
	c.writes.set = net.Conn.SetWriteDeadline
	c.writeLimit = NewWriteLimit(c.Conn, c.Server.Progress)
}

// Release, which may be repeated, gives up what c holds. It does not close the connection.
func (c *Conn) Release() {
	c.endHangupWatch()
	if c.input != nil && !c.hijacked {
		c.stopReadAhead()
		c.returnInput()
	}
}

// BeginsWith waits for the first bytes, and returns all that have come if they begin with prefix.
func (c *Conn) BeginsWith(prefix string) (early []byte, ok bool) {
	if c.awaitRequest(false) == nil {
		c.limitReads(after(c.opened, c.Server.Config.ReadHeaderTimeout))
		early, _ = c.in.Peek(len(prefix))
	}
	c.silent = len(early) == 0
	if string(early) != prefix {
		return nil, false
	}
	_ = c.Conn.SetReadDeadline(time.Time{}) // If the connection is closed, the next call says so.
	early, _ = c.in.Peek(c.in.Buffered())
	return bytes.Clone(early), true
}

// Hijacked reports whether a handler has taken the connection, and so the duty to close it.
func (c *Conn) Hijacked() bool { return c.hijacked }

// CutOff reports whether a write has failed, or an orderly close would pass part of the last response
// off as all of it. Then the connection needs a [Reset].
func (c *Conn) CutOff() bool { return c.cutOff }
