package netshim

import (
	"context"
	"net"
	"slices"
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
	if a.IsZero() || !b.IsZero() && b.Before(a) {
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

// A dialCall is one dial in progress. It does not change once prepare has returned.
type dialCall struct {
	Dialer
	network  transport.Network
	protocol transport.Protocol
	local    transport.Addr
	deadline time.Time
}

// prepare checks the arguments and returns the addresses worth trying: at least one.
func (c *dialCall) prepare(ctx context.Context, network, address string) (remotes []transport.Addr, err error) {
	c.network = currentNetwork()
	if c.protocol, err = parseNetwork(network, anyProtocol); err != nil {
		return nil, err
	}
	if address == "" {
		return nil, errMissingAddress
	}
	if c.local, err = localAddr(c.protocol, c.LocalAddr); err != nil {
		return nil, err
	}
	remotes, err = resolve(ctx, transport.Query{Resolver: c.Resolver, Deadline: c.deadline}, c.protocol, address)
	if err != nil || c.local.IsWildcard() {
		return remotes, err
	}
	remotes = slices.DeleteFunc(remotes, func(remote transport.Addr) bool {
		return remote.IP.IsValid() && remote.IP.Is4() != c.local.IP.Is4()
	})
	if len(remotes) == 0 {
		return nil, noSuitableAddress(c.LocalAddr.String())
	}
	return remotes, nil
}

// inTurn tries one address after another. If all fail, the first failure is the most telling,
// unless the dial was called off or had no time to try them all.
func (c *dialCall) inTurn(ctx context.Context, remotes []transport.Addr) (transport.Stream, error) {
	var first error
	for i, remote := range remotes {
		if err := ctx.Err(); err != nil {
			return nil, c.failure(remote, err)
		}
		if !c.deadline.IsZero() && !core.CurrentHub().Now().Before(c.deadline) {
			return nil, c.failure(remote, context.DeadlineExceeded)
		}
		stream, err := c.network.Dial(ctx, c.endpoint(ctx, remote), c.share(ctx, len(remotes)-i))
		if err == nil {
			return stream, nil
		}
		if interrupted(err) {
			return nil, c.failure(remote, err)
		}
		if stopped := interruption(ctx); stopped != nil {
			return nil, c.failure(remote, stopped)
		}
		if first == nil {
			first = c.failure(remote, err)
		}
	}
	return nil, first
}

// interruption returns why the dial should stop altogether, or nil.
func interruption(ctx context.Context) error {
	if err := core.Current().Checkpoint(); err != nil {
		return err
	}
	return ctx.Err()
}

// minimumShare keeps a long list of addresses from leaving each too little time to succeed.
const minimumShare = 2 * time.Second

// share returns the deadline for the next of the addresses that remain.
func (c *dialCall) share(ctx context.Context, remaining int) time.Time {
	if remaining == 1 {
		return c.deadline
	}
	now, end := core.CurrentHub().Now(), c.deadline
	if wall, ok := ctx.Deadline(); ok {
		end = earlier(end, now.Add(time.Until(wall))) // the hub's clock may be virtual
	}
	share := max(end.Sub(now)/time.Duration(remaining), minimumShare)
	if end.IsZero() || share >= end.Sub(now) {
		return c.deadline
	}
	return now.Add(share)
}

func (c *dialCall) endpoint(ctx context.Context, remote transport.Addr) transport.Endpoint {
	e := transport.Endpoint{Protocol: c.protocol, Local: c.local, Remote: remote, Control: c.Control}
	if c.ControlContext != nil {
		e.Control = func(network, address string, raw syscall.RawConn) error {
			return c.ControlContext(ctx, network, address, raw)
		}
	}
	return e
}

func (c *dialCall) failure(remote transport.Addr, err error) error {
	return &net.OpError{
		Op: "dial", Net: c.protocol.String(),
		Source: plainAddr(c.LocalAddr), Addr: remote.Net(c.protocol), Err: dialCause(err),
	}
}
