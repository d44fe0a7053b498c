package transport

// A Protocol is one of package net's network names.
type Protocol uint8

// The protocols. The zero value is none of them.
const (
	TCP Protocol = iota + 1
	TCP4
	TCP6
	UDP
	UDP4
	UDP6
	Unix
	UnixGram
	UnixPacket
)

var protocolNames = [...]string{
	TCP: "tcp", TCP4: "tcp4", TCP6: "tcp6",
	UDP: "udp", UDP4: "udp4", UDP6: "udp6",
	Unix: "unix", UnixGram: "unixgram", UnixPacket: "unixpacket",
}

// ParseProtocol returns the protocol that package net calls name.
func ParseProtocol(name string) (Protocol, bool) {
	for p := TCP; p <= UnixPacket; p++ {
		if protocolNames[p] == name {
			return p, true
		}
	}
	return 0, false
}

func (p Protocol) String() string { return protocolNames[p] }

// IsTCP reports whether p is TCP over either IP version.
func (p Protocol) IsTCP() bool { return TCP <= p && p <= TCP6 }

// IsUDP reports whether p is UDP over either IP version.
func (p Protocol) IsUDP() bool { return UDP <= p && p <= UDP6 }

// IsUnix reports whether p's addresses are paths.
func (p Protocol) IsUnix() bool { return Unix <= p && p <= UnixPacket }

// IsDatagram reports whether p has no connections to accept and no end of stream.
func (p Protocol) IsDatagram() bool { return p.IsUDP() || p == UnixGram }

// OnlyIPv4 reports whether p rules IPv6 out.
func (p Protocol) OnlyIPv4() bool { return p == TCP4 || p == UDP4 }

// OnlyIPv6 reports whether p rules IPv4 out.
func (p Protocol) OnlyIPv6() bool { return p == TCP6 || p == UDP6 }
