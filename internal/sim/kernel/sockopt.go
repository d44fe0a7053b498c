//go:build linux && (amd64 || arm64)

package kernel

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/network"
	"github.com/greenhub/greenhub/internal/transport"
)

type optionName struct{ level, name int }

// optionRule gives the values of an option that is an int.
type optionRule struct {
	initial, least, most int
	isSwitch             bool // any value but zero means 1
	resettable           bool // -1 means the initial value
}

var (
	off      = optionRule{isSwitch: true}
	on       = optionRule{isSwitch: true, initial: 1}
	anyValue = optionRule{least: math.MinInt32, most: math.MaxInt32}
	hopLimit = optionRule{initial: network.DefaultTTL, most: math.MaxUint8, resettable: true}
	pathMTU  = optionRule{initial: unix.IP_PMTUDISC_WANT, most: unix.IP_PMTUDISC_OMIT}
)

// optionRules has Linux's values. An option is here if the network acts on it, or if it is
// a hint that changes nothing on a path with no routers, congestion or multicast. One that
// promises anything else is unknown, as on an old kernel.
var optionRules = map[optionName]optionRule{
	{unix.SOL_SOCKET, unix.SO_REUSEADDR}: off,
	{unix.SOL_SOCKET, unix.SO_REUSEPORT}: off,
	{unix.SOL_SOCKET, unix.SO_KEEPALIVE}: off,
	{unix.SOL_SOCKET, unix.SO_BROADCAST}: off,
	{unix.SOL_SOCKET, unix.SO_DEBUG}:     off,
	{unix.SOL_SOCKET, unix.SO_DONTROUTE}: off,
	{unix.SOL_SOCKET, unix.SO_OOBINLINE}: off,
	{unix.SOL_SOCKET, unix.SO_PRIORITY}:  anyValue,
	{unix.SOL_SOCKET, unix.SO_MARK}:      anyValue,

	{unix.SOL_TCP, unix.TCP_KEEPIDLE}:         {initial: 7200, least: 1, most: math.MaxInt16},
	{unix.SOL_TCP, unix.TCP_KEEPINTVL}:        {initial: 75, least: 1, most: math.MaxInt16},
	{unix.SOL_TCP, unix.TCP_KEEPCNT}:          {initial: 9, least: 1, most: math.MaxInt8},
	{unix.SOL_TCP, unix.TCP_USER_TIMEOUT}:     {most: math.MaxInt32},
	{unix.SOL_TCP, unix.TCP_NODELAY}:          off,
	{unix.SOL_TCP, unix.TCP_CORK}:             off,
	{unix.SOL_TCP, unix.TCP_QUICKACK}:         on,
	{unix.SOL_TCP, unix.TCP_MAXSEG}:           {initial: 536, most: math.MaxInt16},
	{unix.SOL_TCP, unix.TCP_SYNCNT}:           {initial: 6, least: 1, most: math.MaxInt8},
	{unix.SOL_TCP, unix.TCP_DEFER_ACCEPT}:     anyValue,
	{unix.SOL_TCP, unix.TCP_FASTOPEN}:         {most: math.MaxInt32},
	{unix.SOL_TCP, unix.TCP_FASTOPEN_CONNECT}: off,
	{unix.SOL_TCP, unix.TCP_NOTSENT_LOWAT}:    anyValue,
	{unix.SOL_TCP, unix.TCP_WINDOW_CLAMP}:     anyValue,

	{unix.SOL_UDP, unix.UDP_SEGMENT}: {most: math.MaxUint16},

	{unix.SOL_IP, unix.IP_TOS}:                  {most: math.MaxUint8},
	{unix.SOL_IP, unix.IP_TTL}:                  {initial: network.DefaultTTL, least: 1, most: math.MaxUint8, resettable: true},
	{unix.SOL_IP, unix.IP_RECVTOS}:              off,
	{unix.SOL_IP, unix.IP_RECVTTL}:              off,
	{unix.SOL_IP, unix.IP_PKTINFO}:              off,
	{unix.SOL_IP, unix.IP_MTU_DISCOVER}:         pathMTU,
	{unix.SOL_IP, unix.IP_BIND_ADDRESS_NO_PORT}: off,
	{unix.SOL_IP, unix.IP_MULTICAST_TTL}:        {initial: 1, most: math.MaxUint8, resettable: true},
	{unix.SOL_IP, unix.IP_MULTICAST_LOOP}:       on,

	{unix.SOL_IPV6, unix.IPV6_V6ONLY}:         off,
	{unix.SOL_IPV6, unix.IPV6_TCLASS}:         {most: math.MaxUint8, resettable: true},
	{unix.SOL_IPV6, unix.IPV6_UNICAST_HOPS}:   hopLimit,
	{unix.SOL_IPV6, unix.IPV6_RECVTCLASS}:     off,
	{unix.SOL_IPV6, unix.IPV6_RECVHOPLIMIT}:   off,
	{unix.SOL_IPV6, unix.IPV6_RECVPKTINFO}:    off,
	{unix.SOL_IPV6, unix.IPV6_MTU_DISCOVER}:   pathMTU,
	{unix.SOL_IPV6, unix.IPV6_DONTFRAG}:       off,
	{unix.SOL_IPV6, unix.IPV6_MULTICAST_HOPS}: {initial: 1, most: math.MaxUint8, resettable: true},
	{unix.SOL_IPV6, unix.IPV6_MULTICAST_LOOP}: on,
}

// The options that have code of their own.
var (
	linger        = optionName{unix.SOL_SOCKET, unix.SO_LINGER}
	receiveBuffer = optionName{unix.SOL_SOCKET, unix.SO_RCVBUF}
	sendBuffer    = optionName{unix.SOL_SOCKET, unix.SO_SNDBUF}
	userTimeout   = optionName{unix.SOL_TCP, unix.TCP_USER_TIMEOUT}
	onlyIPv6      = optionName{unix.SOL_IPV6, unix.IPV6_V6ONLY}
)

// Linux's sizes of buffers. It keeps twice what a program asks for, and reports that.
const (
	usualBuffer           = 212992 // and the most that may be asked for without force
	tcpReceiveBuffer      = 131072
	tcpSendBuffer         = 16384
	smallestReceiveBuffer = 2304
	smallestSendBuffer    = 4608
)

// networkOptions are the options that the network knows by another name.
var networkOptions = []struct {
	optionName
	option transport.Option
}{
	{linger, transport.Linger},
	{receiveBuffer, transport.ReadBuffer},
	{sendBuffer, transport.WriteBuffer},
	{optionName{unix.SOL_SOCKET, unix.SO_KEEPALIVE}, transport.KeepAlive},
	{optionName{unix.SOL_TCP, unix.TCP_KEEPIDLE}, transport.KeepAliveIdle},
	{optionName{unix.SOL_TCP, unix.TCP_KEEPINTVL}, transport.KeepAliveInterval},
	{optionName{unix.SOL_TCP, unix.TCP_KEEPCNT}, transport.KeepAliveCount},
}

// noteUnknownOption passes on the error of a call about an option.
func (k *Kernel) noteUnknownOption(err error) error {
	if errors.Is(err, unix.ENOPROTOOPT) {
		k.differs("a simulated socket has fewer options than Linux's")
	}
	return err
}

// option returns the value of an option in optionRules.
func (s *socket) option(level, name int) int {
	if value, set := s.options[optionName{level, name}]; set {
		return value
	}
	return optionRules[optionName{level, name}].initial
}

// hasLevel reports whether one of s's protocols has the options of that level.
func (s *socket) hasLevel(level int) bool {
	switch level {
	case unix.SOL_SOCKET:
		return true
	case unix.SOL_IP:
		return s.family != unix.AF_UNIX
	case unix.SOL_IPV6:
		return s.family == unix.AF_INET6
	}
	return level == s.protocolNumber()
}

func (s *socket) setOption(o optionName, raw []byte) error {
	switch {
	case !s.hasLevel(o.level) && s.family == unix.AF_UNIX:
		return unix.EOPNOTSUPP
	case !s.hasLevel(o.level):
		return unix.ENOPROTOOPT
	case o == onlyIPv6 && s.local().Port != 0:
		return unix.EINVAL
	}
	o, value, err := parseOption(o, raw)
	if err != nil {
		return err
	}
	if s.options == nil {
		s.options = map[optionName]int{}
	}
	s.options[o] = value
	s.configureBinding()
	s.applyOption(o, value)
	return nil
}

// parseOption returns the value to keep, and under which name.
func parseOption(o optionName, raw []byte) (optionName, int, error) {
	value, isInt := parseInt(raw, o.level == unix.SOL_IP)
	rule, known := optionRules[o]
	switch {
	case !isInt:
		return o, 0, unix.EINVAL
	case !known && o.level == unix.SOL_SOCKET:
		return parseSocketOption(o, value, raw)
	case !known:
		return o, 0, unix.ENOPROTOOPT
	case rule.isSwitch && value != 0:
		return o, 1, nil
	case rule.resettable && value == -1:
		return o, rule.initial, nil
	case value < rule.least || value > rule.most:
		return o, 0, unix.EINVAL
	}
	return o, value, nil
}

// parseInt reads a C int, or with orByte a single byte where there is less.
func parseInt(raw []byte, orByte bool) (value int, ok bool) {
	switch {
	case len(raw) >= unix.SizeofInt:
		return int(int32(binary.NativeEndian.Uint32(raw))), true
	case len(raw) > 0 && orByte:
		return int(raw[0]), true
	}
	return 0, false
}

// parseSocketOption is parseOption for those that no rule describes. value is the int that raw begins with.
func parseSocketOption(o optionName, value int, raw []byte) (optionName, int, error) {
	const largestBuffer = math.MaxInt32 / 2
	switch o.name {
	case unix.SO_RCVBUF:
		return receiveBuffer, max(2*min(value, usualBuffer), smallestReceiveBuffer), nil
	case unix.SO_RCVBUFFORCE:
		return receiveBuffer, max(2*min(value, largestBuffer), smallestReceiveBuffer), nil
	case unix.SO_SNDBUF:
		return sendBuffer, max(2*min(value, usualBuffer), smallestSendBuffer), nil
	case unix.SO_SNDBUFFORCE:
		return sendBuffer, max(2*min(value, largestBuffer), smallestSendBuffer), nil
	case unix.SO_LINGER:
		seconds, ok := parseInt(raw[unix.SizeofInt:], false)
		if !ok {
			return o, 0, unix.EINVAL
		}
		if value == 0 {
			seconds = -1
		}
		return o, seconds, nil
	}
	return o, 0, unix.ENOPROTOOPT
}

// configureBinding passes on the options that say which addresses s may take.
func (s *socket) configureBinding() {
	b := s.binding
	if b == nil {
		return
	}
	b.ReuseAddress = s.option(unix.SOL_SOCKET, unix.SO_REUSEADDR) != 0
	b.ReusePort = s.option(unix.SOL_SOCKET, unix.SO_REUSEPORT) != 0
	switch {
	case s.options[onlyIPv6] == 0:
		b.Protocol = protocols[[2]int{s.family, s.kind}]
	case s.kind == unix.SOCK_STREAM:
		b.Protocol = transport.TCP6
	default:
		b.Protocol = transport.UDP6
	}
}

// applyOptions passes on what was set before s had an end.
func (s *socket) applyOptions() {
	for _, o := range networkOptions {
		if value, set := s.options[o.optionName]; set {
			s.applyOption(o.optionName, value)
		}
	}
	if value, set := s.options[userTimeout]; set {
		s.applyOption(userTimeout, value)
	}
}

func (s *socket) applyOption(o optionName, value int) {
	if conn, ok := s.end.(network.Connection); ok && o == userTimeout {
		conn.SetUserTimeout(time.Duration(value) * time.Millisecond)
	}
	if o == receiveBuffer || o == sendBuffer {
		value /= 2 // the other half is for Linux's own records
	}
	for _, known := range networkOptions {
		if known.optionName == o && s.end != nil {
			_ = s.end.SetOption(known.option, value) // it fails only once closed
		}
	}
}

// getOption stores at most *size bytes of o's value at to, and sets *size to their number.
func (s *socket) getOption(o optionName, to *byte, size *uint32) error {
	var values []int
	switch _, known := optionRules[o]; {
	case !s.hasLevel(o.level) && s.family != unix.AF_INET6:
		return unix.EOPNOTSUPP
	case !s.hasLevel(o.level):
	case known:
		values = []int{s.option(o.level, o.name)}
	case o.level == unix.SOL_SOCKET:
		values = s.socketOption(o)
	}
	if values == nil {
		return unix.ENOPROTOOPT
	}
	*size = uint32(copy(unsafe.Slice(to, *size), formatInts(values...)))
	return nil
}

func formatInts(values ...int) (raw []byte) {
	for _, value := range values {
		raw = binary.NativeEndian.AppendUint32(raw, uint32(value))
	}
	return raw
}

// socketOption returns the ints of an option that no rule describes, or nil.
func (s *socket) socketOption(o optionName) []int {
	switch o.name {
	case unix.SO_TYPE:
		return []int{s.kind}
	case unix.SO_DOMAIN:
		return []int{s.family}
	case unix.SO_PROTOCOL:
		return []int{s.protocolNumber()}
	case unix.SO_ERROR:
		return []int{int(s.takeError())}
	case unix.SO_RCVBUF:
		return []int{s.bufferSize(o, tcpReceiveBuffer)}
	case unix.SO_SNDBUF:
		return []int{s.bufferSize(o, tcpSendBuffer)}
	case unix.SO_RCVLOWAT, unix.SO_SNDLOWAT:
		return []int{1}
	case unix.SO_PEERCRED:
		if _, connected := s.peer(); connected && s.family == unix.AF_UNIX {
			return []int{ownPID, rootID, rootID} // a host has one process
		}
		return []int{0, -1, -1}
	case unix.SO_ACCEPTCONN:
		if _, listens := s.end.(transport.Listener); listens {
			return []int{1}
		}
		return []int{0}
	case unix.SO_LINGER:
		if seconds, set := s.options[o]; set && seconds >= 0 {
			return []int{1, seconds}
		}
		return []int{0, 0}
	}
	return nil
}

func (s *socket) bufferSize(o optionName, forTCP int) int {
	switch size, set := s.options[o]; {
	case set:
		return size
	case s.protocolNumber() == unix.IPPROTO_TCP:
		return forTCP
	}
	return usualBuffer
}

func (s *socket) takeError() unix.Errno {
	conduit, ok := s.end.(network.Conduit)
	if !ok {
		return 0
	}
	errno, _ := errors.AsType[unix.Errno](conduit.TakeError())
	return errno
}
