//go:build linux && (amd64 || arm64)

package kernel

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/network"
)

// controlMessage is what travels beside the data of a sendmsg or recvmsg.
type controlMessage struct {
	optionName
	data []byte
}

func parseControl(raw []byte) (messages []controlMessage, err error) {
	for len(raw) >= unix.SizeofCmsghdr {
		header, data, rest, err := unix.ParseOneSocketControlMessage(raw)
		if err != nil {
			return nil, unix.EINVAL
		}
		messages = append(messages, controlMessage{optionName{int(header.Level), int(header.Type)}, data})
		raw = rest
	}
	return messages, nil
}

// putControl stores as much of messages as m has room for.
func putControl(m *unix.Msghdr, messages []controlMessage) {
	room := buffer(m.Control, m.Controllen)
	m.Controllen = 0
	for _, message := range messages {
		size := unix.CmsgLen(len(message.data))
		if size > len(room) {
			m.Flags |= unix.MSG_CTRUNC
			size = len(room)
		}
		if size < unix.SizeofCmsghdr {
			return
		}
		binary.NativeEndian.PutUint64(room, uint64(size))
		copy(room[8:], formatInts(message.level, message.name))
		copy(room[unix.SizeofCmsghdr:size], message.data)
		used := min(unix.CmsgSpace(len(message.data)), len(room))
		m.Controllen += uint64(used)
		room = room[used:]
	}
}

// checkSocketControl refuses the messages that are for the socket itself, and not for a protocol.
func (s *socket) checkSocketControl(messages []controlMessage) error {
	for _, m := range messages {
		switch {
		case m.level != unix.SOL_SOCKET:
		case m.name == unix.SCM_RIGHTS:
			return refuseWith("SCM_RIGHTS")
		case m.name == unix.SCM_CREDENTIALS:
			return refuseWith("SCM_CREDENTIALS")
		default:
			return m.refuse()
		}
	}
	return nil
}

func (m controlMessage) refuse() error {
	return refuseWith("a control message of level %d and type %d", m.level, m.name)
}

// sending is a datagram that is about to be sent.
type sending struct {
	network.Datagram
	segmentSize int // unless zero, it goes as datagrams of this size
}

// completeHeader fills in d from s's options, and then from messages. As
// on Linux, those of the IP version that d does not use are passed over.
func (s *socket) completeHeader(d *sending, messages []controlMessage) error {
	to := d.To
	if !to.IP.IsValid() {
		to, _ = s.peer()
	}
	level := unix.SOL_IP
	d.TOS = uint8(s.option(unix.SOL_IP, unix.IP_TOS))
	d.TTL = uint8(s.option(unix.SOL_IP, unix.IP_TTL))
	if to.IP.Is6() {
		level = unix.SOL_IPV6
		d.TOS = uint8(s.option(unix.SOL_IPV6, unix.IPV6_TCLASS))
		d.TTL = uint8(s.option(unix.SOL_IPV6, unix.IPV6_UNICAST_HOPS))
	}
	d.segmentSize = s.option(unix.SOL_UDP, unix.UDP_SEGMENT)
	for _, m := range messages {
		forEitherVersion := m.optionName == optionName{unix.SOL_IPV6, unix.IPV6_PKTINFO} && s.family == unix.AF_INET6
		if m.level == level || m.level == unix.SOL_UDP || forEitherVersion {
			if err := d.apply(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *sending) apply(m controlMessage) error {
	switch m.optionName {
	case optionName{unix.SOL_IP, unix.IP_TOS}, optionName{unix.SOL_IPV6, unix.IPV6_TCLASS}:
		return m.parseByte(&d.TOS)
	case optionName{unix.SOL_IP, unix.IP_TTL}, optionName{unix.SOL_IPV6, unix.IPV6_HOPLIMIT}:
		return m.parseByte(&d.TTL)
	case optionName{unix.SOL_IP, unix.IP_PKTINFO}:
		if len(m.data) != unix.SizeofInet4Pktinfo {
			return unix.EINVAL
		}
		d.From.IP = netip.AddrFrom4([4]byte(m.data[4:]))
	case optionName{unix.SOL_IPV6, unix.IPV6_PKTINFO}:
		if len(m.data) < unix.SizeofInet6Pktinfo {
			return unix.EINVAL
		}
		d.From.IP = netip.AddrFrom16([16]byte(m.data)).Unmap()
	case optionName{unix.SOL_UDP, unix.UDP_SEGMENT}:
		if len(m.data) != 2 {
			return unix.EINVAL
		}
		d.segmentSize = int(binary.NativeEndian.Uint16(m.data))
	default:
		return m.refuse()
	}
	return nil
}

// parseByte sets a field of the header. Under IPv6, -1 leaves it as it is.
func (m controlMessage) parseByte(field *uint8) error {
	value, ok := parseInt(m.data, m.optionName == optionName{unix.SOL_IP, unix.IP_TOS})
	switch {
	case value == -1 && m.level == unix.SOL_IPV6:
	case !ok || value < 0 || value > math.MaxUint8:
		return unix.EINVAL
	default:
		*field = uint8(value)
	}
	return nil
}

// describeHeader returns the messages about d that s has asked for, in Linux's order.
func (s *socket) describeHeader(d network.Datagram) (messages []controlMessage) {
	add := func(level, option, name int, data ...[]byte) {
		if s.option(level, option) != 0 {
			messages = append(messages, controlMessage{optionName{level, name}, slices.Concat(data...)})
		}
	}
	index := formatInts(ethernetIndex)
	if d.To.IP.IsLoopback() {
		index = formatInts(loopbackIndex)
	}
	to := d.To.IP.As16()
	add(unix.SOL_IPV6, unix.IPV6_RECVPKTINFO, unix.IPV6_PKTINFO, to[:], index)
	if d.To.IP.Is6() {
		add(unix.SOL_IPV6, unix.IPV6_RECVHOPLIMIT, unix.IPV6_HOPLIMIT, formatInts(int(d.TTL)))
		add(unix.SOL_IPV6, unix.IPV6_RECVTCLASS, unix.IPV6_TCLASS, formatInts(int(d.TOS)))
		return messages
	}
	add(unix.SOL_IP, unix.IP_PKTINFO, unix.IP_PKTINFO, index, to[12:], to[12:])
	add(unix.SOL_IP, unix.IP_RECVTTL, unix.IP_TTL, formatInts(int(d.TTL)))
	add(unix.SOL_IP, unix.IP_RECVTOS, unix.IP_TOS, []byte{d.TOS})
	return messages
}
