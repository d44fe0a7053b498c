// Package transport is the seam between netshim's types and whatever carries their bytes.
//
// Above the seam, netshim parses addresses, chooses among them, applies default options and
// shapes errors as package net does. Below it, a [Network] makes sockets and moves data.
//
// Every implementation keeps these rules:
//   - Any method may be called from any greenlet or goroutine, concurrently. A call that must wait
//     parks only its caller.
//   - Errors are bare, never a *net.OpError. In order of precedence they are net.ErrClosed, the
//     caller's cancellation, os.ErrDeadlineExceeded, and an *os.SyscallError naming what failed.
//     What an implementation cannot do fails with errors.ErrUnsupported.
//   - Times are on the caller's clock, which may be virtual.
//   - A socket that becomes unreachable gives back what it holds outside the Go heap.
package transport

import (
	"context"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// A Network resolves names and makes sockets.
type Network interface {
	// LookupHost returns host's addresses, best first. Family is "ip", "ip4" or "ip6".
	LookupHost(ctx context.Context, q Query, family, host string) ([]netip.Addr, error)
	// LookupPort returns the port of a named service.
	LookupPort(ctx context.Context, q Query, protocol Protocol, service string) (int, error)

	// Dial connects to e.Remote. It gives up with ctx.Err() when ctx ends and with
	// os.ErrDeadlineExceeded at a non-zero deadline; neither affects the result afterwards.
	// For a datagram protocol the result is a [Packet].
	Dial(ctx context.Context, e Endpoint, deadline time.Time) (Stream, error)
	// Listen accepts connections at e.Local.
	Listen(e Endpoint) (Listener, error)
	// ListenPacket binds an unconnected datagram socket to e.Local.
	ListenPacket(e Endpoint) (Packet, error)
}

// A Machine is a real Network, which can also take over sockets made elsewhere. Each source is an
// *os.File or a socket of package net, and stays open.
type Machine interface {
	Network
	AdoptListener(source syscall.Conn) (Listener, Protocol, error)
	// AdoptConn returns a [Packet] for a datagram protocol.
	AdoptConn(source syscall.Conn) (Stream, Protocol, error)
}

// A Pairer is a Network that can also make two nameless Unix sockets connected to each other.
type Pairer interface {
	Pair(protocol Protocol) (a, b Stream, err error)
}

// A Query says how to look a name up.
type Query struct {
	Resolver *net.Resolver // nil for the default
	Deadline time.Time     // zero for none
}

// An Endpoint describes a socket to be made.
type Endpoint struct {
	Protocol      Protocol
	Local, Remote Addr
	ReusePort     bool
	// Control, if set, runs on the caller before the socket is bound or connected.
	Control func(network, address string, c syscall.RawConn) error
}

// A Socket is what connections and listeners have in common.
type Socket interface {
	// LocalAddr answers even after Close.
	LocalAddr() net.Addr
	// SetDeadline reaches calls that are already waiting. The zero time clears it.
	SetDeadline(dir Direction, t time.Time) error
	SetOption(option Option, value int) error
	// Raw gives access to the descriptor, if there is one.
	Raw() (syscall.RawConn, error)
	// File returns a duplicate of the descriptor, if there is one.
	File(name string) (*os.File, error)
	// Close wakes the calls that are waiting. A second Close fails with net.ErrClosed.
	Close() error
}

// A Stream exchanges data with one peer.
type Stream interface {
	Socket
	// RemoteAddr is nil if the socket is not connected. It answers even after Close.
	RemoteAddr() net.Addr
	// Read returns io.EOF once the peer has finished, and never for an empty datagram.
	Read(p []byte) (int, error)
	// Write sends all of p or says how much it sent and why not more. Writes do not interleave.
	Write(p []byte) (int, error)
	Shutdown(dir Direction) error
	// WaitReadable returns once Read would not wait. It consumes nothing.
	WaitReadable() error
	// WaitHangup returns once the peer has stopped sending for good. It consumes nothing.
	WaitHangup() error
}

// A FileSender is a Stream that can send a file without copying it through the process.
type FileSender interface {
	// SendFile sends up to limit bytes from f's offset, which it advances. It ends early as Write
	// does. If f will not do, it sends nothing and fails with errors.ErrUnsupported.
	SendFile(f File, limit int64) (int64, error)
}

// A File is an *os.File, or the wrapper that io.Copy makes of one.
type File interface {
	syscall.Conn
	Stat() (os.FileInfo, error)
}

// A Packet also exchanges messages that carry an address or control data. Every datagram socket is
// one; a Unix stream is one if it can pass control data.
type Packet interface {
	Stream
	// ReadFrom consumes one message, cutting it to fit p. The zero Addr is an unnamed sender.
	ReadFrom(p []byte) (n int, from Addr, err error)
	// Pending reports whether a message waits to be read.
	Pending() bool
	WriteTo(p []byte, to Addr) (int, error)
	ReadMessage(p, control []byte) (Message, error)
	// WriteMessage sends to the connected peer if to is nil.
	WriteMessage(p, control []byte, to *Addr) (n, controlN int, err error)
}

// A Message describes what [Packet.ReadMessage] received.
type Message struct {
	N, ControlN int
	Flags       int
	From        Addr
}

// A Listener accepts connections. Its Read deadline governs Accept.
type Listener interface {
	Socket
	Accept() (Stream, error)
	// Pending reports whether a client waits to be accepted.
	Pending() bool
	// SetUnlinkOnClose says whether Close removes a Unix listener's path.
	SetUnlinkOnClose(unlink bool)
}

// A Direction is one half of a socket.
type Direction uint8

// The two directions.
const (
	Read Direction = iota
	Write
)

// An Option is a socket setting with an integer value.
type Option uint8

// The options, each with the meaning of its value.
const (
	ReadBuffer        Option = iota // bytes
	WriteBuffer                     // bytes
	NoDelay                         // 0 or 1
	KeepAlive                       // 0 or 1
	KeepAliveIdle                   // seconds
	KeepAliveInterval               // seconds
	KeepAliveCount                  // probes
	Linger                          // seconds; negative turns it off
)
