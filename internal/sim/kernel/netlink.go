//go:build linux && (amd64 || arm64)

package kernel

import (
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/ring"
)

// The interfaces that every host has.
const (
	loopbackIndex = 1
	ethernetIndex = 2
)

// netlinkPort is the address of every netlinkSocket. They never meet, so they can share one.
const netlinkPort = 2

// netlinkSocket lists a host's interfaces and their addresses. Those never change, so it has no news for a group.
type netlinkSocket struct {
	endpoint
	interfaces []networkInterface
	answers    ring.Queue[[]byte]
}

type networkInterface struct {
	index, mtu          int
	name                string
	kind                uint16
	flags               uint32
	hardware, broadcast [6]byte
	scope               uint8
	addresses           []netip.Prefix
}

func interfacesOf(host netip.Addr) []networkInterface {
	const up = unix.IFF_UP | unix.IFF_RUNNING | unix.IFF_LOWER_UP
	ip := host.As4()
	return []networkInterface{{
		index: loopbackIndex, name: "lo", mtu: 65536, kind: unix.ARPHRD_LOOPBACK, flags: up | unix.IFF_LOOPBACK,
		scope:     unix.RT_SCOPE_HOST,
		addresses: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8"), netip.MustParsePrefix("::1/128")},
	}, {
		index: ethernetIndex, name: "eth0", mtu: 1500, kind: unix.ARPHRD_ETHER, flags: up | unix.IFF_BROADCAST | unix.IFF_MULTICAST,
		hardware:  [6]byte{2, 0, ip[0], ip[1], ip[2], ip[3]}, // 2 marks an address that no maker has given out
		broadcast: [6]byte{255, 255, 255, 255, 255, 255},
		addresses: []netip.Prefix{netip.PrefixFrom(host, 8)},
	}}
}

func (k *Kernel) netlinkSocket(flags int) int64 {
	s := &netlinkSocket{interfaces: interfacesOf(k.world.CurrentHost().Addr)}
	return k.addEndpoint(&s.endpoint, s, unix.O_RDWR|flags&socketFlags)
}

func (s *netlinkSocket) reportEvents() { s.report(s.answers.Len() > 0, true) }
func (s *netlinkSocket) release()      { s.reportEvents() }
func (*netlinkSocket) isStream() bool  { return false }

func (s *netlinkSocket) call(c call) (int64, error) {
	switch c.trap {
	case unix.SYS_BIND:
		return 0, nil
	case unix.SYS_GETSOCKNAME:
		c.returnAddress(netlinkAddress(netlinkPort))
		return 0, nil
	case unix.SYS_GETSOCKOPT, unix.SYS_SETSOCKOPT:
		return 0, unix.ENOPROTOOPT
	}
	return transfer{s, &s.endpoint}.call(c)
}

func netlinkAddress(port uint32) []byte {
	return bytesOf(&unix.RawSockaddrNetlink{Family: unix.AF_NETLINK, Pid: port})
}

func (s *netlinkSocket) receive(_, flags int) (incoming, error) {
	switch {
	case s.closed():
		return incoming{}, unix.EBADF
	case s.answers.Len() == 0:
		return incoming{}, unix.EAGAIN
	}
	in := incoming{data: *s.answers.At(0), from: netlinkAddress(0)}
	if flags&unix.MSG_PEEK == 0 {
		s.answers.Pop()
	}
	return in, nil
}

func (s *netlinkSocket) send(m outgoing) (int, error) {
	if len(m.data) < unix.SizeofNlMsghdr+unix.SizeofRtGenmsg {
		return 0, unix.EINVAL
	}
	var request unix.NlMsghdr
	copy(bytesOf(&request), m.data)
	family := m.data[unix.SizeofNlMsghdr]
	var answer []byte
	add := func(kind uint16, body []byte) {
		size := uint32(unix.SizeofNlMsghdr + len(body))
		header := unix.NlMsghdr{Len: size, Type: kind, Flags: unix.NLM_F_MULTI, Seq: request.Seq, Pid: netlinkPort}
		answer = slices.Concat(answer, bytesOf(&header), body)
	}
	switch isDump := request.Flags&unix.NLM_F_DUMP == unix.NLM_F_DUMP; {
	case isDump && request.Type == unix.RTM_GETLINK:
		for _, i := range s.interfaces {
			add(unix.RTM_NEWLINK, i.describe())
		}
	case isDump && request.Type == unix.RTM_GETADDR:
		for _, description := range s.describeAddresses(family) {
			add(unix.RTM_NEWADDR, description)
		}
	default:
		return 0, refuseWith("a netlink request of type %d and flags %#x", request.Type, request.Flags)
	}
	add(unix.NLMSG_DONE, formatInts(0))
	s.answers.Push(answer)
	s.reportEvents()
	return len(m.data), nil
}

func (i networkInterface) describe() []byte {
	return slices.Concat(
		bytesOf(&unix.IfInfomsg{Type: i.kind, Index: int32(i.index), Flags: i.flags}),
		attribute(unix.IFLA_IFNAME, []byte(i.name+"\x00")),
		attribute(unix.IFLA_MTU, formatInts(i.mtu)),
		attribute(unix.IFLA_ADDRESS, i.hardware[:]),
		attribute(unix.IFLA_BROADCAST, i.broadcast[:]),
	)
}

// describeAddresses lists the addresses of one family, or for AF_UNSPEC those of IPv4 and then of IPv6.
func (s *netlinkSocket) describeAddresses(family uint8) (descriptions [][]byte) {
	if family == unix.AF_UNSPEC {
		return append(s.describeAddresses(unix.AF_INET), s.describeAddresses(unix.AF_INET6)...)
	}
	for _, i := range s.interfaces {
		for _, address := range i.addresses {
			if familyOf(address.Addr()) == family {
				descriptions = append(descriptions, i.describeAddress(address))
			}
		}
	}
	return descriptions
}

func familyOf(ip netip.Addr) uint8 {
	if ip.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func (i networkInterface) describeAddress(address netip.Prefix) []byte {
	ip := address.Addr()
	header := unix.IfAddrmsg{Family: familyOf(ip), Prefixlen: uint8(address.Bits()), Flags: unix.IFA_F_PERMANENT, Scope: i.scope, Index: uint32(i.index)}
	description := slices.Concat(bytesOf(&header), attribute(unix.IFA_ADDRESS, ip.AsSlice()))
	if ip.Is6() {
		return description
	}
	return slices.Concat(description, attribute(unix.IFA_LOCAL, ip.AsSlice()), attribute(unix.IFA_LABEL, []byte(i.name+"\x00")))
}

func attribute(kind uint16, data []byte) []byte {
	header := unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(data)), Type: kind}
	padding := make([]byte, -len(data)&(unix.RTA_ALIGNTO-1))
	return slices.Concat(bytesOf(&header), data, padding)
}

// bytesOf returns the memory of a C struct that has no padding.
func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
