package net

import (
	"context"
	"os"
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
		return greenLookupSimulated(host)
	}
	if !runtime.GreenSwitches() || ParseIP(host) != nil {
		return r.lookupIPAddrUnpatched(ctx, network, host)
	}
	return context.GreenCancellable(ctx, func(ctx context.Context) ([]IPAddr, error) {
		return r.lookupIPAddrUnpatched(ctx, network, host)
	})
}

// newFileFD notes that whoever made f may still hold the socket.
func newFileFD(f *os.File) (*netFD, error) {
	fd, err := newFileFDUnpatched(f)
	if err == nil {
		fd.pfd.GreenExpose()
	}
	return fd, err
}

// GreenPeerClosed reports whether the kernel knows that c's peer will send no more. c is a
// connection of this package, or has a NetConn method that leads to one; any other seems open.
func GreenPeerClosed(c Conn) bool {
	for range greenMaxWrappers {
		switch outer := c.(type) {
		case interface{ greenDescriptor() *netFD }:
			fd := outer.greenDescriptor()
			return fd != nil && fd.pfd.GreenPeerClosed()
		case interface{ NetConn() Conn }:
			c = outer.NetConn()
		default:
			return false
		}
	}
	return false
}

// greenMaxWrappers keeps a cycle of wrappers from freezing the hub.
const greenMaxWrappers = 100

func (c *conn) greenDescriptor() *netFD { return c.fd }
