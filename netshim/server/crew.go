package server

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/fault"
	"github.com/greenhub/greenhub/internal/list"
)

// cleanupTime is how long a killed handler keeps its connection, for a shielded goodbye.
const cleanupTime = time.Second

var errStopped = errors.New("server: shut down")

// A crew is a server's running handlers. Any goroutine may use it.
type crew struct {
	monitor
	workers   list.List[*worker]
	size      int
	excused   int  // handlers that are parked in Shutdown, and so leave their room to others
	disbanded bool // no handler may start any more
}

// A worker is one handler.
type worker struct {
	task  *core.Task
	conn  io.Closer // closed when task ends, even if it never ran; may be nil
	shift *shift    // the Serve call that started it; nil for HTTP
	bytes int       // the size of its datagram
	node  list.Node[*worker]
}

// awaitRoom parks until fewer than limit handlers run. The caller holds mu.
func (c *crew) awaitRoom(limit int) error {
	return c.await("Serve, for a handler to end", func() bool { return limit == 0 || c.size-c.excused < limit })
}

// start starts w once there is room for it.
func (c *crew) start(w *worker, limit int) error {
	if err := c.enlist(w, limit); err != nil {
		return err
	}
	if w.task.OnEnd(func(*core.Task) { c.retire(w) }) == nil {
		c.retire(w)
	}
	return nil
}

func (c *crew) enlist(w *worker, limit int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.awaitRoom(limit); err != nil {
		return err
	}
	if c.disbanded {
		return errStopped
	}
	w.task.Start() // under the lock, since a task must not be killed before this
	w.node.Value = w
	c.workers.PushBack(&w.node)
	c.count(w, 1)
	return nil
}

func (c *crew) retire(w *worker) {
	w.hangUp()
	c.update(func() {
		c.workers.Remove(&w.node)
		c.count(w, -1)
	})
}

func (c *crew) count(w *worker, change int) {
	c.size += change
	if w.shift != nil {
		w.shift.size += change
	}
}

func (w *worker) hangUp() {
	if w.conn != nil {
		_ = w.conn.Close() // usually closed already
	}
}

// pick returns the chosen workers, oldest first.
func (c *crew) pick(chosen func(*worker) bool) (picked []*worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for w := range c.workers.All() {
		if chosen(w) {
			picked = append(picked, w)
		}
	}
	return picked
}

// evict kills the chosen workers, waits until gone holds, and returns how many there were.
func (c *crew) evict(chosen func(*worker) bool, gone func() bool) int {
	const reason = "server, for killed handlers to end"
	victims := c.pick(chosen)
	for _, w := range victims {
		w.task.Kill(errStopped)
	}
	if !c.waitShieldedFor(cleanupTime, reason, gone) {
		// A kill reaches neither shielded nor offloaded I/O, but a close does.
		for _, w := range victims {
			w.hangUp()
		}
		c.waitShielded(reason, gone)
	}
	return len(victims)
}

// graceError reports that a shutdown had to use force.
func graceError(grace time.Duration, what string) error {
	return fmt.Errorf("server: cut off %s after the grace period of %v: %w", what, grace, fault.ErrTimeout)
}
