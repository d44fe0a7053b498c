package netshim

import (
	"context"
	"net"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// Dial connects to address, as [net.Dial] does, and returns a [*TCPConn], [*UDPConn] or
// [*UnixConn]. A kill or timeout of the caller ends it, leaving nothing open.
func Dial(network, address string) (net.Conn, error) {
	return DialContext(context.Background(), network, address)
}

// DialTimeout is [Dial] with a time limit, which includes looking the name up.
func DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	d := Dialer{Timeout: timeout}
	return d.Dial(network, address)
}

// DialContext is [Dial] that also gives up when ctx ends, with an error that matches ctx's.
// Once the connection is made, ctx no longer affects it.
func DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	var d Dialer
	return d.DialContext(ctx, network, address)
}

// A Dialer holds options for connecting. The zero value is ready, and may be used concurrently.
type Dialer struct {
	// Timeout and Deadline bound the whole dial, by the hub's clock; the earlier one counts and
	// zero means none. The error matches both [context.DeadlineExceeded] and
	// [os.ErrDeadlineExceeded]. The addresses of one IP version share the time that is left, but
	// each gets at least two seconds of it.
	Timeout  time.Duration
	Deadline time.Time

	// LocalAddr, if set, is the address to dial from. Its type must suit the network.
	LocalAddr net.Addr

	// FallbackDelay is the head start that a name's preferred IP version gets on network "tcp"
	// before the other is tried alongside it (Happy Eyeballs). Zero means 300 ms; if it is
	// negative, addresses are tried strictly in turn.
	FallbackDelay time.Duration

	// KeepAlive is how long a TCP connection idles before it is probed. Zero means 15 s, and a
	// negative value turns probes off. It is ignored if KeepAliveConfig.Enable is set.
	KeepAlive       time.Duration
	KeepAliveConfig net.KeepAliveConfig

	// Resolver looks names up; nil means the default. It runs off the hub, so its Dial function
	// must not touch state that greenlets use without a lock. IP literals never reach it.
	Resolver *net.Resolver

	// Control, if set, is called with each new socket before it connects: in the caller's hub if
	// there is one, though not always on the calling greenlet. ControlContext takes its place if
	// both are set.
	Control        func(network, address string, c syscall.RawConn) error
	ControlContext func(ctx context.Context, network, address string, c syscall.RawConn) error
}

// Dial is the package's [Dial] with d's options.
func (d *Dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

// DialContext is the package's [DialContext] with d's options.
func (d *Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	call := dialCall{Dialer: *d, deadline: d.deadline()}
	remotes, err := call.prepare(ctx, network, address)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: dialCause(err)}
	}
	stream, err := call.connect(ctx, remotes)
	if err != nil {
		return nil, err
	}
	switch {
	case call.protocol.IsTCP():
		return newTCPConn(stream, call.protocol, keepAliveConfig(d.KeepAlive, d.KeepAliveConfig)), nil
	case call.protocol.IsUDP():
		return newUDPConn(stream.(transport.Packet), call.protocol), nil
	default:
		return newUnixConn(stream, call.protocol), nil
	}
}

func (d *Dialer) deadline() time.Time {
	if d.Timeout == 0 {
		return d.Deadline
	}
	return earlier(d.Deadline, core.CurrentHub().Now().Add(d.Timeout))
}

// earlier returns the nearer of two deadlines, either of which may be zero for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() {
		return b
	}
	if !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// dialAs serves the Dial functions that take typed addresses and return a concrete type.
func dialAs[C net.Conn](network string, wanted func(transport.Protocol) bool, local, remote net.Addr) (C, error) {
	var none C
	if _, err := parseNetwork(network, wanted); err != nil {
		return none, &net.OpError{Op: "dial", Net: network, Source: plainAddr(local), Addr: plainAddr(remote), Err: err}
	}
	d := Dialer{LocalAddr: local}
	conn, err := d.Dial(network, addressOf(remote))
	if err != nil {
		return none, err
	}
	return conn.(C), nil
}
