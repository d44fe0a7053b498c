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

// inCallback reports whether the caller is one of a hub's callbacks, which
// must be refused before they start something that they cannot wait for.
func inCallback() bool { return hub.Current() != nil && greenlet.Current() == nil }
