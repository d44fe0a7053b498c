package netshim_test

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

// How a test port answers a dial.
type portManner int

const (
	portAccepts portManner = iota
	portRefuses            // bound, but not listening
	portStalls             // its queue is full, so Linux ignores the SYN
)

// bindPort occupies a loopback port, any free one if port is 0.
func bindPort(t *testing.T, ipv6 bool, port int, manner portManner) (int, error) {
	t.Helper()
	family, addr := unix.AF_INET, unix.Sockaddr(&unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	if ipv6 {
		family, addr = unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: port}
	}
	socket := func() int {
		fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		succeeds(t, err)
		t.Cleanup(func() { _ = unix.Close(fd) })
		return fd
	}
	fd := socket()
	if err := unix.Bind(fd, addr); err != nil {
		return 0, err
	}
	addr, err := unix.Getsockname(fd)
	succeeds(t, err)
	switch manner {
	case portAccepts:
		succeeds(t, unix.Listen(fd, 8))
	case portStalls:
		succeeds(t, unix.Listen(fd, 0))
		succeeds(t, unix.Connect(socket(), addr))
		for queued := 0; queued < 1; {
			queued, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1) // again if interrupted
		}
	case portRefuses:
	}
	if ipv6 {
		return addr.(*unix.SockaddrInet6).Port, nil
	}
	return addr.(*unix.SockaddrInet4).Port, nil
}

// An attemptLog is a Control hook that remembers the sockets of a dial.
type attemptLog struct {
	mu       sync.Mutex
	networks []string
	sockets  []syscall.RawConn
	offHub   bool
}

func (a *attemptLog) control(network, _ string, c syscall.RawConn) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.networks, a.sockets = append(a.networks, network), append(a.sockets, c)
	a.offHub = a.offHub || hub.Current() == nil
	return nil
}

func (a *attemptLog) expectOpen(t *testing.T, want int) {
	t.Helper()
	open := 0
	for _, c := range a.sockets {
		if c.Control(func(uintptr) {}) == nil {
			open++
		}
	}
	if open != want {
		t.Errorf("%d of the sockets %v are open, want %d", open, a.networks, want)
	}
}

// twoVersionService returns a dialer and the address of a service on both ::1, which resolvers
// prefer, and 127.0.0.1.
func twoVersionService(t *testing.T, v6, v4 portManner) (*netshim.Dialer, *attemptLog, string) {
	t.Helper()
	for range 20 {
		port, err := bindPort(t, true, 0, v6)
		succeeds(t, err)
		if _, err := bindPort(t, false, port, v4); err == nil {
			log := new(attemptLog)
			d := &netshim.Dialer{Resolver: resolverAnswering("::1", "127.0.0.1"), Control: log.control}
			return d, log, "service.test.:" + strconv.Itoa(port)
		}
	}
	t.Fatal("found no port that is free in both IP versions")
	return nil, nil, ""
}

func TestDialRacesIPVersions(t *testing.T) {
	needIPv6Loopback(t)
	both := []string{"tcp6", "tcp4"}
	for name, c := range map[string]struct {
		v6, v4 portManner
		delay  time.Duration
		winner string
		tried  []string // nil if it depends on timing
	}{
		"preferred answers": {portAccepts, portAccepts, time.Hour, "::1", both[:1]},
		"preferred refuses": {portRefuses, portAccepts, time.Hour, "127.0.0.1", both},
		"preferred stalls":  {portStalls, portAccepts, 5 * time.Millisecond, "127.0.0.1", nil},
		"fallback stalls":   {portAccepts, portStalls, 1, "::1", nil},
		"dead heat":         {portAccepts, portAccepts, 1, "", nil},
		"racing turned off": {portRefuses, portAccepts, -1, "127.0.0.1", both},
	} {
		t.Run(name, func(t *testing.T) {
			inHubAndOut(t, func(t *testing.T) {
				d, log, address := twoVersionService(t, c.v6, c.v4)
				d.FallbackDelay = c.delay
				conn := opened(d.Dial("tcp", address))(t)
				if got := conn.RemoteAddr().(*net.TCPAddr).IP.String(); c.winner != "" && got != c.winner {
					t.Errorf("reached %s, want %s", got, c.winner)
				}
				if c.tried != nil && !slices.Equal(log.networks, c.tried) {
					t.Errorf("tried %v, want %v", log.networks, c.tried)
				}
				if log.offHub && hub.Current() != nil {
					t.Error("the Control hook ran off the hub")
				}
				log.expectOpen(t, 1)
				_, err := conn.Write([]byte("the winner works"))
				succeeds(t, err)
			})
		})
	}
}

func TestDialRaceReportsThePreferredFailure(t *testing.T) {
	needIPv6Loopback(t)
	inHubAndOut(t, func(t *testing.T) {
		d, log, address := twoVersionService(t, portRefuses, portRefuses)
		_, err := d.Dial("tcp", address)
		failsWith(t, err, syscall.ECONNREFUSED)
		if op, _ := errors.AsType[*net.OpError](err); !op.Addr.(*net.TCPAddr).IP.Equal(net.IPv6loopback) {
			t.Errorf("got %v, want the failure of ::1", err)
		}
		log.expectOpen(t, 0)
	})
}

func TestDialRaceEndsEarlyAndLeavesNothing(t *testing.T) {
	needIPv6Loopback(t)
	const limit = 15 * time.Millisecond
	for name, v6 := range map[string]portManner{"both stall": portStalls, "only the fallback is left": portRefuses} {
		t.Run(name, func(t *testing.T) {
			inHubAndOut(t, func(t *testing.T) {
				d, log, address := twoVersionService(t, v6, portStalls)
				d.FallbackDelay = 1

				ctx, cancel := context.WithCancel(t.Context())
				defer time.AfterFunc(limit, cancel).Stop()
				_, err := d.DialContext(ctx, "tcp", address)
				failsWith(t, err, context.Canceled)

				err = greenlet.Timeout(limit, func() error {
					_, err := d.Dial("tcp", address)
					return err
				})
				failsWith(t, err, hub.ErrTimeout)
				log.expectOpen(t, 0)
			})
		})
	}
}

func TestDialTimesOut(t *testing.T) {
	inHubAndOut(t, func(t *testing.T) {
		port, err := bindPort(t, false, 0, portStalls)
		succeeds(t, err)
		address := "127.0.0.1:" + strconv.Itoa(port)
		_, byTimeout := netshim.DialTimeout("tcp", address, 5*time.Millisecond)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		defer cancel()
		_, byContext := netshim.DialContext(ctx, "tcp", address)
		for _, err := range []error{byTimeout, byContext} {
			failsWith(t, err, context.DeadlineExceeded)
			if want := "dial tcp " + address + ": i/o timeout"; err.Error() != want || !os.IsTimeout(err) {
				t.Errorf("got %v, want the timeout %s", err, want)
			}
		}
	})
}

func TestDialNeverConnectsToItself(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		// The hook forces on the first attempt what the kernel otherwise does by rare chance. The
		// port stays ours throughout: a bound socket that is not listening holds it.
		share := func(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) }
		holder, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		succeeds(t, err)
		defer unix.Close(holder)
		succeeds(t, errors.Join(share(holder), unix.Bind(holder, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})))
		addr, err := unix.Getsockname(holder)
		succeeds(t, err)

		attempts := 0
		d := netshim.Dialer{Control: func(_, _ string, c syscall.RawConn) error {
			attempts++
			if attempts > 1 {
				return nil
			}
			return c.Control(func(fd uintptr) { succeeds(t, errors.Join(share(int(fd)), unix.Bind(int(fd), addr))) })
		}}
		_, err = d.Dial("tcp", "127.0.0.1:"+strconv.Itoa(addr.(*unix.SockaddrInet4).Port))
		failsWith(t, err, syscall.ECONNREFUSED)
		if attempts != 2 {
			t.Errorf("%d attempts, want 2", attempts)
		}
	})
}
