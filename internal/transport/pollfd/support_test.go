//go:build unix

package pollfd

import (
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/timeshim"
)

var longAgo = time.Unix(1, 0)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func adopt(t testing.TB, sysfd int) *FD {
	fd := New(sysfd)
	t.Cleanup(func() { _ = fd.Close() })
	must(t, unix.SetNonblock(sysfd, true))
	return fd
}

func socketPair(t testing.TB, kind int) (a, b *FD) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind, 0)
	must(t, err)
	return adopt(t, fds[0]), adopt(t, fds[1])
}

func streamPair(t testing.TB) (a, b *FD) { return socketPair(t, unix.SOCK_STREAM) }

// tcpPair returns a loopback connection with the shortcut allowed at both ends.
func tcpPair(t testing.TB) (a, b *FD) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	client, err := net.DialTCP("tcp4", nil, listener.Addr().(*net.TCPAddr))
	must(t, err)
	server, err := listener.AcceptTCP()
	must(t, err)
	detach := func(c *net.TCPConn) *FD {
		defer c.Close()
		raw, err := c.SyscallConn()
		must(t, err)
		var sysfd int
		must(t, raw.Control(func(original uintptr) { sysfd, err = unix.Dup(int(original)) }))
		must(t, err)
		fd := adopt(t, sysfd)
		fd.AllowShortcut()
		return fd
	}
	return detach(client), detach(server)
}

// send writes without going through the scheduler, so it never switches.
func send(t testing.TB, fd *FD, text string) {
	t.Helper()
	_, err := unix.Write(fd.sysfd, []byte(text))
	must(t, err)
}

// fill writes until the next write would block.
func fill(fd *FD) {
	chunk := make([]byte, 4096)
	for err := error(nil); err == nil; {
		_, err = unix.Write(fd.sysfd, chunk)
	}
}

func read(fd *FD) (string, error) {
	buf := make([]byte, 64)
	n, err := fd.Read(buf)
	return string(buf[:n]), err
}

func wantRead(t testing.TB, fd *FD, want string) {
	t.Helper()
	if got, err := read(fd); got != want || err != nil {
		t.Errorf("Read = %q, %v, want %q", got, err, want)
	}
}

func isOpen(sysfd int) bool {
	_, err := unix.FcntlInt(uintptr(sysfd), unix.F_GETFD, 0)
	return err == nil
}

// eventually waits until condition, which runs under fd's lock, holds.
func eventually(t testing.TB, fd *FD, condition func() bool) {
	t.Helper()
	for {
		fd.mu.Lock()
		done := condition()
		fd.mu.Unlock()
		if done {
			return
		}
		must(t, timeshim.Sleep(100*time.Microsecond))
	}
}

// awaitParked waits until n callers are parked in fd.
func awaitParked(t testing.TB, fd *FD, n int) {
	t.Helper()
	must(t, greenlet.WaitIdle()) // A caller that was woken counts as parked until it has run.
	eventually(t, fd, func() bool {
		count := 0
		for _, s := range fd.sides {
			count += s.Len()
			if s.Taken() && s.via == nil {
				count-- // the holder is running
			}
		}
		return count == n
	})
}

// call is a function running in the background. Its error is kept from the
// hub's error handler.
type call struct {
	*greenlet.Greenlet
	err error
}

func start(fn func() error) *call {
	c := new(call)
	c.Greenlet = greenlet.Spawn(func() error { c.err = fn(); return nil })
	return c
}

func (c *call) result() error { return errors.Join(c.Wait(), c.err) }

// inHub runs fn as the main greenlet of a new hub, counted in group.
func inHub(t testing.TB, group *sync.WaitGroup, opts []hub.Option, fn func()) {
	group.Go(func() {
		if err := hub.Run(func() error { fn(); return nil }, opts...); err != nil {
			t.Error(err)
		}
	})
}

// blockers are the calls that wait, given an idle peer and a full send buffer.
var blockers = map[string]func(*FD) error{
	"Read":       func(fd *FD) error { _, err := read(fd); return err },
	"Write":      func(fd *FD) error { _, err := fd.Write(make([]byte, 4096)); return err },
	"Do":         func(fd *FD) error { return fd.Do(Read, "test", func(int) error { return unix.EAGAIN }) },
	"RawRead":    func(fd *FD) error { return fd.RawRead(func(uintptr) bool { return false }) },
	"RawWrite":   func(fd *FD) error { return fd.RawWrite(func(uintptr) bool { return false }) },
	"readable":   func(fd *FD) error { return fd.WaitReady(Read) },
	"writable":   func(fd *FD) error { return fd.WaitReady(Write) },
	"WaitHangup": (*FD).WaitHangup,
}

func setDeadlines(fd *FD, deadline time.Time) error {
	return errors.Join(fd.SetDeadline(Read, deadline), fd.SetDeadline(Write, deadline))
}
