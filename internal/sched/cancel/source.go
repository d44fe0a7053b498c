package cancel

import (
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/sched/fault"
)

// source is a context whose error, as well as its cause, is chosen. Package context
// lets one choose the error only through a real deadline, which a virtual clock cannot
// use. So source is a parent, and users get an ordinary child of it.
//
// It ends in two steps, since package context takes locks: settle,
// under the owner's lock, and announce after it.
type source struct {
	context.Context // carries the values and the cause
	setCause        context.CancelCauseFunc
	deadline        time.Time
	child           context.Context
	release         context.CancelFunc
	cancelChild     func()
	timer           *time.Timer // if set before the source is shared, it is stopped at the end

	// Set once, before done is closed.
	cause, err error
	done       chan struct{}
}

// newSource returns a source with the values of another context, which must never end.
func newSource(values context.Context, deadline time.Time) *source {
	s := &source{deadline: deadline, done: make(chan struct{})}
	s.Context, s.setCause = context.WithCancelCause(values)
	s.child, s.release = context.WithCancel(s)
	return s
}

func (s *source) Deadline() (time.Time, bool) { return s.deadline, !s.deadline.IsZero() }
func (s *source) Done() <-chan struct{}       { return s.done }

func (s *source) Err() error {
	select {
	case <-s.done:
		return s.err
	default:
		return nil
	}
}

// AfterFunc is how package context attaches the child, with no goroutine.
func (s *source) AfterFunc(fn func()) (stop func() bool) {
	s.cancelChild = fn
	return func() bool { return false }
}

// settle decides how the context ends; only the first call counts.
func (s *source) settle(cause error) {
	if s.cause != nil {
		return
	}
	s.cause = cause
	s.err = context.Canceled
	if fault.IsTimeout(cause) {
		s.err = context.DeadlineExceeded
	}
	close(s.done)
}

// announce ends the child, if s has settled. It accepts nil and may be repeated.
func (s *source) announce() {
	if s == nil || s.Err() == nil {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	s.setCause(s.cause)
	s.cancelChild()
	s.release()
}
