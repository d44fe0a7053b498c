package netshim_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

func socketPair(t *testing.T, network string) (a, b *netshim.UnixConn) {
	t.Helper()
	a, b, err := netshim.SocketPair(network)
	noError(t, err)
	return closeLater(t, a), closeLater(t, b)
}

// parksAndReceives checks that c waits cooperatively, and that no child would inherit it.
func parksAndReceives(t *testing.T, c, peer net.Conn) {
	t.Helper()
	reader := parkCall(t, func() error { expectText(t, c, "hello"); return nil })
	sendText(t, peer, "hello")
	noError(t, reader.outcome(t))
	withDescriptor(t, c.(syscall.Conn), func(fd int) error {
		leaks, err := inheritable(fd)
		if leaks {
			t.Error("the descriptor is not close-on-exec")
		}
		return err
	})
}

func TestSocketPair(t *testing.T) {
	testkit.NotOnWine(t, "duplicating a socket")
	testkit.Run(t, func(t *testing.T) {
		for _, network := range []string{"unix", "unixgram", "unixpacket"} {
			if network == "unixpacket" && runtime.GOOS == "darwin" || network != "unix" && !testkit.HasPoller() {
				continue
			}
			a, b := socketPair(t, network)
			parksAndReceives(t, a, b)
			twin := opened(netshim.FileConn(opened(b.File())(t)))(t)
			noError(t, b.Close())
			parksAndReceives(t, twin, a)
			if got := twin.LocalAddr().Network(); got != network && testkit.HasPoller() || a.RemoteAddr().Network() != network {
				t.Errorf("a %s pair says %s and %s", network, got, a.RemoteAddr().Network())
			}
		}
	})
	if _, _, err := netshim.SocketPair("tcp"); !errors.Is(err, net.UnknownNetworkError("tcp")) {
		t.Errorf("a TCP pair: %v", err)
	}
}

func TestAdoptKeepsWaitingClientsAndUnreadData(t *testing.T) {
	testkit.NotOnWine(t, "duplicating a socket")
	onKernelStreams(t, func(t *testing.T, network string) {
		standard := opened(net.Listen(network, freeAddress(t, network)))(t)
		original := opened(net.Dial(network, standard.Addr().String()))(t)
		l := opened(netshim.AdoptListener(standard))(t)
		peer := acceptFrom(t, l)
		dialTo(t, l) // a Unix listener's path is still there
		sendText(t, peer, "early")
		c := opened(netshim.AdoptConn(original))(t)
		expectText(t, c, "early")
		parksAndReceives(t, c, peer)
		if got, want := fmt.Sprint(c.LocalAddr(), c.RemoteAddr()), fmt.Sprint(original.LocalAddr(), original.RemoteAddr()); got != want {
			t.Errorf("addresses %s, want %s", got, want)
		}
		errorIs(t, "the original listener", standard.Close(), net.ErrClosed)
		errorIs(t, "adopting twice", errOf(netshim.AdoptConn(original)), net.ErrClosed)
		if again, err := netshim.AdoptConn(c); again != c || err != nil {
			t.Errorf("adopting our own: %v, %v", again, err)
		}
		noError(t, c.Close())
		errorIs(t, "the peer", readByte(peer), io.EOF)
	})
}

func TestAdoptDatagramSocket(t *testing.T) {
	testkit.NotOnWine(t, "duplicating a socket")
	testkit.Run(t, func(t *testing.T) {
		standard := opened(net.ListenPacket("udp", "127.0.0.1:0"))(t).(*net.UDPConn)
		c := opened(netshim.FilePacketConn(opened(standard.File())(t)))(t).(*netshim.UDPConn)
		parksAndReceives(t, c, opened(netshim.Dial("udp", c.LocalAddr().String()))(t))
		if c.RemoteAddr() != nil {
			t.Errorf("an unconnected socket has the peer %v", c.RemoteAddr())
		}
	})
}

func TestAdoptRefusesWhatItCannotServe(t *testing.T) {
	testkit.NotOnWine(t, "duplicating a socket")
	tcp, _ := loopbackTCPConns(t)
	listening := opened(listenOn(t, "tcp").(*netshim.TCPListener).File())(t)
	for name, err := range map[string]error{
		"nil file":         errOf(netshim.FileConn(nil)),
		"no socket":        errOf(netshim.FileConn(opened(os.Open(os.DevNull))(t))),
		"TCP for packets":  errOf(netshim.FilePacketConn(opened(tcp.File())(t))),
		"wrapped conn":     errOf(netshim.AdoptConn(struct{ net.Conn }{tcp})),
		"wrapped listener": errOf(netshim.AdoptListener(struct{ net.Listener }{})),
	} {
		if err == nil {
			t.Errorf("%s was adopted", name)
		}
	}
	if runtime.GOOS != "darwin" && errOf(netshim.FileConn(listening)) == nil {
		t.Error("a listener was adopted as a connection")
	}
}
