package reactor

import (
	"fmt"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/poller"
)

// sharedLoop polls for plain goroutines. It exists only while it has
// registrations, so a program that closes its sockets leaks nothing.
type sharedLoop struct {
	reactor *Reactor
	users   int // guarded by shared.mu; the loop ends at zero
}

var shared struct {
	mu   native.Mutex
	loop *sharedLoop
}

// RegisterShared registers fd with the reactor that serves plain goroutines.
func RegisterShared(fd int, h Handler) (Registration, error) {
	loop, err := acquireShared()
	if err != nil {
		return Registration{}, err
	}
	registration, err := loop.reactor.Register(fd, h)
	if err != nil {
		loop.release()
	}
	return registration, err
}

func acquireShared() (*sharedLoop, error) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.loop == nil {
		r, err := Open(poller.Default)
		if err != nil {
			return nil, err
		}
		r.shared = &sharedLoop{reactor: r}
		shared.loop = r.shared
		native.Go(r.shared.run)
	}
	shared.loop.users++
	return shared.loop, nil
}

func (l *sharedLoop) release() {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	l.users--
	if l.users > 0 {
		return
	}
	shared.loop = nil
	l.reactor.Interrupt()
}

func (l *sharedLoop) inUse() bool {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	return l.users > 0
}

func (l *sharedLoop) run() {
	for l.inUse() {
		if err := l.reactor.Wait(-1); err != nil {
			// There is no caller to tell, and every waiter would hang.
			panic(fmt.Errorf("greenhub: the poller failed; did something close a descriptor it does not own? %w", err))
		}
		l.reactor.Dispatch()
	}
	_ = l.reactor.Close()
}
