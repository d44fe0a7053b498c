package netshim_test

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

func udpSocketAt(t *testing.T, address string) (*netshim.UDPConn, netip.AddrPort) {
	t.Helper()
	c := opened(netshim.ListenPacket("udp", address))(t).(*netshim.UDPConn)
	return c, c.LocalAddr().(*net.UDPAddr).AddrPort()
}

func TestUDPKeepsBoundariesAndSenders(t *testing.T) {
	t.Parallel()
	testkit.NeedNetwork(t, "udp")
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			if address[0] == '[' {
				needIPv6Loopback(t)
			}
			inHubAndOut(t, func(t *testing.T) {
				server, at := udpSocketAt(t, address)
				client := opened(netshim.DialUDP("udp", nil, net.UDPAddrFromAddrPort(at)))(t)
				for _, c := range []struct {
					sent string
					room int
					want string
				}{{"whole", 9, "whole"}, {"", 9, ""}, {"too long", 3, "too"}, {"dropped", 0, ""}, {"next", 9, "next"}} {
					_, err := client.Write([]byte(c.sent))
					succeeds(t, err)
					succeeds(t, netshim.WaitReadable(server)) // on macOS, a read with no room does not wait
					p := make([]byte, c.room)
					n, from, err := server.ReadFrom(p)
					if err != nil || string(p[:n]) != c.want || from.String() != client.LocalAddr().String() {
						t.Fatalf("sent %q from %v, got %q from %v, %v", c.sent, client.LocalAddr(), p[:n], from, err)
					}
				}
				_, err := server.WriteTo(nil, client.LocalAddr())
				succeeds(t, err)
				if n, err := client.Read(make([]byte, 1)); n != 0 || err != nil {
					t.Errorf("an empty datagram read as %d, %v", n, err)
				}
			})
		})
	}
}

func TestUDPDualStackSocketAnswersIPv4(t *testing.T) {
	t.Parallel()
	testkit.NeedNetwork(t, "udp")
	needIPv6Loopback(t)
	server, at := udpSocketAt(t, ":0")
	client, clientAt := udpSocketAt(t, "127.0.0.1:0")
	_, err := client.WriteToUDPAddrPort([]byte("?"), netip.AddrPortFrom(clientAt.Addr(), at.Port()))
	succeeds(t, err)
	_, from, err := server.ReadFromUDPAddrPort(make([]byte, 1))
	if err != nil || !from.Addr().Is4In6() || from.Port() != clientAt.Port() {
		t.Fatalf("the sender %v was reported as %v, %v", clientAt, from, err)
	}
	for _, to := range []netip.AddrPort{from, clientAt} {
		_, _, err = server.WriteMsgUDPAddrPort([]byte("long"), nil, to)
		succeeds(t, err)
		n, _, flags, sender, err := client.ReadMsgUDP(make([]byte, 2), nil)
		if err != nil || n != 2 || flags != msgTrunc || sender.Port != int(at.Port()) {
			t.Errorf("ReadMsgUDP = %d bytes, flags %#x, from %v, %v", n, flags, sender, err)
		}
	}
}

func TestUDPRejectsBadDestinations(t *testing.T) {
	t.Parallel()
	testkit.NeedNetwork(t, "udp")
	free, at := udpSocketAt(t, "127.0.0.1:0")
	connected := opened(netshim.Dial("udp", at.String()))(t).(*netshim.UDPConn)
	_, err := connected.WriteTo(nil, free.LocalAddr())
	failsWith(t, err, net.ErrWriteToConnected)
	_, _, err = connected.WriteMsgUDPAddrPort(nil, nil, at)
	failsWith(t, err, net.ErrWriteToConnected)
	_, err = free.WriteTo(nil, &net.TCPAddr{})
	failsWith(t, err, syscall.EINVAL)
	_, err = free.WriteTo(make([]byte, 1<<16), free.LocalAddr())
	failsWith(t, err, errno.MessageSize)
	failsWith(t, netshim.WaitHangup(connected), errors.ErrUnsupported)

	port := int(at.Port())
	for want, to := range map[string]*net.UDPAddr{
		"missing address":    nil,
		"non-IPv4 address":   {IP: net.IPv6loopback, Port: port},
		"invalid port":       {IP: net.IPv4(127, 0, 0, 1), Port: port + 1<<16},
		"invalid IP address": {IP: net.IP{127, 0, 1}, Port: port},
	} {
		_, err := free.WriteToUDP(nil, to)
		got := errors.Unwrap(err).Error()
		if bad, ok := errors.AsType[*net.AddrError](err); ok {
			got = bad.Err
		}
		if got != want {
			t.Errorf("writing to %v: got %v, want %s", to, err, want)
		}
	}
}

func TestUDPReadFromEndsEarly(t *testing.T) {
	t.Parallel()
	testkit.NeedNetwork(t, "udp")
	testkit.Run(t, func(t *testing.T) {
		c, _ := udpSocketAt(t, "127.0.0.1:0")
		read := func() error {
			n, from, err := c.ReadFrom(make([]byte, 1))
			if n != 0 || from != nil {
				t.Errorf("a failed ReadFrom returned %d, %#v", n, from)
			}
			return err
		}
		failsWith(t, greenlet.Timeout(time.Millisecond, read), greenlet.ErrTimeout)
		succeeds(t, c.SetDeadline(time.Now().Add(time.Millisecond)))
		failsWith(t, read(), os.ErrDeadlineExceeded)
		succeeds(t, c.SetDeadline(time.Time{}))
		closer := greenlet.Spawn(c.Close)
		failsWith(t, read(), net.ErrClosed)
		succeeds(t, closer.Join())
	})
}

func TestUDPAddrPortCallsDoNotAllocate(t *testing.T) {
	testkit.NeedNetwork(t, "udp")
	if runtime.GOOS != "linux" {
		t.Skip("promised only on Linux")
	}
	testkit.Run(t, func(t *testing.T) {
		testkit.NeedPoller(t, "promise of zero allocations")
		c, at := udpSocketAt(t, "127.0.0.1:0")
		p := make([]byte, 64)
		allocations := testing.AllocsPerRun(200, func() {
			_, err := c.WriteToUDPAddrPort(p, at)
			succeeds(t, err)
			_, _, err = c.ReadFromUDPAddrPort(p)
			succeeds(t, err)
		})
		if allocations != 0 {
			t.Errorf("%v allocations a datagram", allocations)
		}
	})
}
