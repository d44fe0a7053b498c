package baton

import (
	"iter"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// Coroutine runs each greenlet in an iter.Pull coroutine of the loop
// goroutine. A switch stays on one thread and never enters Go's scheduler.
type Coroutine struct {
	unpatched
	spare ring.Spares[*carrier]
}

// carrier is a coroutine that runs one greenlet after another, since making a
// coroutine costs several times what a short greenlet does.
type carrier struct {
	task   *core.Task // nil between greenlets
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

// NewCoroutine returns a coroutine baton for h.
func NewCoroutine(h *core.Hub) *Coroutine { return &Coroutine{unpatched: unpatched{h}} }

// Lend goes straight from greenlet to greenlet. The hub takes the baton for the
// loop only when it has more to do than that.
func (b *Coroutine) Lend(t *core.Task) core.Job {
	for {
		c, started := t.Carrier().(*carrier)
		if !started {
			c = b.idleCarrier()
			c.task = t
			t.SetCarrier(c)
		}
		c.resume()
		if c.task == nil { // its greenlet has ended, or is dozing
			b.keep(c)
		}
		j := b.hub.Next(false)
		t = j.Task
		if t == nil {
			return j
		}
	}
}

func (b *Coroutine) Suspend(t *core.Task) {
	t.Carrier().(*carrier).yield(struct{}{})
	b.hub.Resume(t)
}

func (b *Coroutine) idleCarrier() *carrier {
	if len(b.spare) > 0 {
		return b.spare.Pop()
	}
	c := new(carrier)
	c.resume, c.stop = iter.Pull(c.serve)
	return c
}

func (b *Coroutine) keep(c *carrier) {
	if !b.spare.Push(c) {
		c.stop()
	}
}

func (c *carrier) serve(yield func(struct{}) bool) {
	c.yield = yield
	for {
		c.task.Run()
		c.task.SetCarrier(nil)
		c.task = nil
		if !yield(struct{}{}) {
			return
		}
	}
}

func (b *Coroutine) Close() {
	for _, c := range b.spare {
		c.stop()
	}
	b.spare = nil
}
