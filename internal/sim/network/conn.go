package network

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// conn is one end of a stream.
type conn struct {
	socket
	peer    *conn
	tracked list.Node[*conn] // in World.conns

	received    bytes.Buffer
	records     ring.Queue[int] // the sizes of the messages in received, if c keeps their bounds
	established bool
	peerEnded   bool // its end of stream has come
	readEnded   bool // the peer has ended, or reading was shut down
	writeEnded  bool
	crashed     bool  // it went down with its host
	broken      bool  // it was reset, or timed out
	unreported  error // why it broke, until a call has returned that

	outbound ring.Queue[segment]
	inFlight int         // bytes in outbound
	delivery *core.Timer // armed for the front of outbound, unless heldUp
	heldUp   bool

	keepAlive keepAlive
	dialTimer *core.Timer // nil unless it is polled, and has yet to hear an answer
	onHangup  func()      // nil unless watching
}

// connect makes both ends of a stream, and returns b's, which is open.
func (b *Binding) connect(to *Host, remote transport.Addr) *conn {
	near := new(conn)
	far := new(conn)
	near.init(b.host, b.Protocol, b.local)
	near.open(near, b)
	far.init(to, b.Protocol, remote)
	near.peer = far
	far.peer = near
	for _, c := range [...]*conn{near, far} {
		c.tracked.Value = c
		c.delivery = core.CurrentHub().NewTimer(nil, c.deliver)
		c.keepAlive = defaultKeepAlive
		to.world.conns.PushBack(&c.tracked)
	}
	return near
}

func (c *conn) RemoteAddr() net.Addr { return c.peer.LocalAddr() }

func (c *conn) hungUp() bool   { return c.readEnded || c.broken }
func (c *conn) readable() bool { return c.hasInput() || c.hungUp() }
func (c *conn) hasInput() bool { return c.received.Len() > 0 || c.records.Len() > 0 }
func (c *conn) Unread() int    { return c.received.Len() }

func (c *conn) keepsBounds() bool { return c.protocol == transport.UnixPacket }

func (c *conn) held() (amount int, inMessages bool) {
	if c.keepsBounds() {
		return c.records.Len(), true
	}
	return c.received.Len(), false
}

// whenReadable returns c.readable. A polled socket has that method value already, which saves an allocation.
func (c *conn) whenReadable() func() bool {
	if c.poll != nil {
		return c.poll.readable
	}
	return c.readable
}

func (c *conn) WaitReadable() error {
	return c.awaitInput("wait until readable", c.readable, c.held)
}

func (c *conn) WaitHangup() error {
	return c.call(c.gates[transport.Read].Watch, "wait for hang-up", transport.Read, c.hungUp)
}

func (c *conn) OnHangup(fn func()) (stop func()) {
	c.onHangup = fn
	c.reportHangup()
	return func() { c.onHangup = nil }
}

func (c *conn) reportHangup() {
	fn := c.onHangup
	if fn == nil || c.closed() {
		return
	}
	if c.hungUp() {
		c.onHangup = nil
		fn()
	}
}

func (c *conn) changed() {
	if c.established || c.broken {
		c.stopDialTimer()
	}
	c.socket.changed()
	c.reportHangup()
}

func (c *conn) BatchWrites(on bool) {
	native.Reenter()
	c.pacer.BatchWrites(on)
}

func (c *conn) Pacer() *wait.Pacer { return &c.pacer }

func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, c.gates[transport.Read].CheckUntimed(core.Current().Checkpoint())
	}
	data, err := c.Receive(len(p), false)
	n := copy(p, data)
	c.pacer.EndRead(core.Current(), p[:n])
	return n, err
}

func (c *conn) Receive(limit int, peek bool) ([]byte, error) {
	if err := c.awaitInput("read", c.whenReadable(), c.held); err != nil {
		return nil, err
	}
	if !c.hasInput() {
		return nil, c.ending()
	}
	size := min(limit, c.received.Len())
	if c.keepsBounds() {
		size = *c.records.At(0)
	}
	switch {
	case peek:
		return c.received.Bytes()[:size], nil
	case c.keepsBounds():
		c.records.Pop()
	default:
		size = c.host.world.split("a short read", size)
	}
	data := c.received.Next(size)
	c.gates[transport.Read].Consumed(size)
	c.peer.changed() // there is room again
	return data, nil
}

// ending says why there is no more to read.
func (c *conn) ending() error {
	if c.unreported != nil && !c.readEnded {
		return c.report("read")
	}
	return io.EOF
}

func (c *conn) report(call string) error { return os.NewSyscallError(call, c.TakeError()) }

func (c *conn) TakeError() error {
	err := c.unreported
	c.unreported = nil
	return err
}

// outstanding returns how many bytes c has sent that its peer has not read.
func (c *conn) outstanding() int { return c.inFlight + c.peer.received.Len() }

func (c *conn) room() int {
	size := c.host.world.link(c.host, c.peer.host).Buffer
	if size == 0 {
		size = cmp.Or(c.writeBuffer, defaultBuffer/2) + cmp.Or(c.peer.readBuffer, defaultBuffer/2)
	}
	return size - c.outstanding()
}

func (c *conn) Write(p []byte) (int, error) {
	if c.poll != nil { // a polled socket tries only once, and so needs no closure
		if err := c.await(transport.Write, "write", always); err != nil {
			return 0, err
		}
		sent, err := c.fill(p)
		if err == nil && sent < len(p) {
			err = syscall.EAGAIN
		}
		return sent, err
	}
	defer c.pacer.EndWrite(core.Current())
	var sent int
	var err error
	interrupted := c.await(transport.Write, "write", func() bool {
		var n int
		n, err = c.fill(p[sent:])
		sent += n
		return err != nil || sent == len(p)
	})
	return sent, cmp.Or(interrupted, err)
}

// fill sends as much of p as there is room for.
func (c *conn) fill(p []byte) (sent int, err error) {
	for {
		switch room := c.room(); {
		case c.unreported != nil:
			return sent, c.report("write")
		case c.broken || c.writeEnded:
			return sent, os.NewSyscallError("write", syscall.EPIPE)
		case c.keepsBounds():
			return c.sendRecord(p)
		case sent == len(p) || room <= 0:
			return sent, nil
		default:
			n := c.host.world.split("a write that is sent in pieces", min(room, len(p)-sent))
			c.send(segment{kind: data, payload: bytes.Clone(p[sent : sent+n])})
			sent += n
		}
	}
}

// sendRecord sends all of p as one message, or else nothing.
func (c *conn) sendRecord(p []byte) (sent int, err error) {
	if len(p) > largestUnixMessage {
		return 0, os.NewSyscallError("write", syscall.EMSGSIZE)
	}
	mustWait := len(p) > max(c.room(), 0) && c.outstanding() > 0
	if mustWait {
		return 0, nil
	}
	c.send(segment{kind: data, payload: bytes.Clone(p)})
	return len(p), nil
}

func (c *conn) Shutdown(dir transport.Direction) error {
	switch {
	case c.closed():
		return net.ErrClosed
	case dir == transport.Read:
		c.readEnded = true
	default:
		c.finishWriting()
	}
	c.changed()
	return nil
}

func (c *conn) finishWriting() {
	if !c.writeEnded && !c.broken {
		c.send(segment{kind: fin})
	}
	c.writeEnded = true
}

// Close resets the connection if it leaves data unread, as a kernel does. Between
// two hosts that can cost the last of what it wrote.
func (c *conn) Close() error {
	if !c.shut() {
		return net.ErrClosed
	}
	c.stopDialTimer()
	if !c.broken {
		c.withdrawDial() // if there is a dial to withdraw, this breaks c
	}
	unclean := c.resetOnClose || c.hasInput() || !c.established
	if unclean && !c.broken {
		c.broken = true
		if c.host != c.peer.host {
			c.loseSomeData()
		}
		c.send(segment{kind: reset})
	}
	c.finishWriting()
	c.forgetIfDone()
	return nil
}
