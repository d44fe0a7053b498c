//go:build linux && !basepatch

package patched

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
)

// A socketTrial notes what sockets do, on loopback and in a working directory of its own.
type socketTrial struct {
	notes   strings.Builder
	closers []io.Closer
}

// note keeps values, but of an error only its errno.
func (s *socketTrial) note(values ...any) {
	for i, value := range values {
		if err, ok := value.(error); ok {
			if errno, ok := errors.AsType[syscall.Errno](err); ok {
				values[i] = unix.ErrnoName(errno)
			}
		}
	}
	fmt.Fprintln(&s.notes, values...)
}

// try notes whether something could be opened, and closes it when the trial ends.
func (s *socketTrial) try(opened io.Closer, err error) {
	s.note(err)
	if err == nil {
		s.closers = append(s.closers, opened)
	}
}

func keep[T io.Closer](s *socketTrial, opened T) T {
	s.closers = append(s.closers, opened)
	return opened
}

type rawSocket int

func (fd rawSocket) Close() error { return unix.Close(int(fd)) }

// socket returns a socket that blocks, with the given options of SOL_SOCKET on.
func (s *socketTrial) socket(family, kind int, options ...int) int {
	fd := must(unix.Socket(family, kind, 0))
	keep(s, rawSocket(fd))
	for _, option := range options {
		check(unix.SetsockoptInt(fd, unix.SOL_SOCKET, option, 1))
	}
	return fd
}

func (s *socketTrial) run(trial func(*socketTrial)) string {
	trial(s)
	for _, c := range s.closers {
		_ = c.Close()
	}
	return s.notes.String()
}

func onLoopback(port int) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
}

func portOf(fd int) int {
	if a, ok := must(unix.Getsockname(fd)).(*unix.SockaddrInet4); ok {
		return a.Port
	}
	return must(unix.Getsockname(fd)).(*unix.SockaddrInet6).Port
}

// at returns host with the port of like.
func at(host string, like net.Addr) string {
	return net.JoinHostPort(host, fmt.Sprint(netip.MustParseAddrPort(like.String()).Port()))
}

func controlMessage(level, kind int, data ...byte) []byte {
	raw := make([]byte, unix.CmsgSpace(len(data)))
	header := (*unix.Cmsghdr)(unsafe.Pointer(&raw[0]))
	header.Level = int32(level)
	header.Type = int32(kind)
	header.SetLen(unix.CmsgLen(len(data)))
	copy(raw[unix.SizeofCmsghdr:], data)
	return raw
}

// datagramPair returns a socket of the family that is bound to 127.0.0.1, and one that is connected to it.
func (s *socketTrial) datagramPair(family int) (receiver, sender int) {
	receiver = s.socket(family, unix.SOCK_DGRAM)
	sender = s.socket(unix.AF_INET, unix.SOCK_DGRAM)
	if family == unix.AF_INET {
		check(unix.Bind(receiver, onLoopback(0)))
	} else {
		check(unix.Bind(receiver, &unix.SockaddrInet6{Addr: netip.MustParseAddr("::ffff:127.0.0.1").As16()}))
	}
	check(unix.Connect(sender, onLoopback(portOf(receiver))))
	return receiver, sender
}

// receive notes one recvmsg.
func (s *socketTrial) receive(fd, size, controlSize, flags int) {
	data, control := make([]byte, size), make([]byte, controlSize)
	n, controlN, got, _, err := unix.Recvmsg(fd, data, control, flags)
	s.note(n, string(data[:max(min(n, size), 0)]), control[:controlN], got, err)
}

type batchEntry struct {
	unix.Msghdr
	size uint32
}

func batch(trap uintptr, fd, flags int, buffers ...[]byte) (sizes []uint32, err error) {
	entries := make([]batchEntry, len(buffers))
	for i, b := range buffers {
		entries[i].Iov = &unix.Iovec{Base: &b[0]}
		entries[i].Iov.SetLen(len(b))
		entries[i].SetIovlen(1)
	}
	n, _, errno := unix.Syscall6(trap, uintptr(fd), uintptr(unsafe.Pointer(&entries[0])), uintptr(len(entries)), uintptr(flags), 0, 0)
	if errno != 0 {
		return nil, errno
	}
	for _, entry := range entries[:n] {
		sizes = append(sizes, entry.size)
	}
	return sizes, nil
}

// A name that has "IPv6" in it needs that on the real loopback.
var socketTrials = map[string]func(s *socketTrial){
	"a datagram can be peeked at, measured and cut": func(s *socketTrial) {
		receiver, sender := s.datagramPair(unix.AF_INET)
		must(unix.Write(sender, []byte("0123456789")))
		s.receive(receiver, 20, 0, unix.MSG_PEEK)
		s.note(unix.IoctlGetInt(receiver, unix.SIOCINQ))
		s.receive(receiver, 4, 0, unix.MSG_PEEK|unix.MSG_TRUNC)
		s.receive(receiver, 4, 0, 0)
		s.receive(receiver, 4, 0, unix.MSG_DONTWAIT)
		s.note(unix.Write(receiver, []byte("to nobody")))
	},
	"control messages describe the header": func(s *socketTrial) {
		receiver, sender := s.datagramPair(unix.AF_INET)
		for _, option := range []int{unix.IP_RECVTOS, unix.IP_RECVTTL, unix.IP_PKTINFO} {
			check(unix.SetsockoptInt(receiver, unix.SOL_IP, option, 1))
		}
		check(unix.SetsockoptInt(sender, unix.SOL_IP, unix.IP_TOS, 8))
		check(unix.SetsockoptInt(sender, unix.SOL_IP, unix.IP_TTL, 9))
		for _, room := range []int{128, 0, 10, 20, 32, 50} {
			must(unix.Write(sender, []byte("x")))
			s.receive(receiver, 1, room, 0)
		}
		control := append(controlMessage(unix.SOL_IP, unix.IP_TOS, 2), controlMessage(unix.SOL_IP, unix.IP_TTL, 7, 0, 0, 0)...)
		check(unix.Sendmsg(sender, []byte("y"), control, nil, 0))
		s.receive(receiver, 1, 128, 0)
		s.note(unix.Sendmsg(sender, []byte("z"), controlMessage(unix.SOL_IP, unix.IP_TTL, 0, 1, 0, 0), nil, 0))
		check(unix.Sendmsg(sender, []byte("z"), unix.PktInfo4(&unix.Inet4Pktinfo{Spec_dst: [4]byte{127, 0, 0, 9}}), nil, 0))
		_, from, err := unix.Recvfrom(receiver, make([]byte, 1), 0)
		s.note(from.(*unix.SockaddrInet4).Addr, err)
	},
	"an IPv6 socket describes both versions": func(s *socketTrial) {
		mapped, sender := s.datagramPair(unix.AF_INET6)
		native := s.socket(unix.AF_INET6, unix.SOCK_DGRAM)
		check(unix.Bind(native, &unix.SockaddrInet6{Addr: netip.IPv6Loopback().As16()}))
		for _, fd := range []int{mapped, native} {
			check(unix.SetsockoptInt(fd, unix.SOL_IP, unix.IP_RECVTOS, 1))
			for _, option := range []int{unix.IPV6_RECVTCLASS, unix.IPV6_RECVHOPLIMIT, unix.IPV6_RECVPKTINFO} {
				check(unix.SetsockoptInt(fd, unix.SOL_IPV6, option, 1))
			}
		}
		must(unix.Write(sender, []byte("4")))
		s.receive(mapped, 1, 128, 0)
		control := append(controlMessage(unix.SOL_IPV6, unix.IPV6_TCLASS, 2, 0, 0, 0), controlMessage(unix.SOL_IP, unix.IP_TOS, 1)...)
		check(unix.Sendmsg(native, []byte("6"), control, must(unix.Getsockname(native)), 0))
		s.receive(native, 1, 128, 0)
	},
	"one send is cut into segments": func(s *socketTrial) {
		receiver, sender := s.datagramPair(unix.AF_INET)
		s.note(unix.SendmsgN(sender, []byte("aaabbbc"), controlMessage(unix.SOL_UDP, unix.UDP_SEGMENT, 3, 0), nil, 0))
		check(unix.SetsockoptInt(sender, unix.SOL_UDP, unix.UDP_SEGMENT, 2))
		s.note(unix.Write(sender, []byte("dde")))
		for range 5 {
			s.receive(receiver, 10, 0, 0)
		}
		s.note(unix.Write(sender, make([]byte, 1000)))
	},
	"datagrams go in batches": func(s *socketTrial) {
		receiver, sender := s.datagramPair(unix.AF_INET)
		a, b := make([]byte, 2), make([]byte, 4)
		s.note(batch(unix.SYS_RECVMMSG, receiver, unix.MSG_DONTWAIT, a, b))
		s.note(batch(unix.SYS_SENDMMSG, sender, 0, []byte("one"), []byte("two"), []byte("3"), make([]byte, 1<<16)))
		s.note(batch(unix.SYS_RECVMMSG, receiver, 0, a, b))
		s.note(a, b)
		s.note(batch(unix.SYS_RECVMMSG, receiver, unix.MSG_WAITFORONE, a, b))
	},
	"options have values and bounds": func(s *socketTrial) {
		for _, kind := range [][2]int{{unix.AF_INET, unix.SOCK_STREAM}, {unix.AF_INET, unix.SOCK_DGRAM}, {unix.AF_UNIX, unix.SOCK_STREAM}} {
			fd := s.socket(kind[0], kind[1])
			for _, o := range [][3]int{
				{unix.SOL_SOCKET, unix.SO_TYPE, 1}, {unix.SOL_SOCKET, unix.SO_DOMAIN, 1}, {unix.SOL_SOCKET, unix.SO_PROTOCOL, 1},
				{unix.SOL_SOCKET, unix.SO_ERROR, 1}, {unix.SOL_SOCKET, unix.SO_ACCEPTCONN, 1}, {unix.SOL_SOCKET, 9999, 1},
				{unix.SOL_SOCKET, unix.SO_KEEPALIVE, 5}, {unix.SOL_SOCKET, unix.SO_REUSEADDR, -1},
				{unix.SOL_SOCKET, unix.SO_RCVBUF, 5000}, {unix.SOL_SOCKET, unix.SO_SNDBUF, 5000},
				{unix.SOL_TCP, unix.TCP_NODELAY, 1}, {unix.SOL_TCP, unix.TCP_USER_TIMEOUT, 20000}, {unix.SOL_TCP, unix.TCP_USER_TIMEOUT, -1},
				{unix.SOL_TCP, unix.TCP_KEEPCNT, 3}, {unix.SOL_TCP, unix.TCP_KEEPCNT, 0}, {unix.SOL_TCP, 9999, 1},
				{unix.SOL_IP, unix.IP_TTL, 5}, {unix.SOL_IP, unix.IP_TTL, 256}, {unix.SOL_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_PROBE},
				{unix.SOL_IPV6, unix.IPV6_RECVTCLASS, 1}, {unix.SOL_UDP, unix.UDP_SEGMENT, 100},
			} {
				errSet := unix.SetsockoptInt(fd, o[0], o[1], o[2])
				value, errGet := unix.GetsockoptInt(fd, o[0], o[1])
				s.note(kind, o, errSet, value, errGet)
			}
			check(unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1, Linger: 3}))
			s.note(unix.GetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER))
		}
	},
	"bind reserves a port at once": func(s *socketTrial) {
		for _, kind := range []int{unix.SOCK_STREAM, unix.SOCK_DGRAM} {
			for _, options := range [][]int{nil, {unix.SO_REUSEADDR}, {unix.SO_REUSEPORT}} {
				first, second := s.socket(unix.AF_INET, kind, options...), s.socket(unix.AF_INET, kind, options...)
				check(unix.Bind(first, onLoopback(0)))
				address := onLoopback(portOf(first))
				s.note(kind, options, unix.Bind(first, address), unix.Bind(s.socket(unix.AF_INET, kind), address))
				s.note(unix.Connect(s.socket(unix.AF_INET, kind), address)) // it does not listen yet
				if err := unix.Bind(second, address); err == nil {
					s.note(unix.Listen(first, 1), unix.Listen(second, 1))
				}
			}
		}
		s.note(unix.Bind(s.socket(unix.AF_INET, unix.SOCK_STREAM), &unix.SockaddrInet4{Addr: [4]byte{192, 0, 2, 1}}))
	},
	"a connection keeps its port": func(s *socketTrial) {
		l := keep(s, must(net.Listen("tcp", "127.0.0.1:0")))
		near := keep(s, must(net.Dial("tcp", l.Addr().String())))
		keep(s, must(l.Accept()))
		s.try(net.Listen("tcp", near.LocalAddr().String()))
		s.try((&net.Dialer{LocalAddr: near.LocalAddr()}).Dial("tcp", l.Addr().String()))
		check(l.Close())
		s.note(unix.Bind(s.socket(unix.AF_INET, unix.SOCK_STREAM), onLoopback(l.Addr().(*net.TCPAddr).Port)))
		again := keep(s, must(net.Listen("tcp", l.Addr().String())))

		first, second := s.socket(unix.AF_INET, unix.SOCK_STREAM, unix.SO_REUSEADDR), s.socket(unix.AF_INET, unix.SOCK_STREAM, unix.SO_REUSEADDR)
		check(unix.Bind(first, onLoopback(0)))
		check(unix.Bind(second, onLoopback(portOf(first))))
		to := onLoopback(again.Addr().(*net.TCPAddr).Port)
		s.note(unix.Connect(first, to), unix.Connect(second, to), unix.Connect(first, to))
	},
	"a port has room for one socket at each address, of IPv6 too": func(s *socketTrial) {
		first := keep(s, must(net.Listen("tcp", "127.0.0.1:0")))
		listeners := []net.Listener{first}
		for _, host := range []string{"127.0.0.2", "::1"} {
			listeners = append(listeners, keep(s, must(net.Listen("tcp", at(host, first.Addr())))))
		}
		for _, l := range listeners {
			keep(s, must(net.Dial("tcp", l.Addr().String())))
			s.note(keep(s, must(l.Accept())).RemoteAddr().(*net.TCPAddr).IP)
		}
		s.try(net.Dial("tcp", at("127.0.0.3", first.Addr())))
		s.try(net.Listen("tcp", at("", first.Addr())))
		check(listeners[2].Close())
		s.try(net.Listen("tcp4", at("", first.Addr())))
		s.try(net.Dial("tcp", at("::1", first.Addr())))
	},
	"sockets that block wait": func(s *socketTrial) {
		listener, near := s.socket(unix.AF_INET, unix.SOCK_STREAM, unix.SO_KEEPALIVE), s.socket(unix.AF_INET, unix.SOCK_STREAM)
		check(unix.Bind(listener, onLoopback(0)))
		check(unix.Listen(listener, 1))
		data := make([]byte, 1<<18)
		written := make(chan int)
		go func() {
			check(unix.Connect(near, onLoopback(portOf(listener))))
			written <- must(unix.Write(near, data))
		}()
		far, _, err := unix.Accept(listener)
		check(err)
		keep(s, rawSocket(far))
		n, _, err := unix.Recvfrom(far, make([]byte, len(data)), unix.MSG_WAITALL)
		s.note(n, err, <-written)
		s.note(unix.GetsockoptInt(far, unix.SOL_SOCKET, unix.SO_KEEPALIVE))
	},
	"a pair of sockets can become connections": func(s *socketTrial) {
		for _, kind := range []int{unix.SOCK_STREAM, unix.SOCK_DGRAM, unix.SOCK_SEQPACKET} {
			var conns []net.Conn
			for _, fd := range must(unix.Socketpair(unix.AF_UNIX, kind, 0)) {
				file := os.NewFile(uintptr(fd), "pair")
				conns = append(conns, keep(s, must(net.FileConn(file))))
				check(file.Close())
			}
			must(conns[0].Write([]byte("abc")))
			must(conns[0].Write([]byte("de")))
			got := make([]byte, 4)
			must(io.ReadFull(conns[1], got[:2]))
			must(io.ReadFull(conns[1], got[2:]))
			s.note(conns[0].LocalAddr().Network(), conns[0].LocalAddr(), string(got))
		}
	},
	"a socket can be a file that the poller watches": func(s *socketTrial) {
		pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0))
		a, b := keep(s, os.NewFile(uintptr(pair[0]), "a")), keep(s, os.NewFile(uintptr(pair[1]), "b"))
		time.AfterFunc(moment, func() { must(a.WriteString("x")) })
		s.note(b.SetDeadline(time.Now().Add(time.Minute)))
		s.note(b.Read(make([]byte, 2)))
	},
	"a listener lives on in its duplicate": func(s *socketTrial) {
		first := must(net.Listen("tcp", "127.0.0.1:0"))
		file := must(first.(*net.TCPListener).File())
		second := keep(s, must(net.FileListener(file)))
		check(errors.Join(first.Close(), file.Close()))
		s.try(net.Dial("tcp", first.Addr().String()))
		s.try(second.Accept())
	},
	"a Unix socket is found through its file": func(s *socketTrial) {
		s.try(net.Listen("unix", "missing/s"))
		s.try(net.Dial("unix", "s"))
		l := keep(s, must(net.Listen("unix", "s")))
		s.note(must(os.Stat("s")).Mode().Type(), os.Chmod("s", 0o600))
		s.try(net.Listen("unix", "./s"))
		s.try(net.Dial("unixpacket", "s"))
		check(os.Rename("s", "moved"))
		check(os.Symlink("moved", "link"))
		s.try(net.Dial("unix", "s"))
		near, far := keep(s, must(net.Dial("unix", "link"))), keep(s, must(l.Accept()))
		check(must(far.(syscall.Conn).SyscallConn()).Control(func(fd uintptr) {
			peer := must(unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED))
			s.note(int(peer.Pid) == os.Getpid(), int(peer.Uid) == os.Geteuid())
		}))
		s.note(near.LocalAddr(), near.RemoteAddr(), far.LocalAddr(), far.RemoteAddr())
		check(l.Close())
		s.try(net.Dial("unix", "moved"))
		s.try(net.Listen("unix", "moved"))
		check(errors.Join(os.Remove("moved"), os.Remove("link")))
		s.try(net.Listen("unix", "moved"))
	},
	"an abstract name has no file, and ends with its listener": func(s *socketTrial) {
		l := must(net.Listen("unix", ""))
		name := l.Addr().String()
		s.note(len(name), name[:1], len(must(os.ReadDir("."))))
		s.try(net.Listen("unix", name))
		s.try(net.ListenPacket("unixgram", name))
		s.try(net.Dial("unix", name))
		s.try(l.Accept())
		check(l.Close())
		s.try(net.Dial("unix", name))
		s.try(net.Listen("unix", name))
	},
	"Unix datagrams wait for room": func(s *socketTrial) {
		defer os.Remove("server")
		defer os.Remove("client")
		server := keep(s, must(net.ListenPacket("unixgram", "server")))
		client := keep(s, must(net.DialUnix("unixgram", &net.UnixAddr{Name: "client"}, &net.UnixAddr{Name: "server"})))
		sent := make(chan struct{})
		go func() {
			defer close(sent)
			for i := range 30 {
				must(client.Write(make([]byte, 20_000+i)))
			}
		}()
		time.Sleep(moment)
		for range 30 {
			s.note(server.ReadFrom(make([]byte, 30_000)))
		}
		<-sent
		stranger := keep(s, must(net.ListenPacket("unixgram", "")))
		s.note(stranger.WriteTo([]byte("x"), client.LocalAddr()))
		check(server.Close())
		s.note(client.Write([]byte("x")))
	},
	"netshim's Unix sockets are package net's": func(s *socketTrial) {
		l := must(netshim.Listen("unix", "s"))
		s.try(net.Dial("unix", "s"))
		s.try(net.Listen("unix", "s"))
		check(l.Close())
		s.try(netshim.Dial("unix", "s"))
		stale := must(net.ListenUnix("unix", &net.UnixAddr{Name: "s"}))
		stale.SetUnlinkOnClose(false)
		s.try(netshim.Dial("unix", "s"))
		check(stale.Close())
		s.try(netshim.Dial("unix", "s"))
		s.try(netshim.Listen("unix", "s"))
		check(os.Remove("s"))
		for _, network := range []string{"unixgram", "unixpacket"} {
			a, b, err := netshim.SocketPair(network)
			check(err)
			for _, message := range []string{"abc", "d"} {
				must(keep(s, a).Write([]byte(message)))
			}
			s.note(keep(s, b).Read(make([]byte, 2)))
			s.note(b.Read(make([]byte, 2)))
		}
	},
	"netshim flags a datagram that it has cut": func(s *socketTrial) {
		c := keep(s, must(netshim.ListenPacket("udp", "127.0.0.1:0"))).(*netshim.UDPConn)
		must(c.WriteTo([]byte("abc"), c.LocalAddr()))
		n, _, flags, _, err := c.ReadMsgUDP(make([]byte, 2), nil)
		s.note(n, flags, err)
	},
}

func TestSimulatedSocketsAnswerAsTheKernelDoes(t *testing.T) {
	needPatch(t)
	for name, trial := range socketTrials {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(name, "IPv6") {
				l, err := net.Listen("tcp", "[::1]:0")
				if err != nil {
					t.Skip(err)
				}
				check(l.Close())
			}
			t.Chdir(t.TempDir())
			want := strings.Split(new(socketTrial).run(trial), "\n")
			simulateHere(t, func() {
				got := strings.Split(new(socketTrial).run(trial), "\n")
				equal(t, "notes", len(got), len(want))
				for i := range min(len(got), len(want)) {
					equal(t, fmt.Sprint("note ", i), got[i], want[i])
				}
			})
		})
	}
}

// simulateHere runs a few seeds in this process.
func simulateHere(t *testing.T, body func()) {
	t.Helper()
	needPatch(t)
	for seed := uint64(0); seed < 10 && !t.Failed(); seed++ {
		matches(t, sim.Run(seed, func() error { body(); return nil }), nil)
	}
}

func TestAHostHasTwoInterfaces(t *testing.T) {
	simulate(t, func() {
		on("db", func() {
			equal(t, "interfaces", fmt.Sprint(must(net.Interfaces())),
				"[{1 65536 lo  up|loopback|running} {2 1500 eth0 02:00:0a:00:00:02 up|broadcast|multicast|running}]")
			equal(t, "addresses", fmt.Sprint(must(net.InterfaceAddrs())), "[127.0.0.1/8 10.0.0.2/8 ::1/128]")
			equal(t, "eth0's", fmt.Sprint(must(must(net.InterfaceByName("eth0")).Addrs())), "[10.0.0.2/8]")
			_, err := syscall.NetlinkRIB(syscall.RTM_GETROUTE, syscall.AF_UNSPEC)
			matches(t, err, errors.ErrUnsupported)
		})
	})
}

func TestLoopbackAndTheHostsAddressShareAPort(t *testing.T) {
	simulate(t, func() {
		inner, outer := must(net.ListenPacket("udp", "127.0.0.1:7")), must(net.ListenPacket("udp", "main:7"))
		on("client", func() { must(must(net.Dial("udp", "main:7")).Write([]byte("far"))) })
		must(outer.WriteTo([]byte("near"), inner.LocalAddr()))
		equal(t, "on loopback", must(inner.(net.Conn).Read(make([]byte, 9))), len("near"))
		equal(t, "on eth0", must(outer.(net.Conn).Read(make([]byte, 9))), len("far"))
		_, err := inner.WriteTo([]byte{1}, must(net.ResolveUDPAddr("udp", "client:7")))
		matches(t, err, syscall.EINVAL)
	})
}

func withOption(level, name, value int) func(_, _ string, c syscall.RawConn) error {
	return func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) { check(unix.SetsockoptInt(int(fd), level, name, value)) })
	}
}

func TestListenersThatReuseAPortShareItsClients(t *testing.T) {
	simulate(t, func() {
		config := net.ListenConfig{Control: withOption(unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)}
		listeners := []net.Listener{must(config.Listen(context.Background(), "tcp", ":7")), must((&netshim.ListenConfig{ReusePort: true}).Listen(context.Background(), "tcp", ":7"))}
		for range 4 {
			must(net.Dial("tcp", "main:7"))
		}
		for _, l := range listeners {
			must(l.Accept())
		}
	})
}

func TestAUserTimeoutShortensTheWaitForALostPeer(t *testing.T) {
	for name, c := range map[string]struct {
		data  []byte
		after time.Duration
	}{"with data": {[]byte{1}, 20 * time.Second}, "idle, at the next probe": {nil, 30 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func() {
				db := sim.NewHost("db", func() error { _, err := net.Listen("tcp", ":7"); return err })
				dialer := net.Dialer{Control: withOption(unix.SOL_TCP, unix.TCP_USER_TIMEOUT, 20_000)}
				conn := must(dialer.Dial("tcp", "db:7"))
				sim.Isolate(db)
				start := time.Now()
				must(conn.Write(c.data))
				_, err := conn.Read(make([]byte, 1))
				matches(t, err, syscall.ETIMEDOUT)
				equal(t, "the wait", time.Since(start).Round(time.Second), c.after)
			})
		})
	}
}

func TestASocketsBuffersCountWhereTheLinkSetsNone(t *testing.T) {
	simulate(t, func() {
		accepted := func() int {
			near, far := connected(t)
			check(errors.Join(near.(*net.TCPConn).SetWriteBuffer(5000), far.(*net.TCPConn).SetReadBuffer(4000)))
			check(near.SetDeadline(time.Now().Add(time.Second)))
			n, _ := near.Write(make([]byte, 1<<20))
			return n
		}
		equal(t, "by the sockets", accepted(), 9000)
		sim.SetLink(sim.CurrentHost(), sim.CurrentHost(), sim.Link{Buffer: 100})
		equal(t, "by the link", accepted(), 100)
	})
}

func TestPassingDescriptorsIsRefusedByName(t *testing.T) {
	needPatch(t)
	report := sim.Search(func() error {
		pair := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))
		err := unix.Sendmsg(pair[0], []byte{1}, unix.UnixRights(pair[1]), nil, 0)
		matches(t, err, errors.ErrUnsupported)
		return err
	}, sim.WithSeeds(1))
	contains(t, fmt.Sprint(report), "sendmsg with SCM_RIGHTS is not available")
}

func TestASocketsFileOutlivesItsProcess(t *testing.T) {
	for name, listen := range map[string]func(network, address string) (net.Listener, error){"net": net.Listen, "netshim": netshim.Listen} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func() {
				db := sim.NewHost("db", nil)
				onDB := func(fn func() error) error { return db.Spawn(fn).Join() }
				check(onDB(func() error { _, err := listen("unix", "/db.sock"); return err }))
				db.Kill()
				db.Restart()
				check(onDB(func() error {
					_, err := net.Dial("unix", "/db.sock")
					matches(t, err, syscall.ECONNREFUSED)
					_, err = listen("unix", "/db.sock")
					matches(t, err, syscall.EADDRINUSE)
					check(os.Remove("/db.sock"))
					_, err = listen("unix", "/db.sock")
					return err
				}))
				_, err := net.Dial("unix", "/db.sock")
				matches(t, err, syscall.ENOENT)
			})
		})
	}
}
