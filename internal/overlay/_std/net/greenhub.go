package net

import (
	"context"
	"runtime"
)

// greenCancellable lets a kill or timeout end a call that leaves its I/O to
// other goroutines, where only a context reaches it.
func greenCancellable[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(runtime.GreenContext().(context.Context), cancel)()
	result, err := call(ctx)
	if err != nil {
		if cause := runtime.GreenCheckIO(false); cause != nil {
			err = cause
		}
	}
	return result, err
}

func (sd *sysDialer) dialParallel(ctx context.Context, primaries, fallbacks addrList) (Conn, error) {
	if len(fallbacks) == 0 || !runtime.GreenSwitches() {
		return sd.dialParallelUnpatched(ctx, primaries, fallbacks)
	}
	conn, err := greenCancellable(ctx, func(ctx context.Context) (Conn, error) {
		return sd.dialParallelUnpatched(ctx, primaries, fallbacks)
	})
	if _, described := err.(*OpError); err != nil && !described {
		err = &OpError{Op: "dial", Net: sd.network, Source: sd.LocalAddr, Addr: primaries[0], Err: err}
	}
	return conn, err
}

func (r *Resolver) lookupIPAddr(ctx context.Context, network, host string) ([]IPAddr, error) {
	if !runtime.GreenSwitches() || ParseIP(host) != nil {
		return r.lookupIPAddrUnpatched(ctx, network, host)
	}
	return greenCancellable(ctx, func(ctx context.Context) ([]IPAddr, error) {
		return r.lookupIPAddrUnpatched(ctx, network, host)
	})
}
