//go:build unix

package poller_test

import (
	"net"
	"runtime/debug"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/poller"
)

// waitLimit bounds a wait for something that should happen at once.
const waitLimit = 20 * time.Second

// eachBackend runs body with a fresh poller of every kind.
func eachBackend(t *testing.T, body func(t *testing.T, p *poller.Poller)) {
	for _, backend := range poller.Backends() {
		t.Run(backend.String(), func(t *testing.T) {
			watchdog := time.AfterFunc(2*waitLimit, func() {
				debug.SetTraceback("all")
				panic(t.Name() + " hung")
			})
			defer watchdog.Stop()
			p, err := poller.New(backend)
			must(t, err)
			defer p.Close()
			body(t, p)
		})
	}
}

// awaitWait returns once a call of Wait is asleep, beneath the function named caller.
func awaitWait(t *testing.T, caller string) {
	t.Helper()
	testkit.AwaitBlocked(t, "poller.(*Poller).Wait(", caller)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// end is a non-blocking descriptor that is closed with the test, if not before.
type end struct{ fd int }

func adopt(t testing.TB, fd int) *end {
	e := &end{fd}
	t.Cleanup(e.close)
	must(t, unix.SetNonblock(fd, true))
	return e
}

func (e *end) close() {
	if e.fd >= 0 {
		_ = unix.Close(e.fd)
		e.fd = -1
	}
}

func (e *end) send(t testing.TB, text string) {
	t.Helper()
	_, err := unix.Write(e.fd, []byte(text))
	must(t, err)
}

func socketPair(t testing.TB) (a, b *end) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	must(t, err)
	return adopt(t, fds[0]), adopt(t, fds[1])
}

func pipe(t testing.TB) (r, w *end) {
	var fds [2]int
	must(t, unix.Pipe(fds[:]))
	return adopt(t, fds[0]), adopt(t, fds[1])
}

func tcpPair(t testing.TB) (a, b *end) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	client, err := net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr))
	must(t, err)
	server, err := listener.AcceptTCP()
	must(t, err)
	detach := func(c *net.TCPConn) *end {
		defer c.Close()
		raw, err := c.SyscallConn()
		must(t, err)
		var fd int
		must(t, raw.Control(func(original uintptr) { fd, err = unix.Dup(int(original)) }))
		must(t, err)
		return adopt(t, fd)
	}
	return detach(client), detach(server)
}

func watch(t testing.TB, p *poller.Poller, e *end, tok poller.Token, want poller.Events) {
	t.Helper()
	must(t, p.Add(e.fd, tok))
	must(t, p.Arm(e.fd, want))
}

// expect waits for an event that has all of want, which must carry tok.
func expect(t testing.TB, p *poller.Poller, tok poller.Token, want poller.Events) poller.Events {
	t.Helper()
	buf := make([]poller.Event, 8)
	for limit := time.Now().Add(waitLimit); time.Now().Before(limit); {
		n, err := p.Wait(buf, waitLimit)
		must(t, err)
		for _, event := range buf[:n] {
			if event.Token != tok {
				t.Fatalf("token = %#x, want %#x", event.Token, tok)
			}
			if event.Events&want == want {
				return event.Events
			}
		}
	}
	t.Fatalf("no event with %05b", want)
	return 0
}

// expectNone fails if any of unwanted is reported now.
func expectNone(t testing.TB, p *poller.Poller, unwanted poller.Events) {
	t.Helper()
	buf := make([]poller.Event, 8)
	n, err := p.Wait(buf, 0)
	must(t, err)
	for _, event := range buf[:n] {
		if event.Events&unwanted != 0 {
			t.Fatalf("unexpected event %05b for token %#x", event.Events, event.Token)
		}
	}
}

const anything = ^poller.Events(0)

// sleep waits until d has passed, and returns how many calls of Wait that took.
func sleep(t testing.TB, p *poller.Poller, d time.Duration) (waits int) {
	t.Helper()
	buf := make([]poller.Event, 1)
	limit := time.Now().Add(d)
	for left := d; left > 0; left = time.Until(limit) {
		_, err := p.Wait(buf, left)
		must(t, err)
		waits++
	}
	return waits
}
