//go:build darwin || freebsd || linux

package poller

// kevent is the part of a kqueue event that decides what we report. It needs
// no kqueue, so its translation is tested on Linux too.
type kevent struct {
	filter kfilter
	eof    bool // EV_EOF
	failed bool // EV_ERROR, or a socket error in fflags
}

type kfilter uint8

const (
	kfilterOther kfilter = iota // the user event that interrupts a wait
	kfilterRead
	kfilterWrite
)

func (k kevent) events() Events {
	var events Events
	switch {
	case k.filter == kfilterOther:
		return 0
	case k.filter == kfilterWrite:
		// EOF here says that we cannot send, not that the peer has stopped.
		events = Writable
	case k.eof:
		// A pipe's writer may hear of the close only on the read filter.
		events = Hangup | Readable | Writable
	default:
		events = Readable
	}
	if k.failed {
		events |= Failed | Readable | Writable
	}
	return events
}
