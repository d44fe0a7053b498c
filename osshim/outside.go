package osshim

import (
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

// expectOutside tells the caller's hub, if any, that a plain goroutine may end
// the wait to come, which is therefore no deadlock.
func expectOutside() (release func()) {
	if h := hub.Current(); h != nil {
		return h.Hold()
	}
	return func() {}
}

// awaitOutside waits for an event that a plain goroutine sets.
func awaitOutside(event *syncshim.Event) error {
	defer expectOutside()()
	return event.Wait()
}

// acquire takes a turn whose holder may be outside the caller's hub.
func acquire(turn *syncshim.Mutex) error {
	if turn.TryLock() {
		return nil
	}
	defer expectOutside()()
	return turn.Acquire()
}

// inCallback reports whether the caller is one of a hub's callbacks, which
// cannot park.
func inCallback() bool { return hub.Current() != nil && greenlet.Current() == nil }
