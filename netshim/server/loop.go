package server

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// A loop is one call of Serve. The service's lock guards what changes.
type loop struct {
	*service
	limit     int
	parent    *core.Task  // the greenlet in Serve
	inherited map[any]any // its values
	cut       func(error) // makes it give up on its backlog

	jobs          list.List[*job]
	size, excused int                  // the jobs, and those of them that are parked in Shutdown
	accepting     bool                 // it may still take from its source
	closed        bool                 // no job may start
	done          bool                 // nothing of it is left
	progress      wait.Queue[struct{}] // woken when accepting or done changes, or only excused jobs are left
	enforcer      *core.Task           // times the grace if no caller of Shutdown does

	unserved    int  // taken from the socket at a shutdown, and never started
	backlogLost bool // others were still in the socket

	stuck     int    // jobs that it has given up
	stuckList string // what their greenlets were doing
}

// A source is where a loop's jobs come from.
type source struct {
	socket any                  // may be a pender
	next   func() (*job, error) // waits for a connection or datagram
	// stopped is called once next no longer will be, and finished once the jobs have ended too.
	stopped, finished func()
}

// A job is the greenlet for one connection, datagram or request.
type job struct {
	task     *core.Task
	release  func()                      // called when task ends, even if it never ran, or is given up
	removed  atomic.Bool                 // release has been called
	overdue  *core.Task                  // its handler, once that has outlived its kill; only Serve's greenlet uses this
	shielded bool                        // the last look found it in a shield; likewise
	bytes    int                         // the size of its datagram
	exempt   bool                        // it does not count towards the limit; once it has started, the lock guards this
	httpConn bool                        // it runs no handler itself
	request  atomic.Pointer[core.Task]   // the one that does, on its goroutine
	atRest   atomic.Pointer[func() bool] // set once it speaks HTTP/2
	node     list.Node[*job]
}

// handler returns the greenlet that runs the program's code for j.
func (j *job) handler() *core.Task { return cmp.Or(j.request.Load(), j.task) }

// answer returns that of the HTTP request that j is serving, or nil.
func (j *job) answer() *h1.Answer {
	answer, _ := j.handler().Request().(*h1.Answer)
	return answer
}

// idle reports whether j is an HTTP/2 connection that has nothing to lose.
func (j *job) idle() bool {
	atRest := j.atRest.Load()
	return atRest != nil && (*atRest)()
}

func (s *service) newLoop(limit int) *loop {
	t := core.Current()
	return &loop{service: s, limit: limit, parent: t, inherited: t.Values().Inherited, accepting: true}
}

// serve runs the loop, and leaves nothing of it behind even if src panics.
func (l *loop) serve(src source) (err error) {
	defer func() {
		l.kill(nil)
		_ = core.Shield(l.awaitJobs) // cannot fail behind a shield
		src.finished()
		l.update(func() {
			l.done, l.loops = true, slices.DeleteFunc(l.loops, func(other *loop) bool { return other == l })
		})
		if l.enforcer != nil {
			_ = core.Shield(func() error { return wait.For(l.enforcer, "Serve, for its shutdown") })
			err = errors.Join(err, l.enforcer.Failure())
		}
		if stuck := l.stuckError(l); stuck != nil && !errors.Is(err, fault.ErrShutdownTimeout) {
			err = errors.Join(err, stuck)
		}
	}()
	err = core.WithCancel(func(cut func(error)) error {
		defer l.update(func() { l.accepting = false })
		closeSource := src.stopped
		src.stopped = func() { closeSource(); closeSource = func() {} } // drain calls it early
		defer src.stopped()
		late := false
		l.update(func() { l.cut, l.loops, late = cut, append(l.loops, l), l.hasGrace })
		if late {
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
	})
	if !l.stopping.IsSet() {
		return err
	}
	return cmp.Or(l.awaitJobs(), err)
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
		if err := l.start(j); err != nil { // another loop may have taken the room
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
		l.room.WakeFirst() // it was not used up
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
	if err == nil && j.task.OnEnd(func(*core.Task) { l.remove(j) }) == nil {
		l.remove(j)
	}
	return err
}

// add starts j's task. The caller holds mu, since a task must not be killed before it is started.
func (l *loop) add(j *job) error {
	if l.closed {
		return errStopped
	}
	j.task.SetParent(l.parent, l.inherited)
	j.task.Start()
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
	if l.size == l.excused {
		l.progress.WakeAll()
	}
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

func releaseAll(jobs []*job) {
	for _, j := range jobs {
		j.release()
	}
}

// excuse makes n more jobs leave their room to others.
func (l *loop) excuse(n int) {
	l.update(func() {
		l.excused, l.running = l.excused+n, l.running-n
		l.room.WakeFirst()
	})
}

// kill kills every job but spared, and lets none start. Their connections stay open, for shielded work.
func (l *loop) kill(spared *core.Task) (handlers, conns int) {
	var jobs []*job
	l.update(func() { l.closed, jobs = true, slices.Collect(l.jobs.All()) })
	for _, j := range jobs {
		if j.task == spared {
			continue
		}
		j.task.Kill(errStopped)
		request := j.request.Load() // one that starts later sees that kill
		if request != nil {
			request.Kill(errStopped)
		}
		switch answer := j.answer(); {
		case answer != nil && answer.Overtaken(): // its client has nothing more to lose
		case !j.httpConn || request != nil:
			handlers++
		case !j.idle():
			conns++
		}
	}
	return handlers, conns
}

// enforceLater has the grace timed with nobody waiting in Shutdown, so Serve returns what was cut off.
func (l *loop) enforceLater(grace time.Duration) {
	l.update(func() {
		if l.enforcer == nil && !l.done {
			l.enforcer = l.parent.Hub().NewTask(func() error { return l.enforce([]*loop{l}, grace) })
			l.enforcer.SetParent(l.parent, nil)
			l.enforcer.SuppressReport()
			l.enforcer.Start()
		}
	})
}

// update moves the loop to another stage.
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
