package portable

import (
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/transport"
)

func (s *socket) SetOption(option transport.Option, value int) error {
	return s.ifOpen(func() error {
		buffered, isConn := s.handle.(interface {
			SetReadBuffer(bytes int) error
			SetWriteBuffer(bytes int) error
		})
		tcp, isTCP := s.handle.(*net.TCPConn)
		switch {
		case isConn && option == transport.ReadBuffer:
			return buffered.SetReadBuffer(value)
		case isConn && option == transport.WriteBuffer:
			return buffered.SetWriteBuffer(value)
		case isTCP:
			return s.setTCPOption(tcp, option, value)
		default:
			return unsupported("such option")
		}
	})
}

func (s *socket) setTCPOption(tcp *net.TCPConn, option transport.Option, value int) error {
	// A config always turns probes on or off. Netshim says which just before it sets an interval or a count.
	probes := net.KeepAliveConfig{Enable: s.keepAlive, Idle: -1, Interval: -1, Count: -1} // -1 changes nothing
	switch option {
	case transport.NoDelay:
		return tcp.SetNoDelay(value != 0)
	case transport.Linger:
		s.abortive = value == 0
		s.linger = time.Duration(value) * time.Second
		s.slowClose = s.slowClose || value > 0
		return tcp.SetLinger(value)
	case transport.KeepAlive:
		s.keepAlive = value != 0
		return tcp.SetKeepAlive(s.keepAlive)
	case transport.KeepAliveIdle:
		return tcp.SetKeepAlivePeriod(time.Duration(value) * time.Second)
	case transport.KeepAliveInterval:
		probes.Interval = time.Duration(value) * time.Second
	default:
		probes.Count = value
	}
	return tcp.SetKeepAliveConfig(probes)
}
