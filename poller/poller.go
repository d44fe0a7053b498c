// Package poller reports which file descriptors are ready, through epoll,
// kqueue or poll.
//
// It knows the kernel and nothing else: timers, queues and callbacks live
// above it. Most programs want package netshim instead.
//
// Readiness is a hint. The one pattern that is right on every back end is to
// try the system call, and on EAGAIN call [Poller.Arm], wait for an event and
// try again.
package poller

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"
)

// Backend names a kernel interface.
type Backend uint8

// The back ends. [Backends] lists those that work on this system.
const (
	Default Backend = iota // the best one this system has
	Epoll                  // Linux, edge-triggered
	Kqueue                 // macOS and FreeBSD, edge-triggered
	Poll                   // any Unix; a wait costs time in proportion to the armed descriptors

	// None is no poller, which [New] refuses. A hub that is given it leaves the
	// waiting on sockets to package net, as every hub on Windows does.
	None
)

// String returns the name of the kernel interface, such as "epoll".
func (b Backend) String() string {
	names := [...]string{"default", "epoll", "kqueue", "poll", "none"}
	if int(b) < len(names) {
		return names[b]
	}
	return fmt.Sprintf("Backend(%d)", uint8(b))
}

// Backends lists the back ends of this system, the default first.
func Backends() []Backend { return slices.Clone(available) }

// Token is the caller's name for a descriptor, returned in each [Event].
// Descriptor numbers are reused, so a token should carry a generation.
// [Epoll] refuses one value, 1<<63 | 1<<31, which it uses itself.
type Token uint64

// Events is a set of conditions on a descriptor.
type Events uint8

// The conditions. Hangup and Urgent come with Readable, and Failed with both
// Readable and Writable, so that the next system call fetches the cause.
const (
	Readable Events = 1 << iota
	Writable
	Hangup // the peer will send no more; data may still be buffered
	Failed // an error is pending
	Urgent // TCP urgent data is pending, and a read stops short at its mark; kqueue and macOS never say so
)

// Event says that a descriptor may be ready.
type Event struct {
	Token  Token
	Events Events
}

// driver is what a back end provides. The contracts are those of Poller.
type driver interface {
	add(fd int, tok Token) error
	arm(fd int, want Events) error
	remove(fd int) error
	wait(buf []Event, timeout time.Duration) (int, error)
	interrupt() error
	close() error
}

// closedDriver replaces a closed back end, whose descriptor numbers may by now
// belong to someone else.
type closedDriver struct{}

var errClosed = fmt.Errorf("poller: used after Close: %w", os.ErrClosed)

func (closedDriver) add(int, Token) error                     { return errClosed }
func (closedDriver) arm(int, Events) error                    { return errClosed }
func (closedDriver) remove(int) error                         { return errClosed }
func (closedDriver) wait([]Event, time.Duration) (int, error) { return 0, errClosed }
func (closedDriver) interrupt() error                         { return errClosed }
func (closedDriver) close() error                             { return errClosed }

// Poller watches a set of descriptors. One goroutine at a time may call Wait;
// any goroutine may call Add, Arm, Remove and Interrupt meanwhile. Close must
// not overlap another call; after it, calls fail with [os.ErrClosed].
type Poller struct {
	backend Backend
	driver  driver
}

// New opens a poller. Its own descriptors are closed on exec. The error
// matches [errors.ErrUnsupported] if this system lacks the back end.
func New(b Backend) (*Poller, error) {
	if b == Default && len(available) > 0 {
		b = available[0]
	}
	if !slices.Contains(available, b) {
		return nil, fmt.Errorf("poller: %s has no %v back end; choose from %v: %w",
			runtime.GOOS, b, available, errors.ErrUnsupported)
	}
	d, err := open(b)
	if err != nil {
		return nil, err
	}
	return &Poller{backend: b, driver: d}, nil
}

func (p *Poller) opened() driver {
	if p.driver == nil {
		panic("poller: a zero Poller cannot be used; call New")
	}
	return p.driver
}

// Backend returns the back end in use, never Default.
func (p *Poller) Backend() Backend { return p.backend }

// Add starts to watch fd, which should be non-blocking. Conditions that
// already hold are reported, once armed. Linux lets one descriptor be in at
// most 100 epoll pollers at a time.
func (p *Poller) Add(fd int, tok Token) error { return p.opened().add(fd, tok) }

// Arm asks for one event when any of want holds on fd. The edge-triggered back
// ends report every change unasked, so there Arm does nothing.
func (p *Poller) Arm(fd int, want Events) error { return p.opened().arm(fd, want) }

// Remove stops watching fd. Call it before closing fd: a registration outlives
// the close while a duplicate is open. A Wait already under way may still
// return the token, but no longer keeps the file open.
func (p *Poller) Remove(fd int) error { return p.opened().remove(fd) }

// Wait fills buf with events and returns their number. It blocks until there
// is one, the timeout passes or Interrupt is called; a negative timeout means
// no limit. It may also return 0 early, after a signal for instance, so
// callers recompute the time left and call again.
func (p *Poller) Wait(buf []Event, timeout time.Duration) (int, error) {
	if len(buf) == 0 {
		return 0, errors.New("poller: Wait needs a buffer with room for an event")
	}
	return p.opened().wait(buf, min(timeout, longestWait))
}

// longestWait is below every kernel's limit: macOS refuses huge timeouts, and
// poll counts milliseconds in 32 bits.
const longestWait = 24 * time.Hour

// Interrupt ends the Wait under way, or else the next one. A Wait with a zero
// timeout does not use it up. Several calls may merge into one.
func (p *Poller) Interrupt() error { return p.opened().interrupt() }

// Close releases the poller's own descriptors, not those it watches.
func (p *Poller) Close() error {
	d := p.opened()
	p.driver = closedDriver{}
	return d.close()
}
