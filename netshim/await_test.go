package netshim_test

import (
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/transport"
)

// goroutineName returns what tracebacks call the caller's goroutine, such as "goroutine 7".
func goroutineName() string {
	header := make([]byte, 64)
	n := runtime.Stack(header, false)
	words := strings.Fields(string(header[:n]))
	return words[0] + " " + words[1]
}

// startParked is start, but returns only once fn has parked.
func (p place) startParked(t *testing.T, fn func() error) <-chan error {
	t.Helper()
	idleHub := make(chan struct{})
	goroutine := make(chan string)
	result := p.start(func() error {
		if hub.Current() == nil {
			goroutine <- goroutineName()
			return fn()
		}
		greenlet.Spawn(func() error {
			defer close(idleHub)
			return greenlet.WaitIdle()
		})
		return fn()
	})
	select {
	case <-idleHub:
	case name := <-goroutine:
		testkit.AwaitBlocked(t, name+" ", ".Park(")
	}
	return result
}

// awaitArrival keeps the baton until the system holds data for c, which is on a poller.
func awaitArrival(t *testing.T, c net.Conn) {
	t.Helper()
	socket := transport.StreamOf(c).(transport.Packet)
	native.Hide()
	defer native.Reveal()
	testkit.Await(t, "the data has arrived", socket.Pending)
}

// awaitNetCallsOf keeps the baton until no goroutine that parent has started is inside package net.
// Without a poller, such goroutines make parent's calls, and may outlive them.
func awaitNetCallsOf(t *testing.T, parent string) {
	t.Helper()
	native.Hide()
	defer native.Reveal()
	testkit.Await(t, "the calls into package net have returned", func() bool {
		return !testkit.HasGoroutine("net.(*netFD)", " in "+parent+"\n")
	})
}
