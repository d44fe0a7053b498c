package sched

// baton is the mechanism that lets one goroutine of a hub run at a time.
type baton interface {
	// lend is called by the loop goroutine. It starts or resumes t and, once
	// the baton is back, returns the job that comes next.
	lend(t *Task) job
	// suspend is called by the running greenlet. It gives the baton up and
	// returns once t has come off the ready queue.
	suspend(t *Task)
	// close ends any goroutines that the baton keeps.
	close()
}

// channelBaton gives each greenlet a goroutine and a channel. A greenlet that
// parks chooses its successor and hands over directly; the loop goroutine is
// woken only for callbacks.
type channelBaton struct {
	hub    *Hub
	toLoop chan job
}

func (b *channelBaton) lend(t *Task) job {
	b.handTo(job{task: t})
	j := <-b.toLoop
	b.hub.take(&b.hub.callbacks)
	return j
}

func (b *channelBaton) suspend(t *Task) {
	j := job{task: b.hub.nextGreenlet()}
	if j.task == nil {
		j = b.hub.next()
	}
	if j.task == t {
		b.hub.running = t
		return
	}
	if t.gate == nil {
		t.gate = make(chan struct{}, 1)
	}
	b.handTo(j)
	<-t.gate
	b.hub.take(t)
}

// handTo passes the baton on. The caller must touch no hub state afterwards.
func (b *channelBaton) handTo(j job) {
	switch {
	case j.task == nil:
		b.toLoop <- j
	case j.task.gate != nil:
		j.task.gate <- struct{}{}
	default:
		b.hub.goroutines++
		go b.carry(j.task)
	}
}

func (b *channelBaton) carry(t *Task) {
	defer func() { b.handTo(b.hub.next()) }() // deferred, to survive runtime.Goexit
	t.run()
}

func (b *channelBaton) close() {}
