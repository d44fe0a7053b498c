package server

import (
	"bytes"
	"errors"
	"net"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// maxDatagram holds any UDP payload.
const maxDatagram = 64 << 10

// Datagram serves each datagram in a greenlet of its own. Set its fields before the first Serve,
// and do not copy it afterwards. It may serve several sockets at once, from one hub or many.
type Datagram struct {
	// Handler serves one datagram, and may reply with c.WriteTo(reply, from). It may keep data,
	// which is cut at 64 KiB. Its panics and errors are reported as a [Stream] handler's are.
	Handler func(c net.PacketConn, data []byte, from net.Addr) error

	// Limit is the most handlers that run at once, over all sockets; 0 means no limit. At the limit
	// reading pauses, and the system drops what its receive buffer cannot hold.
	Limit int

	service service
}

// Serve reads datagrams until [Datagram.Shutdown], and returns nil once their handlers have ended.
// It fails and retries as [Stream.Serve] does, and always closes c.
func (d *Datagram) Serve(c net.PacketConn) error {
	if c == nil {
		return errors.New("server: Serve needs a socket, not nil; make one with netshim.ListenPacket")
	}
	if err := checkServe(d.Handler != nil, d.Limit, c); err != nil {
		_ = c.Close()
		return err
	}
	buf := make([]byte, maxDatagram)
	return d.service.newLoop(d.Limit).serve(source{
		socket: c,
		next: func() (*job, error) {
			n, from, err := c.ReadFrom(buf)
			if err != nil {
				return nil, err
			}
			data := bytes.Clone(buf[:n])
			task := core.CurrentHub().NewTask(func() error { return handlerError(from, d.Handler(c, data, from)) })
			return &job{task: task, release: func() {}, bytes: n}, nil
		},
		stopped:  func() {},
		finished: func() { _ = c.Close() },
	})
}

// Shutdown is as [Stream.Shutdown]. It serves the datagrams that have arrived and then stops
// reading, but a socket stays open for replies until its handlers have ended.
func (d *Datagram) Shutdown(grace time.Duration) error { return d.service.shutdown(grace) }

// WhenStopping returns something that becomes ready once Shutdown has been called, for
// [greenlet.WaitAny] or, through [syncshim.Ready], a Select.
func (d *Datagram) WhenStopping() greenlet.Waitable { return d.service.whenStopping() }
