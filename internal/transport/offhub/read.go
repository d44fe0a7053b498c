package offhub

import (
	"net"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// inboxSize is the most that is read ahead: a whole TLS record, with its overhead.
const inboxSize = 18 << 10

// An inbox is what a goroutine has read. It has a buffer of its own, so that a cancelled caller can
// leave that goroutine running.
type inbox struct {
	buf      []byte
	unread   []byte // part of buf; the goroutine reads into what follows it
	fetching bool
	err      error  // what follows unread
	crash    error  // a panic in the goroutine
	onHangup func() // while set, the goroutine reads until buf is full
}

func (in *inbox) held() (amount int, inMessages bool) { return len(in.unread), false }

func (c *conn) Read(p []byte) (int, error) {
	t := core.Current()
	n, err := c.read(t, p)
	c.pacer.EndRead(t, p[:n])
	return n, err
}

func (c *conn) read(t *core.Task, p []byte) (n int, err error) {
	in := &c.in
	call := &wait.Call{Task: t, Lock: &c.mu, Reason: "Read", Kind: core.Outside}
	cancelled := t.BeginIO()
	c.mu.Lock()
	defer c.mu.Unlock()
	err = c.reads.Await(call, cancelled, func() bool {
		if len(p) > 0 && len(in.unread) == 0 && in.err == nil {
			c.fetch()
			return false
		}
		return true
	})
	if c.reads.MayReadLate(err, in.held) {
		if len(in.unread) > 0 {
			err = nil
		} else {
			c.reads.FoundEmpty()
		}
	}
	switch {
	case err != nil:
		return 0, err
	case in.crash != nil:
		panic(in.crash)
	case len(in.unread) == 0:
		err, in.err = in.err, nil
		return 0, err
	}
	n = copy(p, in.unread)
	in.unread = in.unread[n:]
	c.reads.Consumed(n)
	if in.onHangup != nil && len(in.unread) < inboxSize/2 { // or small reads would each move the rest
		c.fetch()
	}
	return n, nil
}

// fetch starts the goroutine, unless it runs, has left an error or would have no room. The caller holds mu.
func (c *conn) fetch() {
	in := &c.in
	if in.fetching || in.err != nil || len(in.unread) == inboxSize {
		return
	}
	if in.buf == nil {
		in.buf = make([]byte, inboxSize)
	}
	kept := copy(in.buf, in.unread)
	in.fetching, in.unread = true, in.buf[:kept]
	native.Go(func() {
		for room := in.buf[kept:]; len(room) > 0; {
			room = c.receive(room)
		}
	})
}

// receive reads once into room, which follows unread. It returns the room for the next read, or
// none if there is to be none.
func (c *conn) receive(room []byte) (next []byte) {
	in := &c.in
	n, err := 0, error(net.ErrClosed) // stands if Read panics
	defer func() {
		crash := crashOf(recover())
		c.mu.Lock()
		in.unread, in.err, in.crash = in.unread[:len(in.unread)+n], err, crash
		onHangup := in.onHangup
		if err == nil && onHangup != nil {
			next = room[n:]
		}
		in.fetching = len(next) > 0
		c.reads.Wake()
		c.mu.Unlock()
		if err != nil && onHangup != nil {
			onHangup()
		}
	}()
	n, err = c.Conn.Read(room)
	return nil
}

// OnHangup can see a hang-up only by reading, and so only if what came before it fits the inbox.
func (c *conn) OnHangup(fn func()) (stop func()) {
	c.mu.Lock()
	c.in.onHangup = fn
	ended := c.in.err != nil
	c.fetch()
	c.mu.Unlock()
	if ended {
		fn()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.in.onHangup = nil
	}
}

// ReadError returns what reading ahead has met, behind the data that is unread.
func (c *conn) ReadError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.in.err
}
