package netshim_test

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

// kernelOptions reads back every option that either package sets. Those that do not apply are -1.
func kernelOptions(t *testing.T, socket any) map[string]int {
	t.Helper()
	values := map[string]int{}
	withDescriptor(t, socket.(syscall.Conn), func(fd int) (err error) {
		for name, option := range map[string][2]int{
			"nodelay":   {unix.IPPROTO_TCP, unix.TCP_NODELAY},
			"keepalive": {unix.SOL_SOCKET, unix.SO_KEEPALIVE},
			"idle":      {unix.IPPROTO_TCP, unix.TCP_KEEPIDLE},
			"interval":  {unix.IPPROTO_TCP, unix.TCP_KEEPINTVL},
			"count":     {unix.IPPROTO_TCP, unix.TCP_KEEPCNT},
			"linger":    {unix.SOL_SOCKET, unix.SO_LINGER},
			"rcvbuf":    {unix.SOL_SOCKET, unix.SO_RCVBUF},
			"sndbuf":    {unix.SOL_SOCKET, unix.SO_SNDBUF},
			"reuseaddr": {unix.SOL_SOCKET, unix.SO_REUSEADDR},
			"broadcast": {unix.SOL_SOCKET, unix.SO_BROADCAST},
			"family":    {unix.SOL_SOCKET, unix.SO_DOMAIN},
			"v6only":    {unix.IPPROTO_IPV6, unix.IPV6_V6ONLY},
		} {
			values[name], err = unix.GetsockoptInt(fd, option[0], option[1])
			if err != nil {
				values[name] = -1
			}
		}
		if info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil && info.State == unix.BPF_TCP_LISTEN {
			values["backlog"] = int(info.Sacked)
		}
		values["status flags"], err = unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil {
			return err
		}
		values["descriptor flags"], err = unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		return err
	})
	return values
}

func sameKernelOptions(t *testing.T, what string, ours, theirs any) {
	t.Helper()
	got := kernelOptions(t, ours)
	for name, want := range kernelOptions(t, theirs) {
		if got[name] != want {
			t.Errorf("%s: %s is %d, but %d with package net", what, name, got[name], want)
		}
	}
}

func TestOptionsOfListenersMatchNet(t *testing.T) {
	needIPv6Loopback(t)
	var std net.ListenConfig
	std.SetMultipathTCP(false)
	for _, c := range [][2]string{{"", ":0"}, {"", "0.0.0.0:0"}, {"4", ":0"}, {"6", ":0"}, {"", "127.0.0.1:0"}, {"6", "[::1]:0"}} {
		tcp, udp, address := "tcp"+c[0], "udp"+c[0], c[1]
		sameKernelOptions(t, tcp+" "+address,
			opened(netshim.Listen(tcp, address))(t), opened(std.Listen(t.Context(), tcp, address))(t))
		sameKernelOptions(t, udp+" "+address,
			opened(netshim.ListenPacket(udp, address))(t), opened(net.ListenPacket(udp, address))(t))
	}
}

// tunableTCP is what both packages' TCP connections offer.
type tunableTCP interface {
	SetNoDelay(bool) error
	SetKeepAlive(bool) error
	SetKeepAlivePeriod(time.Duration) error
	SetKeepAliveConfig(net.KeepAliveConfig) error
	SetLinger(int) error
	SetReadBuffer(int) error
	SetWriteBuffer(int) error
}

func TestOptionsOfConnectionsMatchNet(t *testing.T) {
	for _, c := range []struct {
		idle   time.Duration
		config net.KeepAliveConfig
	}{
		{}, {idle: -1}, {idle: 1500 * time.Millisecond},
		{idle: -1, config: net.KeepAliveConfig{Enable: true, Idle: -1, Interval: time.Minute, Count: 3}},
	} {
		std := net.ListenConfig{KeepAlive: c.idle, KeepAliveConfig: c.config}
		std.SetMultipathTCP(false)
		shim := netshim.ListenConfig{KeepAlive: c.idle, KeepAliveConfig: c.config}
		theirListener := opened(std.Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
		ourListener := opened(shim.Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
		theirs := opened((&net.Dialer{KeepAlive: c.idle, KeepAliveConfig: c.config}).Dial("tcp", theirListener.Addr().String()))(t)
		ours := opened((&netshim.Dialer{KeepAlive: c.idle, KeepAliveConfig: c.config}).Dial("tcp", ourListener.Addr().String()))(t)
		sameKernelOptions(t, "accepted", opened(ourListener.Accept())(t), opened(theirListener.Accept())(t))
		sameKernelOptions(t, "dialled", ours, theirs)

		for _, tune := range []func(tunableTCP) error{
			func(c tunableTCP) error {
				return errors.Join(c.SetNoDelay(false), c.SetKeepAlive(false), c.SetLinger(3))
			},
			func(c tunableTCP) error { return errors.Join(c.SetReadBuffer(9000), c.SetWriteBuffer(7000)) },
			func(c tunableTCP) error { return errors.Join(c.SetKeepAlivePeriod(time.Nanosecond), c.SetLinger(-1)) },
			func(c tunableTCP) error { return c.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Count: -1}) },
		} {
			succeeds(t, errors.Join(tune(ours.(tunableTCP)), tune(theirs.(tunableTCP))))
			sameKernelOptions(t, "tuned", ours, theirs)
		}
	}
}

func TestOptionsLingerZeroResets(t *testing.T) {
	client, server := loopbackTCPConns(t)
	succeeds(t, errors.Join(client.SetLinger(0), client.Close()))
	_, err := server.Read(make([]byte, 1))
	failsWith(t, err, syscall.ECONNRESET)
}

func TestOptionsLingeringCloseParksOnlyItsCaller(t *testing.T) {
	for _, how := range []string{"SetLinger", "descriptor", "inherited"} {
		t.Run(how, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				// Any signal, such as Go's own for preemption, can end the kernel's wait early.
				for range 3 {
					if hubRunsDuringLingeringClose(t, how) {
						return
					}
				}
				t.Error("Close returned, or held the hub, before the peer had read")
			})
		})
	}
}

func hubRunsDuringLingeringClose(t *testing.T, how string) bool {
	t.Helper()
	const seconds = 3
	linger := func(fd int) error {
		return unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1, Linger: seconds})
	}
	l := opened(netshim.Listen("tcp", "127.0.0.1:0"))(t).(*netshim.TCPListener)
	if how == "inherited" {
		withDescriptor(t, l, linger)
	}
	receiver, accepted := connectTo(t, l)
	sender := accepted.(*netshim.TCPConn)
	switch how {
	case "SetLinger":
		succeeds(t, sender.SetLinger(seconds))
	case "descriptor":
		withDescriptor(t, sender, linger)
	}

	// Send more than the receiver's buffer holds, and no more than the sender's does.
	succeeds(t, errors.Join(receiver.(*netshim.TCPConn).SetReadBuffer(32<<10), sender.SetWriteBuffer(1<<20)))
	sent, err := sender.Write(make([]byte, 256<<10))
	succeeds(t, err)

	closer := greenlet.Spawn(sender.Close)
	succeeds(t, timeshim.Sleep(5*time.Millisecond)) // A Close that does not linger has this long to return.
	stillClosing := !closer.Dead()
	received, err := io.Copy(io.Discard, receiver)
	succeeds(t, errors.Join(err, closer.Join()))
	if received != int64(sent) {
		t.Errorf("received %d bytes of %d", received, sent)
	}
	return stillClosing
}
