package portable

import (
	"bytes"
	"io"
	"math"
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

const (
	messageRoom = 64 << 10 // more than UDP can carry; a larger Unix message gets a buffer of its own
	maxControl  = 1 << 10
)

// A packet is a socket that keeps the boundaries of messages. Only UDP carries control data: a
// descriptor in a message that was fetched but never read would leak.
type packet struct {
	sender
	protocol  transport.Protocol
	receiving offhub.Call[message]
	buf       []byte // the memory of each message
}

type message struct {
	data, control []byte
	flags         int
	from          transport.Addr
}

func newPacket(conn net.Conn, protocol transport.Protocol) *packet {
	p := &packet{protocol: protocol}
	p.init(conn)
	p.keepsBoundaries = true
	p.fetcher = &p.receiving
	p.receiving.Init(&p.mu, p.receiveEnded)
	return p
}

// receive waits for a message. It runs off the hub.
func (p *packet) receive() (message, error) {
	control := p.buf[:maxControl]
	data := p.buf[maxControl:]
	if udp, ok := p.conn.(*net.UDPConn); ok {
		return receiveUDP(udp, data, control)
	}
	m, err := receiveUnix(p.conn.(*net.UnixConn), data)
	empty := err == nil && len(m.data) == 0
	if empty && !p.protocol.IsDatagram() {
		return m, io.EOF
	}
	return m, err
}

func receiveUDP(conn *net.UDPConn, data, control []byte) (message, error) {
	n, controlN, flags, from, err := conn.ReadMsgUDP(data, control)
	m := message{data: data[:max(n, 0)], control: control[:max(controlN, 0)], flags: flags}
	if err == nil {
		m.from = transport.Addr{IP: from.AddrPort().Addr(), Port: from.AddrPort().Port()}
	}
	return m, err
}

func receiveUnix(conn *net.UnixConn, data []byte) (message, error) {
	data, err := roomForNext(conn, data)
	if err != nil {
		return message{}, err
	}
	n, from, err := conn.ReadFromUnix(data)
	m := message{data: data[:max(n, 0)]}
	if from != nil {
		m.from.Path = from.Name
	}
	return m, err
}

// receiveEnded runs under the lock after each fetch.
func (p *packet) receiveEnded() {
	p.fetchEnded()
	if gaveUp(p.receiving.Peek().Err) {
		p.receiving.Take()
	}
}

// readable fetches a message, unless there is one already.
func (p *packet) readable() bool {
	if p.receiving.Ready() {
		return true
	}
	if p.buf == nil {
		p.buf = make([]byte, maxControl+messageRoom)
	}
	p.prepareFetch()
	p.receiving.Start(p.receive)
	return false
}

func (p *packet) WaitReadable() error {
	return p.awaitInput("wait until readable", p.readable)
}

func (p *packet) ReadMessage(data, control []byte) (got transport.Message, err error) {
	interrupted := p.awaitInput("read", func() bool {
		if !p.readable() {
			return false
		}
		var m message
		m, err = p.receiving.Take().Get()
		p.gates[transport.Read].Consumed(len(m.data))
		got = transport.Message{N: copy(data, m.data), Flags: m.flags, From: m.from}
		if got.N < len(m.data) {
			got.Flags |= dataTruncated
		}
		if len(m.control) <= len(control) {
			got.ControlN = copy(control, m.control)
		} else {
			got.Flags |= controlTruncated
		}
		return true
	})
	if interrupted != nil {
		return got, interrupted
	}
	return got, bare(err)
}

func (p *packet) ReadFrom(data []byte) (int, transport.Addr, error) {
	m, err := p.ReadMessage(data, nil)
	return m.N, m.From, err
}

func (p *packet) Read(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, p.readNothing()
	}
	n, _, err := p.ReadFrom(data)
	return n, err
}

func (p *packet) sendWhole(data []byte, write func([]byte) (int, error)) (int, error) {
	return p.send(data, math.MaxInt, write, nil)
}

func (p *packet) Write(data []byte) (int, error) { return p.sendWhole(data, p.conn.Write) }

func (p *packet) WriteTo(data []byte, to transport.Addr) (int, error) {
	return p.sendWhole(data, func(data []byte) (int, error) {
		return p.conn.(net.PacketConn).WriteTo(data, to.Net(p.protocol))
	})
}

func (p *packet) WriteMessage(data, control []byte, to *transport.Addr) (n, controlN int, err error) {
	udp, isUDP := p.conn.(*net.UDPConn)
	switch {
	case len(control) == 0 && to == nil:
		n, err = p.Write(data)
	case len(control) == 0:
		n, err = p.WriteTo(data, *to)
	case !isUDP:
		err = unsupported("control data on Unix sockets")
	default:
		control = bytes.Clone(control) // the write may outlive this call
		var target *net.UDPAddr
		if to != nil {
			target = net.UDPAddrFromAddrPort(to.AddrPort())
		}
		n, err = p.sendWhole(data, func(data []byte) (int, error) {
			n, _, err := udp.WriteMsgUDP(data, control, target)
			return n, err
		})
	}
	if err != nil {
		return 0, 0, err
	}
	return n, len(control), nil
}

func (p *packet) Shutdown(dir transport.Direction) error {
	halves, ok := p.conn.(halfCloser)
	switch {
	case !ok:
		return unsupported("half close for UDP")
	case dir == transport.Read:
		return p.ifOpen(halves.CloseRead)
	default:
		return p.ifOpen(func() error {
			if p.latest.unreported { // any other message has a caller to tell
				return p.closeWrite(halves)
			}
			return halves.CloseWrite()
		})
	}
}

func (*packet) WaitHangup() error { return unsupported("wait for a hang-up between messages") }

// Close gives a message that a callback sent a moment to leave. Any other has a caller to tell.
func (p *packet) Close() error {
	return p.shut(func() bool {
		postpone := p.sending() && p.latest.unreported
		if postpone {
			_ = p.conn.SetWriteDeadline(time.Now().Add(time.Second))
			p.after = append(p.after, p.closeInBackground)
		}
		return postpone
	})
}
