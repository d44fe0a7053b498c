package net

import (
	"context"
	"runtime"
)

func (sd *sysDialer) dialParallel(ctx context.Context, primaries, fallbacks addrList) (Conn, error) {
	if len(fallbacks) == 0 || !runtime.GreenSwitches() {
		return sd.dialParallelUnpatched(ctx, primaries, fallbacks)
	}
	conn, err := context.GreenCancellable(ctx, func(ctx context.Context) (Conn, error) {
		return sd.dialParallelUnpatched(ctx, primaries, fallbacks)
	})
	if _, described := err.(*OpError); err != nil && !described {
		err = &OpError{Op: "dial", Net: sd.network, Source: sd.LocalAddr, Addr: primaries[0], Err: err}
	}
	return conn, err
}

func (r *Resolver) lookupIPAddr(ctx context.Context, network, host string) ([]IPAddr, error) {
	if runtime.GreenSimulating() && host != "" && ParseIP(host) == nil {
		return greenLookupIP(host) // not through the group of calls, which hosts would share
	}
	if !runtime.GreenSwitches() || ParseIP(host) != nil {
		return r.lookupIPAddrUnpatched(ctx, network, host)
	}
	return context.GreenCancellable(ctx, func(ctx context.Context) ([]IPAddr, error) {
		return r.lookupIPAddrUnpatched(ctx, network, host)
	})
}

func greenLookupIP(host string) (addrs []IPAddr, err error) {
	found, err := runtime.GreenLookupHost(host)
	for _, ip := range found {
		addrs = append(addrs, IPAddr{IP: ParseIP(ip)})
	}
	return addrs, err
}

func greenNoRecord(name string) error { return newDNSError(errNoSuchHost, name, "") }
