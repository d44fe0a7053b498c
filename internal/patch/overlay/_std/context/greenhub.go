package context

import (
	"runtime"
	"sync"
)

// greenMutex never switches greenlets, so that cancelling a context is no
// blocking call and a hub's loop can do it. Outside a simulation it also keeps
// the timer of a deadline plain, which then fires even on a stalled hub.
type greenMutex struct {
	mu     sync.Mutex
	hidden int32 // how hidden its holder was
}

func (m *greenMutex) Lock() {
	runtime.GreenLockingContext()
	hidden := runtime.GreenDetour()
	m.mu.Lock()
	m.hidden = hidden
}

func (m *greenMutex) Unlock() {
	hidden := m.hidden
	m.mu.Unlock()
	runtime.GreenRestore(hidden)
	runtime.GreenUnlockedContext()
}

// Err may wait a moment for a canceller on another thread, and must not switch for that.
func (c *cancelCtx) Err() error {
	runtime.GreenBeforeContext()
	if c.err.Load() == nil {
		runtime.GreenPolled()
		return nil
	}
	runtime.GreenHide()
	err := c.ErrUnpatched()
	runtime.GreenReveal()
	return err
}

// GreenCall makes a call that only a context can end, on a greenlet. If that is killed or times
// out and the call is not exempt, it calls cancel, and a failure of the call is put down to that.
func GreenCall[T any](cancel CancelCauseFunc, call func() (T, error)) (result T, err error) {
	watched := runtime.GreenBeginCall(runtime.GreenCurrentFrame(), cancel)
	defer func() {
		if cause := watched.End(err != nil); cause != nil {
			err = cause
		}
	}()
	return call()
}

// GreenCancellable is GreenCall with a context that lasts only for the call.
func GreenCancellable[T any](ctx Context, call func(Context) (T, error)) (T, error) {
	ctx, cancel := WithCancelCause(ctx)
	defer cancel(nil)
	return GreenCall(cancel, func() (T, error) { return call(ctx) })
}

// GreenDetach makes the parent of ctx, which is from WithCancelCause, let go of it without ending it.
func GreenDetach(ctx Context) {
	c := ctx.(*cancelCtx)
	removeChild(c.Context, c)
}
