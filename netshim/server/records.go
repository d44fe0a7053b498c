package server

import (
	"net"

	"github.com/greenhub/greenhub/internal/sched/wait"
)

// A TLS record's header is its type and version, and then the length of its payload.
const (
	recordLengthOffset = 3
	recordHeaderSize   = 5
)

// A records follows the lengths of the TLS records that are read from a connection, since
// crypto/tls does not say when it holds part of one. Only the reader may look at it.
type records struct {
	net.Conn
	heard  bool // The peer has sent something.
	header int  // How many bytes of a record's header have come.
	left   int  // How much of its payload is yet to come. While header is not 0, the length so far.
}

func (r *records) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	r.heard = r.heard || n > 0
	for rest := p[:n]; len(rest) > 0; {
		if r.header == 0 && r.left > 0 {
			skipped := min(r.left, len(rest))
			r.left -= skipped
			rest = rest[skipped:]
			continue
		}
		if r.header >= recordLengthOffset {
			r.left = r.left<<8 | int(rest[0])
		}
		r.header = (r.header + 1) % recordHeaderSize
		rest = rest[1:]
	}
	return n, err
}

func (r *records) partial() bool { return r.header > 0 || r.left > 0 }

// Pacer gives netshim's TLS the pacer of a wrapped connection, which has no socket to ask.
func (r *records) Pacer() *wait.Pacer {
	if paced, ok := r.Conn.(interface{ Pacer() *wait.Pacer }); ok {
		return paced.Pacer()
	}
	return nil
}

// NetConn leads netshim to the socket.
func (r *records) NetConn() net.Conn { return r.Conn }
