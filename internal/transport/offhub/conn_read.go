package offhub

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// inboxSize is the most that is read ahead: a whole TLS record, with its overhead.
const inboxSize = 18 << 10

// An inbox is the reading half of a Conn.
type inbox struct {
	Reader
	room     int    // how much more the present run of fetches may read
	onHangup func() // while this is set, one fetch follows another until the room is used up
}

func (in *inbox) held() (amount int, inMessages bool) { return in.Len(), false }

// Read parks until there is input. What arrives for a cancelled Read goes to the next.
func (c *Conn) Read(p []byte) (int, error) {
	t := core.Current()
	n, err := c.read(t, p)
	c.pacer.EndRead(t, p[:n])
	return n, err
}

func (c *Conn) read(t *core.Task, p []byte) (n int, err error) {
	in := &c.in
	call := &wait.Call{Task: t, Lock: &c.mu, Reason: "Read", Kind: core.Outside}
	cancelled := t.BeginIO()
	c.mu.Lock()
	defer c.mu.Unlock()
	err = c.reads.Await(call, cancelled, func() bool {
		if len(p) > 0 && !in.Ready() {
			c.fetch()
			return false
		}
		return true
	})
	if c.reads.MayReadLate(err, in.held) {
		if in.Len() > 0 {
			err = nil
		} else {
			c.reads.FoundEmpty()
		}
	}
	if err != nil {
		return 0, err
	}
	empty := in.Len() == 0
	n = in.Take(p)
	if empty {
		err = in.Err()
		in.SetErr(nil)
		return 0, err
	}
	c.reads.Consumed(n)
	// Waiting until half of the inbox is free keeps small reads from each starting a goroutine.
	if in.onHangup != nil && in.Len() < inboxSize/2 {
		c.fetch()
	}
	return n, nil
}

// fetch starts to read, unless a read is under way, has left an error or would have no room. The
// caller holds mu.
func (c *Conn) fetch() {
	in := &c.in
	full := in.Len() == inboxSize
	if in.Busy() || in.Err() != nil || full {
		return
	}
	in.room = inboxSize - in.Len()
	in.Fetch(in.room)
}

// fetchEnded runs under mu after each read of the connection, which brought n bytes.
func (c *Conn) fetchEnded(n int) {
	in := &c.in
	in.room -= n
	c.reads.Wake()
	if in.onHangup == nil {
		return
	}
	if in.Err() != nil {
		native.Go(in.onHangup) // it must not run under the lock
	} else if in.room > 0 {
		in.Fetch(in.room)
	}
}

// OnHangup can see a hang-up only by reading, and so only if what came before it fits the inbox.
func (c *Conn) OnHangup(fn func()) (stop func()) {
	c.mu.Lock()
	c.in.onHangup = fn
	ended := c.in.Err() != nil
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
func (c *Conn) ReadError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.in.Err()
}
