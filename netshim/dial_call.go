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
	c.protocol, err = parseNetwork(network, anyProtocol)
	if err != nil {
		return nil, err
	}
	if address == "" {
		return nil, errMissingAddress
	}
	c.local, err = localAddr(c.protocol, c.LocalAddr)
	if err != nil {
		return nil, err
	}
	query := transport.Query{Resolver: c.Resolver, Deadline: c.deadline}
	remotes, err = resolve(ctx, query, c.protocol, address)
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
		overdue := !c.deadline.IsZero() && !core.CurrentHub().Now().Before(c.deadline)
		if overdue {
			return nil, c.failure(remote, context.DeadlineExceeded)
		}
		deadline := c.share(ctx, len(remotes)-i)
		stream, err := c.network.Dial(ctx, c.endpoint(ctx, remote), deadline)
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
	now := core.CurrentHub().Now()
	end := c.deadline
	if wall, ok := ctx.Deadline(); ok {
		end = earlier(end, now.Add(time.Until(wall))) // The hub's clock may be virtual.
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
