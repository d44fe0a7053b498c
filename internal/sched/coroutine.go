package sched

import "iter"

// mostSpareCarriers bounds the memory kept for greenlets yet to be spawned.
const mostSpareCarriers = 256

// coroutineBaton runs each greenlet in an iter.Pull coroutine of the loop
// goroutine. A switch stays on one thread and never enters Go's scheduler.
type coroutineBaton struct {
	hub   *Hub
	spare []*carrier
}

// carrier is a coroutine that runs one greenlet after another, since making a
// coroutine costs several times what a short greenlet does.
type carrier struct {
	task   *Task // nil between greenlets
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

// lend goes straight from greenlet to greenlet while it can. That does not ask
// whose the baton is, which saves recording that it is the loop's.
func (b *coroutineBaton) lend(t *Task) job {
	for ; t != nil; t = b.hub.nextGreenlet() {
		c := t.carrier
		if c == nil {
			c = b.hire()
			c.task, t.carrier = t, c
		}
		c.resume()
		if c.task == nil {
			t.carrier = nil
			b.retire(c)
		}
	}
	b.hub.take(&b.hub.callbacks)
	return b.hub.next()
}

func (b *coroutineBaton) suspend(t *Task) {
	t.carrier.yield(struct{}{})
	b.hub.take(t)
}

func (b *coroutineBaton) hire() *carrier {
	if last := len(b.spare) - 1; last >= 0 {
		c := b.spare[last]
		b.spare[last], b.spare = nil, b.spare[:last]
		return c
	}
	b.hub.goroutines++
	c := new(carrier)
	c.resume, c.stop = iter.Pull(c.serve)
	return c
}

func (b *coroutineBaton) retire(c *carrier) {
	if len(b.spare) == mostSpareCarriers {
		c.stop()
		return
	}
	b.spare = append(b.spare, c)
}

func (c *carrier) serve(yield func(struct{}) bool) {
	c.yield = yield
	for more := true; more; more = yield(struct{}{}) {
		c.task.run()
		c.task = nil
	}
}

func (b *coroutineBaton) close() {
	for _, c := range b.spare {
		c.stop()
	}
	b.spare = nil
}
