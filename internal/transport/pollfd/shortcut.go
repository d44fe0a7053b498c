//go:build unix

package pollfd

import (
	"errors"
	"os"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/poller"
)

// shortcut saves the read that would only return EAGAIN. A read that does not
// fill its buffer has emptied a Linux TCP socket, and later data makes a fresh
// edge, so the next Read can park at once.
type shortcut struct {
	allowed bool // The owner has said that this is its own TCP socket.
	exposed bool // Other code has the descriptor, and may turn on kernel TLS or blocking mode.
	unsafe  bool // A hang-up, error or urgent mark was seen. No edge follows a read that stops at one.
	drained bool // The latest call in the read direction was a short Read.
}

// AllowShortcut lets Read take a short read as proof that nothing more is
// buffered. That holds only for a TCP socket that the caller made itself. It
// has no effect after ForbidShortcut, or on any back end but epoll.
func (fd *FD) AllowShortcut() {
	fd.mu.Lock()
	fd.shortcut.allowed = true
	fd.mu.Unlock()
}

// ForbidShortcut says, for good, that other code can reach the descriptor.
// Each call then first restores non-blocking mode, and tells Go's scheduler that it might block.
func (fd *FD) ForbidShortcut() {
	fd.mu.Lock()
	fd.shortcut.exposed = true
	fd.mu.Unlock()
}

// keepNonblocking comes before each system call. A descriptor shares its mode with its duplicates,
// and a call that blocked would freeze the hub.
func (fd *FD) keepNonblocking() {
	if fd.shortcut.exposed {
		transport.KeepNonblocking(uintptr(fd.sysfd))
	}
}

// knownEmpty reports whether t may park without trying to read.
func (fd *FD) knownEmpty(t *core.Task) bool {
	sc := fd.shortcut
	usable := sc.allowed && !sc.exposed && !sc.unsafe
	nothingNew := sc.drained && !fd.edge[Read]
	if !usable || !nothingNew || len(fd.registrations) == 0 {
		return false
	}
	own, err := world.Reactor(t)
	if err != nil || own == nil {
		return false
	}
	return own.Backend() == poller.Epoll && fd.registeredWith(own) >= 0
}

// deservesLastRead reports whether a Read that parked without trying should
// try once before it fails with err. Timers run before I/O, so the wait can
// run out with data that a plain read would have found at the start.
func deservesLastRead(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, fault.ErrTimeout) || errors.Is(err, fault.ErrCannotBlock)
}
