//go:build darwin || freebsd

package poller

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/shrink"
)

// kqueue registers a read and a write filter once, with EV_CLEAR for edges.
// Udata is a pointer to Go's collector, so tokens are kept in a map instead.
type kqueue struct {
	fd  int
	raw []unix.Kevent_t // owned by wait

	mu      native.Mutex
	tokens  shrink.Map[int, Token]
	waiting bool                      // wait may hold events that it has not yet mapped to tokens.
	removed shrink.Map[int, struct{}] // These descriptors have been removed meanwhile.
}

func openKqueue() (driver, error) {
	fd, err := unix.Kqueue()
	if err != nil {
		return nil, os.NewSyscallError("kqueue", err)
	}
	unix.CloseOnExec(fd) // This needs no ForkLock, since a forked child inherits no kqueue.
	k := &kqueue{fd: fd}
	if err := k.user(unix.EV_ADD|unix.EV_CLEAR, 0); err != nil {
		_ = k.close()
		return nil, err
	}
	return k, nil
}

// user changes the event that interrupts a wait.
func (k *kqueue) user(flags int, note uint32) error {
	var change [1]unix.Kevent_t
	unix.SetKevent(&change[0], 0, unix.EVFILT_USER, flags)
	change[0].Fflags = note
	for {
		if _, err := unix.Kevent(k.fd, change[:], nil, nil); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("kevent", err)
		}
	}
}

// change applies flags to both filters of fd. EV_RECEIPT answers each change
// in a slot of its own and drains no pending event.
func (k *kqueue) change(fd, flags int, harmless unix.Errno) error {
	var changes, receipts [2]unix.Kevent_t
	unix.SetKevent(&changes[0], fd, unix.EVFILT_READ, flags|unix.EV_RECEIPT)
	unix.SetKevent(&changes[1], fd, unix.EVFILT_WRITE, flags|unix.EV_RECEIPT)
	n, err := unix.Kevent(k.fd, changes[:], receipts[:], nil)
	if errors.Is(err, unix.EINTR) {
		return nil // The changes were applied before the signal.
	}
	if err != nil {
		return os.NewSyscallError("kevent", err)
	}
	for _, receipt := range receipts[:n] {
		errno := unix.Errno(receipt.Data)
		failed := receipt.Flags&unix.EV_ERROR != 0 && errno != 0
		if failed && errno != harmless {
			return os.NewSyscallError("kevent", errno)
		}
	}
	return nil
}

func (k *kqueue) add(fd int, tok Token) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, ok := k.tokens.Get(fd); ok {
		return os.NewSyscallError("kevent", unix.EEXIST)
	}
	// EPIPE is a pipe whose other end has closed; the read filter reports it.
	if err := k.change(fd, unix.EV_ADD|unix.EV_CLEAR, unix.EPIPE); err != nil {
		_ = k.change(fd, unix.EV_DELETE, unix.ENOENT) // One filter may have been added.
		return err
	}
	k.tokens.Set(fd, tok)
	return nil
}

func (k *kqueue) arm(int, Events) error { return nil }

func (k *kqueue) remove(fd int) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.tokens.Delete(fd) {
		return os.NewSyscallError("kevent", unix.ENOENT)
	}
	if k.waiting {
		k.removed.Set(fd, struct{}{})
	}
	return k.change(fd, unix.EV_DELETE, unix.ENOENT)
}

func (k *kqueue) wait(buf []Event, timeout time.Duration) (int, error) {
	if len(k.raw) < len(buf) {
		k.raw = make([]unix.Kevent_t, len(buf))
	}
	var limit *unix.Timespec
	if timeout >= 0 {
		spec := unix.NsecToTimespec(int64(timeout))
		limit = &spec
	}
	k.mu.Lock()
	k.waiting = true
	k.removed = shrink.Map[int, struct{}]{}
	k.mu.Unlock()
	count, err := unix.Kevent(k.fd, nil, k.raw[:len(buf)], limit)

	k.mu.Lock()
	defer k.mu.Unlock()
	k.waiting = false
	if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ETIMEDOUT) { // macOS has been seen to return the latter
		return 0, nil
	}
	if err != nil {
		return 0, os.NewSyscallError("kevent", err)
	}
	return k.report(buf, k.raw[:count], timeout == 0)
}

func (k *kqueue) report(buf []Event, fetched []unix.Kevent_t, keepInterrupt bool) (n int, err error) {
	for i := range fetched {
		fd := int(fetched[i].Ident)
		events := decodeKevent(&fetched[i]).events()
		tok, watched := k.tokens.Get(fd)
		_, reused := k.removed.Get(fd)
		switch {
		case events == 0:
			if keepInterrupt {
				err = errors.Join(err, k.interrupt())
			}
		case !watched:
		case reused:
			// The event may be the former owner's, and a false hang-up would
			// stick. Adding the filters again repeats it if it is true.
			err = errors.Join(err, k.change(fd, unix.EV_ADD|unix.EV_CLEAR, unix.EPIPE))
		default:
			buf[n] = Event{Token: tok, Events: events}
			n++
		}
	}
	return n, err
}

func decodeKevent(raw *unix.Kevent_t) kevent {
	event := kevent{eof: raw.Flags&unix.EV_EOF != 0}
	socketError := event.eof && raw.Fflags != 0
	event.failed = raw.Flags&unix.EV_ERROR != 0 || socketError
	switch raw.Filter {
	case unix.EVFILT_READ:
		event.filter = kfilterRead
	case unix.EVFILT_WRITE:
		event.filter = kfilterWrite
	}
	return event
}

func (k *kqueue) interrupt() error { return k.user(0, unix.NOTE_TRIGGER) }

func (k *kqueue) close() error { return os.NewSyscallError("close", unix.Close(k.fd)) }
