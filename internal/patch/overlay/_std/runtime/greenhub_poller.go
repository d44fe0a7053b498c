package runtime

import "unsafe"

// A descriptor's deadlines, closing and parked goroutines stay with its pollDesc.
// Only the source of its events moves, between Go's poller and a hub's.

// GreenPoller returns the hub whose poller the caller can wait on, or nil.
func GreenPoller() unsafe.Pointer {
	if m := greenSwitching(); m != nil {
		return unsafe.Pointer(m.hub)
	}
	return nil
}

// GreenWatch moves desc to the poller of the caller's hub, which then calls ready.
// It returns nil if the hub cannot take desc.
func GreenWatch(desc uintptr, ready func(read, write, unusual bool)) (stop func()) {
	pd := (*pollDesc)(unsafe.Pointer(desc))
	if stop, simulated := pd.greenWatchSimulated(ready); simulated {
		return stop
	}
	stop = getg().green.hub.host.Watch(int(pd.fd), ready)
	if stop != nil {
		netpollclose(pd.fd)
	}
	return stop
}

// GreenReady passes an event on to desc.
func GreenReady(desc uintptr, mode int32) { (*pollDesc)(unsafe.Pointer(desc)).greenUnblock(mode, true) }

// GreenUnwatch gives desc back to Go's poller, which reports whatever is ready
// already. It returns an errno.
func GreenUnwatch(desc uintptr) uintptr {
	pd := (*pollDesc)(unsafe.Pointer(desc))
	return uintptr(netpollopen(pd.fd, pd))
}

// greenUnblock wakes whoever waits on pd, for an event or to look for an error.
func (pd *pollDesc) greenUnblock(mode int32, event bool) {
	delta := int32(0)
	if gp := netpollunblock(pd, mode, event, &delta); gp != nil {
		netpollgoready(gp, 0)
	}
	netpollAdjustWaiters(delta)
}
