package netshim_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

func TestDialAgreesWithListenerOnAddresses(t *testing.T) {
	t.Parallel()
	for network, address := range map[string]string{"tcp4": "127.0.0.1:0", "tcp6": "[::1]:0"} {
		t.Run(network, func(t *testing.T) {
			if network == "tcp6" {
				needIPv6Loopback(t)
			}
			inHubAndOut(t, func(t *testing.T) {
				l := opened(netshim.Listen(network, address))(t)
				client, server := connectTo(t, l)
				carries(t, client, server, "ping")
				succeeds(t, client.Close())
				if client.RemoteAddr().String() != l.Addr().String() || server.LocalAddr().String() != l.Addr().String() ||
					client.LocalAddr().String() != server.RemoteAddr().String() {
					t.Errorf("listener %v, client %v->%v, server %v->%v",
						l.Addr(), client.LocalAddr(), client.RemoteAddr(), server.LocalAddr(), server.RemoteAddr())
				}
			})
		})
	}
}

func TestDialRejectsBadInputAsNetDoes(t *testing.T) {
	testkit.NotOnWine(t, "removing a folder")
	for _, c := range []struct {
		network, address string
		local            net.Addr
	}{
		{"carrier-pigeon", "127.0.0.1:1", nil},
		{"tcp", "", nil},
		{"unix", "", nil},
		{"tcp", "127.0.0.1", nil},
		{"tcp", "::1:1", nil},
		{"tcp", "127.0.0.1:65536", nil},
		{"tcp", "127.0.0.1:-1", nil},
		{"tcp", "127.0.0.1:99999999999999999999999", nil},
		{"tcp", "127.0.0.1:no-such-service", nil},
		{"tcp4", "[::1]:1", nil},
		{"udp6", "127.0.0.1:1", nil},
		{"tcp", "127.0.0.1:1", &net.UDPAddr{}},
		{"tcp", "[::1]:1", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}},
		{"unix", t.TempDir() + "/" + strings.Repeat("x", 200), nil},
	} {
		// Should a case get as far as a socket, it stops there.
		stop := func(string, string, syscall.RawConn) error { return errors.New("stopped before connecting") }
		_, want := (&net.Dialer{LocalAddr: c.local, Control: stop}).Dial(c.network, c.address)
		conn, got := (&netshim.Dialer{LocalAddr: c.local, Control: stop}).Dial(c.network, c.address)
		if conn != nil || got == nil || got.Error() != want.Error() {
			t.Errorf("Dial(%q, %q) = %v, %v; want %v", c.network, c.address, conn, got, want)
		}
	}
}

func TestDialTypedFromLocalAddress(t *testing.T) {
	t.Parallel()
	l := opened(netshim.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
	remote := l.Addr().(*net.TCPAddr)
	// The listener's own address is the one local address certain to be taken.
	_, err := netshim.DialTCP("tcp", remote, remote)
	failsWith(t, err, errno.AddrInUse)
	_, err = netshim.DialTCP("udp", nil, remote)
	failsWith(t, err, net.UnknownNetworkError("udp"))

	client := opened(netshim.DialTCP("tcp", nil, remote))(t)
	carries(t, client, opened(l.AcceptTCP())(t), "typed")
}

func TestDialByName(t *testing.T) {
	t.Parallel()
	inHubAndOut(t, func(t *testing.T) {
		l := opened(netshim.Listen("tcp", "127.0.0.1:0"))(t)
		_, port, _ := net.SplitHostPort(l.Addr().String())
		d := netshim.Dialer{Resolver: resolverAnswering("127.0.0.1")}
		carries(t, opened(d.Dial("tcp", "service.test.:"+port))(t), opened(l.Accept())(t), "by name")

		d.Resolver = resolverAnswering()
		_, err := d.Dial("tcp", "service.test.:"+port)
		if dns, ok := errors.AsType[*net.DNSError](err); !ok || !dns.IsNotFound {
			t.Errorf("got %v, want a DNSError for a missing name", err)
		}
	})
}

func TestDialEndsDuringLookup(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		d := netshim.Dialer{Resolver: &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			<-release
			return nil, io.ErrClosedPipe
		}}}
		dial := func() error {
			_, err := d.Dial("tcp", "stalled.test.:1")
			return err
		}
		failsWith(t, greenlet.Timeout(5*time.Millisecond, dial), hub.ErrTimeout)

		g := greenlet.Spawn(dial)
		succeeds(t, greenlet.Yield())
		g.Kill()
		failsWith(t, g.Join(), hub.ErrKilled)

		d.Timeout = 5 * time.Millisecond
		err := dial()
		failsWith(t, err, context.DeadlineExceeded)
		failsWith(t, err, os.ErrDeadlineExceeded)
	})
}

func TestDialLimitsDoNotOutliveIt(t *testing.T) {
	t.Parallel()
	inHubAndOut(t, func(t *testing.T) {
		l := opened(netshim.Listen("tcp", "127.0.0.1:0"))(t)
		ctx, cancel := context.WithCancel(t.Context())
		client := opened(netshim.DialContext(ctx, "tcp", l.Addr().String()))(t)
		cancel()
		carries(t, client, opened(l.Accept())(t), "still open")

		_, err := netshim.DialContext(ctx, "tcp", l.Addr().String())
		failsWith(t, err, context.Canceled)
		_, err = netshim.DialTimeout("tcp", l.Addr().String(), -time.Second)
		failsWith(t, err, context.DeadlineExceeded)
	})
}

func TestDialControlSeesTheSocketAndCanRefuse(t *testing.T) {
	l := opened(netshim.Listen("tcp", "127.0.0.1:0"))(t)
	refusal := errors.New("refused by the hook")
	before := testkit.OpenDescriptors(t)
	d := netshim.Dialer{ControlContext: func(_ context.Context, network, address string, _ syscall.RawConn) error {
		if network != "tcp4" || address != l.Addr().String() {
			t.Errorf("the hook got %s %s", network, address)
		}
		return refusal
	}}
	_, err := d.Dial("tcp", l.Addr().String())
	failsWith(t, err, refusal)
	if after := testkit.OpenDescriptors(t); after > before {
		t.Errorf("%d descriptors became %d", before, after)
	}
}

func TestDialledConnCopiesBothWays(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		client, server := loopbackTCPConns(t)
		sent := bytes.Repeat([]byte("0123456789"), 50_000)
		sender := greenlet.Spawn(func() error {
			_, err := client.ReadFrom(io.LimitReader(bytes.NewReader(sent), int64(len(sent))))
			return errors.Join(err, client.CloseWrite())
		})
		var got bytes.Buffer
		n, err := server.WriteTo(&got)
		succeeds(t, errors.Join(err, sender.Join()))
		if n != int64(len(sent)) || !bytes.Equal(got.Bytes(), sent) {
			t.Errorf("copied %d bytes of %d, or the wrong ones", n, len(sent))
		}
	})
}

type wrapperOfConn struct{ net.Conn }

func (w *wrapperOfConn) NetConn() net.Conn { return w.Conn }

func TestDialledConnIsWaitedOnThroughWrappers(t *testing.T) {
	t.Parallel()
	inHubAndOut(t, func(t *testing.T) {
		client, server := loopbackTCPConns(t)
		wrapped := &wrapperOfConn{&wrapperOfConn{server}}
		for _, wait := range []func(net.Conn) error{netshim.WaitReadable, netshim.WaitHangup} {
			succeeds(t, server.SetReadDeadline(time.Now().Add(2*time.Millisecond)))
			failsWith(t, wait(wrapped), os.ErrDeadlineExceeded)
		}
		succeeds(t, server.SetReadDeadline(time.Time{}))
		_, err := io.WriteString(client, "last words")
		succeeds(t, err)
		succeeds(t, netshim.WaitReadable(wrapped))
		succeeds(t, client.Close())
		succeeds(t, netshim.WaitHangup(wrapped))
		if got, err := io.ReadAll(server); string(got) != "last words" || err != nil {
			t.Errorf("after waiting, read %q, %v", got, err)
		}

		cycle := &wrapperOfConn{}
		failsWith(t, netshim.WaitReadable(cycle), errors.ErrUnsupported)
		cycle.Conn = cycle
		failsWith(t, netshim.WaitHangup(cycle), errors.ErrUnsupported)
	})
}

func TestDialledConnEchoesWithoutAllocating(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		testkit.NeedPoller(t, "promise of zero allocations")
		client, server := loopbackTCPConns(t)
		echo := greenlet.Spawn(func() error {
			_, err := server.WriteTo(struct{ io.Writer }{server})
			return err
		})
		message := make([]byte, 64)
		allocations := testing.AllocsPerRun(200, func() {
			_, err := client.Write(message)
			succeeds(t, err)
			_, err = io.ReadFull(client, message)
			succeeds(t, err)
		})
		succeeds(t, client.Close())
		succeeds(t, echo.Join())
		if allocations != 0 {
			t.Errorf("%v allocations a round trip", allocations)
		}
	})
}
