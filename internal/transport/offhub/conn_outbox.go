package offhub

import (
	"time"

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
	Writer // a piece is under way unless it is empty

	cutShort bool        // a Write has timed out or given up waiting since the outbox was last empty
	failed   Result[int] // the piece after which nothing more can be sent, if there has been one
	closer   wait.Queue[struct{}]
}

// failure returns the error of the piece that has failed, if any, or repeats its panic.
func (o *outbox) failure() error {
	_, err := o.failed.Get()
	return err
}

// post copies p to the outbox, and parks only while that is full. The caller holds mu and the turn.
func (c *Conn) post(call *wait.Call, p []byte) (n int, err error) {
	o := &c.out
	for {
		if err := o.failure(); err != nil {
			return n, err
		}
		fits := min(len(p)-n, outboxSize-o.Len())
		if fits > 0 {
			o.Add(p[n : n+fits])
			o.Send(pieceSize, c.Conn.Write)
		}
		n += fits
		if n == len(p) {
			return n, nil
		}
		if err := c.writes.Check(call.Task, c.writes.Park(call)); err != nil {
			o.cutShort = true
			return n, err
		}
	}
}

// pieceEnded runs under mu after each write from the outbox, and starts the next.
func (c *Conn) pieceEnded() {
	o := &c.out
	if result := o.Take(); result.Err != nil {
		o.failed = result
		o.Discard()
	}
	if o.Len() > 0 {
		o.Send(pieceSize, c.Conn.Write)
	} else {
		o.cutShort = false
		o.Discard() // an idle connection keeps no buffer
	}
	c.writes.Wake()
	o.closer.WakeFirst()
}

// awaitSent waits, as a Write would, until the outbox is empty.
func (c *Conn) awaitSent() error {
	call := &wait.Call{Task: core.Current(), Lock: &c.mu, Reason: "CloseWrite", Kind: core.Outside}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.out.Len() == 0 {
		return c.out.failure()
	}
	if err := c.writes.Enter(call, nil); err != nil {
		return err
	}
	defer c.writes.Leave()
	return c.awaitEmpty(call)
}

// awaitEmpty is awaitSent for a caller that holds mu and the turn.
func (c *Conn) awaitEmpty(call *wait.Call) error {
	for c.out.Len() > 0 {
		if err := c.writes.Check(call.Task, c.writes.Park(call)); err != nil {
			return err
		}
	}
	return c.out.failure()
}

// closeWhenSent ends a Close that has found something in the outbox. As with a kernel's buffer,
// nobody is told if the client does not take it.
func (c *Conn) closeWhenSent() error {
	_ = core.Shield(c.drain)
	_ = wait.Close("Close", c.Conn.Close)
	return nil
}

// drain waits until the outbox is empty, or the client has taken no piece for closeLimit.
func (c *Conn) drain() error {
	o := &c.out
	t := core.Current()
	c.mu.Lock()
	defer c.mu.Unlock()
	place := o.closer.Join(core.Waiter{}, struct{}{})
	defer o.closer.Leave(place)
	for o.Len() > 0 {
		before := o.Len()
		err := place.Park(&c.mu, "Close", core.Outside, t.Now().Add(closeLimit))
		if err != nil || o.Len() == before {
			return err
		}
	}
	return nil
}
