package offhub

import (
	"net"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

const (
	// outboxSize is what a client that has stopped reading can cost, like a kernel's send buffer.
	outboxSize = 1 << 20
	// pieceSize is the most that one write takes from the outbox, so that room comes free in steps.
	pieceSize = 32 << 10

	// closeLimit is how long a closed connection waits for each piece to be taken.
	closeLimit = time.Minute
)

// An outbox lets a Write return without switching, as its caller may hold a native lock. Nothing
// can tell whether the connection's own Write would wait, so a goroutine makes that later.
type outbox struct {
	queued []byte // the goroutine has yet to take it
	held   int    // that, and what it is sending; it runs unless this is 0
	torn   bool   // a Write has timed out or given up waiting since it was last empty
	err    error  // why nothing more can be sent
	crash  error  // a panic in the goroutine
	closer wait.Queue[struct{}]
}

// failure returns or repeats what the goroutine has met.
func (o *outbox) failure() error {
	if o.crash != nil {
		panic(o.crash)
	}
	return o.err
}

// post copies p to the outbox, and parks only while that is full. The caller holds mu and the turn.
func (c *conn) post(call *wait.Call, p []byte) (n int, err error) {
	o := &c.out
	for {
		if err := o.failure(); err != nil {
			return n, err
		}
		fits := min(len(p)-n, outboxSize-o.held)
		if o.held == 0 && fits > 0 {
			native.Go(c.deliver)
		}
		o.queued = append(o.queued, p[n:n+fits]...)
		o.held += fits
		n += fits
		if n == len(p) {
			return n, nil
		}
		if err := c.writes.Check(call.Task, c.writes.Park(call)); err != nil {
			o.torn = true
			return n, err
		}
	}
}

// deliver is the goroutine, which empties the outbox.
func (c *conn) deliver() {
	for {
		c.mu.Lock()
		taken := c.out.queued
		c.out.queued = nil
		c.mu.Unlock()
		for piece := range slices.Chunk(taken, pieceSize) {
			if !c.send(piece) {
				return
			}
		}
	}
}

// send writes one piece, and reports whether there is more to send.
func (c *conn) send(piece []byte) (more bool) {
	o := &c.out
	err := error(net.ErrClosed) // stands if Write panics
	defer func() {
		crash := crashOf(recover())
		c.mu.Lock()
		defer c.mu.Unlock()
		o.held -= len(piece)
		if err != nil {
			o.queued, o.held, o.err, o.crash = nil, 0, err, crash
		}
		more = o.held > 0
		o.torn = o.torn && more
		c.writes.Wake()
		o.closer.WakeFirst()
	}()
	_, err = c.Conn.Write(piece)
	return false
}

// awaitSent waits, as a Write would, until the outbox is empty.
func (c *conn) awaitSent() error {
	call := &wait.Call{Task: core.Current(), Lock: &c.mu, Reason: "CloseWrite", Kind: core.Outside}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.out.held == 0 {
		return c.out.failure()
	}
	if err := c.writes.Enter(call, nil); err != nil {
		return err
	}
	defer c.writes.Leave()
	return c.awaitEmpty(call)
}

// awaitEmpty is awaitSent for a caller that holds mu and the turn.
func (c *conn) awaitEmpty(call *wait.Call) error {
	for c.out.held > 0 {
		if err := c.writes.Check(call.Task, c.writes.Park(call)); err != nil {
			return err
		}
	}
	return c.out.failure()
}

// closeWhenSent ends a Close that has found something in the outbox. As with a kernel's buffer,
// nobody is told if the client does not take it.
func (c *conn) closeWhenSent() error {
	_ = core.Shield(c.drain)
	_ = wait.Close("Close", c.Conn.Close)
	return nil
}

// drain waits until the outbox is empty, or the client has taken no piece for closeLimit.
func (c *conn) drain() (err error) {
	o, t := &c.out, core.Current()
	c.mu.Lock()
	defer c.mu.Unlock()
	p := o.closer.Join(core.Waiter{}, struct{}{})
	defer o.closer.Leave(p)
	for before := 0; err == nil && o.held > 0 && o.held != before; {
		before = o.held
		err = p.Park(&c.mu, "Close", core.Outside, t.Now().Add(closeLimit))
	}
	return err
}
