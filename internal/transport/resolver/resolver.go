// Package resolver looks names up on the real machine, off the hub.
package resolver

import (
	"cmp"
	"context"
	"net"
	"net/netip"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// System is the half of a transport.Network that resolves names.
type System struct{}

// LookupHost asks the standard resolver, off the hub.
func (System) LookupHost(ctx context.Context, q transport.Query, family, host string) ([]netip.Addr, error) {
	resolver := cmp.Or(q.Resolver, net.DefaultResolver)
	return lookup(ctx, q, func(ctx context.Context) ([]netip.Addr, error) {
		return resolver.LookupNetIP(ctx, family, host)
	})
}

// LookupPort asks the standard resolver, off the hub.
func (System) LookupPort(ctx context.Context, q transport.Query, protocol transport.Protocol, service string) (int, error) {
	resolver := cmp.Or(q.Resolver, net.DefaultResolver)
	return lookup(ctx, q, func(ctx context.Context) (int, error) {
		return resolver.LookupPort(ctx, protocol.String(), service)
	})
}

// Lookup runs ask off the hub, and stops waiting for it if the caller is cancelled. Most of the
// resolver's methods, unlike the two used above, sit out their query whatever the context says.
func Lookup[T any](ask func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		answer T
		err    error
	}
	ctx := context.WithoutCancel(core.Current().Context())
	return lookup(ctx, transport.Query{}, func(ctx context.Context) (T, error) {
		done := make(chan outcome, 1)
		native.Go(func() {
			var o outcome
			returned := false
			defer func() {
				if !returned {
					o.err = fault.Panic(recover())
				}
				done <- o
			}()
			o.answer, o.err = ask(ctx)
			returned = true
		})
		select {
		case o := <-done:
			return o.answer, o.err
		case <-ctx.Done():
			var none T
			return none, ctx.Err()
		}
	})
}

// lookup runs ask off the hub until ctx ends, q's deadline passes or the caller is cancelled.
func lookup[T any](ctx context.Context, q transport.Query, ask func(context.Context) (T, error)) (T, error) {
	if !q.Deadline.IsZero() {
		// The resolver lives in real time, and the deadline may not.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, q.Deadline.Sub(core.CurrentHub().Now()))
		defer cancel()
	}
	answer, err := wait.Detach("name lookup", func(caller context.Context) (T, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stopWatching := context.AfterFunc(caller, cancel)
		defer stopWatching()
		return ask(ctx)
	})
	if err != nil {
		// The resolver knows only that it was interrupted, not by what.
		if cancelled := core.Current().Checkpoint(); cancelled != nil {
			return answer, cancelled
		}
	}
	return answer, err
}
