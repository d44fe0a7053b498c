package cancel

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// source is a context whose error, as well as its cause, is chosen. Package context
// lets one choose the error only through a real deadline, which a virtual clock cannot
// use. So source is a parent, and users get an ordinary child of it, which is made on demand.
//
// It ends in two steps, since package context takes locks: settle, which may be under
// the owner's lock, and announce after it. Any goroutine may use it.
type source struct {
	// Fixed before it is shared.
	values   context.Context // its own end is ignored
	deadline time.Time
	timer    *time.Timer // stopped at the end, unless it is nil

	ending atomic.Pointer[ending] // nil until it is settled

	mu          native.Mutex // held to set the rest, which is then fixed
	hasChild    atomic.Bool
	child       context.Context
	release     context.CancelFunc
	cancelChild func()
}

// An ending is how a source has ended.
type ending struct {
	err   error
	cause context.Context // has no values, and holds the cause where context.Cause looks for it
}

var (
	plainEnding = &ending{context.Canceled, context.Background()}
	neverClosed = make(chan struct{})
)

func (s *source) Deadline() (time.Time, bool) { return s.deadline, !s.deadline.IsZero() }

// Done only tells package context that s can end. The child learns when through AfterFunc.
func (s *source) Done() <-chan struct{} { return neverClosed }

func (s *source) Err() error {
	if e := s.ending.Load(); e != nil {
		return e.err
	}
	return nil
}

func (s *source) Value(key any) any {
	if e := s.ending.Load(); e != nil {
		if holder := e.cause.Value(key); holder != nil {
			return holder
		}
	}
	return s.values.Value(key)
}

// AfterFunc is how package context attaches the child, with no goroutine.
func (s *source) AfterFunc(fn func()) (stop func() bool) {
	s.cancelChild = fn
	return func() bool { return false }
}

// public returns the child, which has ended if s has settled.
func (s *source) public() context.Context {
	if !s.hasChild.Load() {
		s.makeChild()
	}
	s.announce()
	return s.child
}

func (s *source) makeChild() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.child == nil {
		s.child, s.release = context.WithCancel(s)
		s.hasChild.Swap(true) // under QEMU, announce's read of ending could overtake a Store
	}
}

// settle decides that the context ends for cause; only the first call counts.
func (s *source) settle(cause error) {
	if fault.IsTimeout(cause) {
		s.settleAs(context.DeadlineExceeded, cause)
	} else {
		s.settleAs(context.Canceled, cause)
	}
}

// settleAs is settle with the error given too.
func (s *source) settleAs(err, cause error) {
	if s.Err() != nil {
		return
	}
	holder, setCause := context.WithCancelCause(context.Background())
	setCause(cause)
	s.ending.CompareAndSwap(nil, &ending{err, holder})
}

// announce ends the child, if s has settled. It accepts nil and may be repeated.
func (s *source) announce() {
	if s == nil || s.Err() == nil {
		return
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	switch {
	case !s.hasChild.Load():
	case s.ending.Load() == plainEnding:
		s.release()
	default:
		s.cancelChild()
	}
}

// finish ends the context of a scope that the task is done with. It accepts nil.
func (s *source) finish() {
	if s != nil {
		s.ending.CompareAndSwap(nil, plainEnding)
		s.announce()
	}
}
