package server

import (
	"cmp"
	"errors"
	"slices"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// A loop is one call of Serve. The service's lock guards what changes.
type loop struct {
	*service
	limit     int
	parent    *core.Task  // The greenlet that has called Serve.
	inherited map[any]any // The values that its children inherit.
	cut       func(error) // It makes the loop give up on its backlog.

	jobs       list.List[*job]
	size       int                  // The number of jobs.
	inShutdown int                  // How many of them are parked in Shutdown.
	accepting  bool                 // The loop may still take from its source.
	closed     bool                 // No more jobs may start.
	done       bool                 // Nothing of the loop is left.
	progress   wait.Queue[struct{}] // It is woken by update, and when every job that is left is in Shutdown.
	enforcer   *core.Task           // It times the grace if no caller of Shutdown does.

	unserved    int  // How many jobs a shutdown took from the socket, and never started.
	backlogLost bool // Other clients were still in the socket.

	stuck     int    // How many jobs the loop has given up on.
	stuckList string // It says what their greenlets were doing.
}

// A source is where a loop's jobs come from.
type source struct {
	socket   any                  // It may be a pendingReporter.
	next     func() (*job, error) // It waits for a connection or datagram.
	stopped  func()               // It is called once there will be no more calls of next.
	finished func()               // It is called once the jobs have ended too.
}

func (s *service) newLoop(limit int) *loop {
	t := core.Current()
	return &loop{service: s, limit: limit, parent: t, inherited: t.Values().Inherited, accepting: true}
}

// serve runs the loop, and leaves nothing of it behind even if src panics.
func (l *loop) serve(src source) (err error) {
	defer func() { err = l.finish(src, err) }()
	err = core.WithCancel(func(cut func(error)) error { return l.acceptAndDrain(src, cut) })
	if !l.stopping.IsSet() {
		return err
	}
	return cmp.Or(l.awaitJobs(), err)
}

// acceptAndDrain starts jobs until src fails or a shutdown begins, and then serves a shutdown's
// backlog. cut cancels it.
func (l *loop) acceptAndDrain(src source, cut func(error)) error {
	defer l.update(func() { l.accepting = false })
	stopSource := src.stopped
	src.stopped = func() { // drain calls this early, and only the first call counts.
		stopSource()
		stopSource = func() {}
	}
	defer src.stopped()
	var shutDownAlready bool
	l.update(func() {
		l.cut = cut
		l.loops = append(l.loops, l)
		shutDownAlready = l.hasGrace
	})
	if shutDownAlready {
		l.enforceLater(l.grace)
	}
	var held []*job
	err := l.untilStopping(func() (err error) {
		held, err = l.accept(src)
		return err
	})
	if !l.stopping.IsSet() {
		releaseAll(held)
		return err
	}
	// Shutdown reports what a cancellation cuts off.
	err = l.drain(src, held)
	if l.parent.Cancelled() != nil || errors.Is(err, errStopped) {
		return nil
	}
	return err
}

// finish ends the jobs that are left, and returns err joined with what that has cut off.
func (l *loop) finish(src source, err error) error {
	l.kill(nil)
	_ = core.Shield(l.awaitJobs) // A shielded wait cannot fail.
	src.finished()
	l.update(func() {
		l.done = true
		l.loops = slices.DeleteFunc(l.loops, func(other *loop) bool { return other == l })
	})
	if l.enforcer != nil {
		_ = core.Shield(func() error { return wait.For(l.enforcer, "Serve, for its shutdown") })
		err = errors.Join(err, l.enforcer.Failure())
	}
	stuck := l.stuckError(l)
	if stuck != nil && !errors.Is(err, fault.ErrShutdownTimeout) {
		err = errors.Join(err, stuck)
	}
	return err
}

// accept starts jobs until src fails for good. held is a job that found no room by then.
func (l *loop) accept(src source) (held []*job, err error) {
	var retry backoff
	for {
		if err := l.withRoom(func() error { return nil }); err != nil {
			return nil, err
		}
		j, err := src.next()
		if err != nil {
			err = retry.after(err)
			if err != nil {
				return nil, err
			}
			continue
		}
		retry.reset()
		if err := l.start(j); err != nil { // Another loop may have taken the room.
			return []*job{j}, err
		}
	}
}

// withRoom calls fn with mu held, once fewer than limit jobs run.
func (l *loop) withRoom(fn func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	hasRoom := func() bool { return l.limit == 0 || l.running < l.limit }
	err := l.room.Until(&l.mu, "Serve, for a connection or handler to end", core.Outside, hasRoom)
	if err == nil {
		err = fn()
	}
	if hasRoom() {
		l.room.WakeFirst() // There is room left for another loop.
	}
	return err
}

// start starts j once there is room for it, or at once if it is exempt. Any goroutine may call it.
func (l *loop) start(j *job) (err error) {
	if j.exempt {
		l.mu.Lock()
		err = l.add(j)
		l.mu.Unlock()
	} else {
		err = l.withRoom(func() error { return l.add(j) })
	}
	if err != nil {
		return err
	}
	if !j.end.Start(j.task, j) {
		l.remove(j)
	}
	return nil
}

// add starts j's task. The caller holds mu, since a task must not be killed before it is started.
func (l *loop) add(j *job) error {
	if l.closed {
		return errStopped
	}
	j.task.SetParent(l.parent, l.inherited)
	j.task.Start()
	j.owner = l
	j.node.Value = j
	l.jobs.PushBack(&j.node)
	l.size++
	if !j.exempt {
		l.running++
	}
	return nil
}

func (l *loop) remove(j *job) {
	if j.removed.Swap(true) {
		return
	}
	j.release()
	l.exempt(j)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs.Remove(&j.node)
	l.size--
	if l.size == l.inShutdown {
		l.progress.WakeAll()
	}
}

func (l *loop) allJobs() []*job {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(l.jobs.All())
}

// exempt gives j's room, if it has any, to another job.
func (l *loop) exempt(j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !j.exempt {
		j.exempt = true
		l.running--
		l.room.WakeFirst()
	}
}

// update changes the loop's state under the lock, and wakes those who wait for a change.
func (l *loop) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.progress.WakeAll()
}

func (l *loop) await(reason string, ready func() bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.progress.Until(&l.mu, reason, core.Outside, ready)
}
