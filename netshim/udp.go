package netshim

import (
	"net"
	"net/netip"
	"syscall"

	"github.com/greenhub/greenhub/internal/transport"
)

// A UDPConn is a UDP socket, connected if it was dialled. Each of its receiving methods takes one
// datagram, drops what does not fit, and ends early as Read does; each sending method sends one
// datagram or nothing, and ends early as Write does.
type UDPConn struct {
	conn
	packet transport.Packet
}

// DialUDP is [Dial] with typed addresses. If local is nil the system chooses.
func DialUDP(network string, local, remote *net.UDPAddr) (*UDPConn, error) {
	return dialAs[*UDPConn](network, transport.Protocol.IsUDP, local, remote)
}

// ListenUDP is [ListenPacket] with a typed address. Nil means every address and any free port.
func ListenUDP(network string, local *net.UDPAddr) (*UDPConn, error) {
	return listenAs[*UDPConn](ListenPacket, network, transport.Protocol.IsUDP, local)
}

func newUDPConn(packet transport.Packet, protocol transport.Protocol) *UDPConn {
	return &UDPConn{conn{packet, protocol}, packet}
}

// ReadFrom receives a datagram and says who sent it, as a [*net.UDPAddr].
func (c *UDPConn) ReadFrom(p []byte) (int, net.Addr, error) {
	n, from, err := c.ReadFromUDP(p)
	return n, plainAddr(from), err
}

// ReadFromUDP is ReadFrom with the concrete address.
func (c *UDPConn) ReadFromUDP(p []byte) (int, *net.UDPAddr, error) {
	n, from, err := c.ReadFromUDPAddrPort(p)
	return n, udpAddr(from), err
}

// ReadFromUDPAddrPort is ReadFrom with the address as a value; on Linux it does not allocate. A
// dual-stack socket reports an IPv4 sender in its IPv6-mapped form.
func (c *UDPConn) ReadFromUDPAddrPort(p []byte) (int, netip.AddrPort, error) {
	n, from, err := c.datagrams().ReadFrom(p)
	return n, from.AddrPort(), c.opError("read", err)
}

// ReadMsgUDP is ReadFromUDP that also receives control data into oob, and the message's flags.
func (c *UDPConn) ReadMsgUDP(p, oob []byte) (n, oobn, flags int, from *net.UDPAddr, err error) {
	n, oobn, flags, sender, err := c.ReadMsgUDPAddrPort(p, oob)
	return n, oobn, flags, udpAddr(sender), err
}

// ReadMsgUDPAddrPort is ReadMsgUDP with the address as a value.
func (c *UDPConn) ReadMsgUDPAddrPort(p, oob []byte) (n, oobn, flags int, from netip.AddrPort, err error) {
	m, err := c.datagrams().ReadMessage(p, oob)
	return m.N, m.ControlN, m.Flags, m.From.AddrPort(), c.opError("read", err)
}

// WriteTo sends a datagram to a [*net.UDPAddr]. On a connected socket it fails with
// [net.ErrWriteToConnected].
func (c *UDPConn) WriteTo(p []byte, to net.Addr) (int, error) {
	addr, ok := to.(*net.UDPAddr)
	if !ok {
		return 0, c.sendError(to, syscall.EINVAL)
	}
	return c.WriteToUDP(p, addr)
}

// WriteToUDP is WriteTo with the concrete address.
func (c *UDPConn) WriteToUDP(p []byte, to *net.UDPAddr) (int, error) {
	addr, err := fromUDPAddr(to)
	if err != nil {
		return 0, c.sendError(to, err)
	}
	n, err := c.writeTo(p, addr, to != nil)
	return n, c.sendError(to, err)
}

// WriteToUDPAddrPort is WriteTo with the address as a value; on Linux it does not allocate.
func (c *UDPConn) WriteToUDPAddrPort(p []byte, to netip.AddrPort) (int, error) {
	n, err := c.writeTo(p, transport.Addr{IP: to.Addr(), Port: to.Port()}, to.IsValid())
	if err != nil {
		return n, c.sendError(udpAddr(to), err)
	}
	return n, nil
}

func (c *UDPConn) writeTo(p []byte, to transport.Addr, given bool) (int, error) {
	if c.RemoteAddr() != nil {
		return 0, net.ErrWriteToConnected
	}
	if !given {
		return 0, errMissingAddress
	}
	return c.datagrams().WriteTo(p, to)
}

// WriteMsgUDP sends a datagram with the control data in oob. The address must be nil if the socket
// is connected, and only then.
func (c *UDPConn) WriteMsgUDP(p, oob []byte, to *net.UDPAddr) (n, oobn int, err error) {
	addr, err := fromUDPAddr(to)
	if err == nil {
		n, oobn, err = c.writeMessage(p, oob, addr, to != nil)
	}
	return n, oobn, c.sendError(to, err)
}

// WriteMsgUDPAddrPort is WriteMsgUDP with the address as a value, zero in place of nil.
func (c *UDPConn) WriteMsgUDPAddrPort(p, oob []byte, to netip.AddrPort) (n, oobn int, err error) {
	n, oobn, err = c.writeMessage(p, oob, transport.Addr{IP: to.Addr(), Port: to.Port()}, to.IsValid())
	if err != nil {
		return n, oobn, c.sendError(udpAddr(to), err)
	}
	return n, oobn, nil
}

func (c *UDPConn) writeMessage(p, oob []byte, to transport.Addr, given bool) (n, oobn int, err error) {
	if err := c.checkDestination(given); err != nil {
		return 0, 0, err
	}
	if !given {
		return c.datagrams().WriteMessage(p, oob, nil)
	}
	return c.datagrams().WriteMessage(p, oob, &to)
}

func udpAddr(addr netip.AddrPort) *net.UDPAddr {
	if !addr.IsValid() {
		return nil
	}
	return net.UDPAddrFromAddrPort(addr)
}

func fromUDPAddr(addr *net.UDPAddr) (transport.Addr, error) {
	if addr == nil {
		return transport.Addr{}, nil
	}
	return transport.IPAddr(addr.IP, addr.Port, addr.Zone)
}

func (c *UDPConn) datagrams() transport.Packet {
	c.opened()
	return c.packet
}
