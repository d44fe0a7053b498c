//go:build darwin || freebsd

package poller

var available = []Backend{Kqueue, Poll}

// pollPeerClosed is zero because poll cannot see a half close here.
const pollPeerClosed = 0

func open(b Backend) (driver, error) {
	if b == Poll {
		return openPoll()
	}
	return openKqueue()
}
