//go:build darwin || freebsd

package poller

var available = []Backend{Kqueue, Poll}

func open(b Backend) (driver, error) {
	if b == Poll {
		return openPoll()
	}
	return openKqueue()
}
