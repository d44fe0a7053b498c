package kernel

import (
	"context"
	"net/netip"

	"github.com/greenhub/greenhub/internal/sched"
	"github.com/greenhub/greenhub/internal/transport"
)

// LookupHost asks the standard resolver, off the hub.
func (Network) LookupHost(ctx context.Context, q transport.Query, family, host string) ([]netip.Addr, error) {
	return lookup(ctx, q, func(ctx context.Context) ([]netip.Addr, error) {
		return q.Resolver.LookupNetIP(ctx, family, host)
	})
}

// LookupPort asks the standard resolver, off the hub.
func (Network) LookupPort(ctx context.Context, q transport.Query, protocol transport.Protocol, service string) (int, error) {
	return lookup(ctx, q, func(ctx context.Context) (int, error) {
		return q.Resolver.LookupPort(ctx, protocol.String(), service)
	})
}

// lookup runs ask off the hub until ctx ends, q's deadline passes or the caller is cancelled.
func lookup[T any](ctx context.Context, q transport.Query, ask func(context.Context) (T, error)) (T, error) {
	if !q.Deadline.IsZero() {
		// The resolver lives in real time, and the deadline may not.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, q.Deadline.Sub(sched.Now()))
		defer cancel()
	}
	answer, err := sched.Detach("name lookup", func(caller context.Context) (T, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(caller, cancel)()
		return ask(ctx)
	})
	if err != nil {
		// The resolver knows only that it was interrupted, not by what.
		if cancelled := sched.Checkpoint(); cancelled != nil {
			return answer, cancelled
		}
	}
	return answer, err
}
