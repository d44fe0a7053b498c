package netshim_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

func TestListenOnWildcardServesBothIPVersions(t *testing.T) {
	t.Parallel()
	needIPv6Loopback(t)
	for _, address := range []string{"", ":0", "0.0.0.0:0", "[::]:0"} {
		l := opened(netshim.Listen("tcp", address))(t)
		_, port, _ := net.SplitHostPort(l.Addr().String())
		for _, host := range []string{"127.0.0.1", "::1", "", "::"} {
			client := opened(netshim.Dial("tcp", net.JoinHostPort(host, port)))(t)
			carries(t, client, opened(l.Accept())(t), "via "+host)
		}
	}
}

func TestListenRejectsBadInputAsNetDoes(t *testing.T) {
	t.Parallel()
	testkit.NotOnWine(t, "removing a folder")
	taken := opened(netshim.Listen("tcp", "127.0.0.1:0"))(t).Addr().String()
	path := t.TempDir() + "/missing/s"
	for _, c := range [][2]string{
		{"carrier-pigeon", ""}, {"tcp", "127.0.0.1"}, {"tcp", "127.0.0.1:65536"}, {"tcp6", "127.0.0.1:0"},
		{"udp", "127.0.0.1:0"}, {"tcp", taken}, {"unix", path},
	} {
		_, want := net.Listen(c[0], c[1])
		if l, got := netshim.Listen(c[0], c[1]); l != nil || got.Error() != want.Error() {
			t.Errorf("Listen(%q, %q) = %v, %v; want %v", c[0], c[1], l, got, want)
		}
	}
	for _, c := range [][2]string{{"tcp", "127.0.0.1:0"}, {"udp4", "[::1]:0"}, {"unixgram", path}} {
		_, want := net.ListenPacket(c[0], c[1])
		if l, got := netshim.ListenPacket(c[0], c[1]); l != nil || got.Error() != want.Error() {
			t.Errorf("ListenPacket(%q, %q) = %v, %v; want %v", c[0], c[1], l, got, want)
		}
	}
}

func TestListenWithReusePort(t *testing.T) {
	testkit.NeedPoller(t, "ReusePort")
	lc := netshim.ListenConfig{ReusePort: true}
	stream := opened(lc.Listen(t.Context(), "tcp", "127.0.0.1:0"))(t).Addr().String()
	opened(lc.Listen(t.Context(), "tcp", stream))(t)
	_, err := netshim.Listen("tcp", stream)
	failsWith(t, err, errno.AddrInUse)

	packet := opened(lc.ListenPacket(t.Context(), "udp", "127.0.0.1:0"))(t).LocalAddr().String()
	opened(lc.ListenPacket(t.Context(), "udp", packet))(t)
	_, err = netshim.ListenPacket("udp", packet)
	failsWith(t, err, errno.AddrInUse)
}

func TestListenerCallsOnlyItsDeadlineTemporary(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		l := opened(netshim.Listen("tcp", "127.0.0.1:0"))(t).(*netshim.TCPListener)
		expect := func(want error, temporary bool) error {
			conn, err := l.Accept()
			failsWith(t, err, want)
			if op, _ := errors.AsType[*net.OpError](err); conn != nil || op.Temporary() != temporary || !op.Timeout() {
				t.Errorf("%v: Temporary %v, Timeout %v", err, op.Temporary(), op.Timeout())
			}
			return nil
		}
		succeeds(t, greenlet.Timeout(time.Millisecond, func() error { return expect(hub.ErrTimeout, false) }))
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		_ = greenlet.WithContext(ctx, func() error { return expect(context.DeadlineExceeded, false) })
		succeeds(t, l.SetDeadline(time.Now()))
		succeeds(t, expect(os.ErrDeadlineExceeded, true))
	})
}

func TestListenerFromFile(t *testing.T) {
	testkit.NotOnWine(t, "duplicating a socket")
	inHubAndOut(t, func(t *testing.T) {
		original := opened(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))(t)
		file := opened(original.File())(t)
		file.Fd() // makes the socket blocking, as an inherited one may be
		l := opened(netshim.FileListener(file))(t).(*netshim.TCPListener)
		succeeds(t, errors.Join(original.Close(), file.Close()))

		succeeds(t, l.SetDeadline(time.Now().Add(time.Millisecond)))
		_, err := l.Accept()
		failsWith(t, err, os.ErrDeadlineExceeded)

		again := opened(netshim.FileListener(opened(l.File())(t)))(t)
		succeeds(t, l.Close())
		client, server := connectTo(t, again)
		carries(t, client, server, "handed on twice")
	})
}

func TestListenerFromUnsuitableFile(t *testing.T) {
	testkit.NotOnWine(t, "duplicating a socket")
	client, _ := loopbackTCPConns(t)
	packet := opened(netshim.ListenPacket("udp", "127.0.0.1:0"))(t).(*netshim.UDPConn)
	closed := opened(client.File())(t)
	succeeds(t, closed.Close())
	files := map[string]*os.File{
		"nil": nil, "closed": closed, "directory": opened(os.Open(t.TempDir()))(t), "datagram": opened(packet.File())(t),
	}
	if runtime.GOOS != "darwin" {
		files["connected"] = opened(client.File())(t)
	}
	for name, f := range files {
		l, err := netshim.FileListener(f)
		if op, ok := errors.AsType[*net.OpError](err); l != nil || !ok || op.Op != "file" {
			t.Errorf("%s file: got %v, %v", name, l, err)
		}
	}
}

func TestListenerSeesForgottenPeerClosed(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		l := opened(netshim.Listen("tcp", "127.0.0.1:0"))(t)
		func() {
			forgotten, err := netshim.Dial("tcp", l.Addr().String())
			succeeds(t, err)
			// Waiting once registers it with the hub, which must not keep it alive.
			succeeds(t, forgotten.SetReadDeadline(time.Now().Add(2*time.Millisecond)))
			failsWith(t, netshim.WaitReadable(forgotten), os.ErrDeadlineExceeded)
		}()
		server := opened(l.Accept())(t)
		err := os.ErrDeadlineExceeded
		for tries := 0; errors.Is(err, os.ErrDeadlineExceeded) && tries < 500; tries++ {
			runtime.GC()
			succeeds(t, server.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
			_, err = server.Read(make([]byte, 1))
		}
		failsWith(t, err, io.EOF)
	})
}
