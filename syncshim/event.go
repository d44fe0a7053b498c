package syncshim

// Event is a flag that callers can wait for. The zero value is clear.
type Event struct{ latch latch[struct{}] }

// Set raises the flag and wakes every waiter, oldest first. It never switches.
func (e *Event) Set() { e.latch.set(struct{}{}) }

// Clear lowers the flag. Waiters that Set already woke still return nil.
func (e *Event) Clear() { e.latch.clear() }

// IsSet reports whether the flag is raised.
func (e *Event) IsSet() bool { return e.latch.ready() }

// Wait parks until the flag is raised. It fails only if the caller is killed or
// timed out first.
func (e *Event) Wait() error {
	_, err := e.latch.wait("Event.Wait")
	return err
}

// OnReady calls notify once, as soon as the flag is raised, which may be before
// OnReady returns. It lets greenlet.WaitAny wait for e. notify runs inside Set,
// as a callback: a call that would park fails with hub.ErrCannotBlock, and a panic
// goes to the hub's error handler. stop withdraws it, unless a Set is already under way.
func (e *Event) OnReady(notify func()) (stop func()) { return e.latch.onReady(notify) }
