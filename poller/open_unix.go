//go:build unix && !linux && !darwin && !freebsd

package poller

var available = []Backend{Poll}

// pollPeerClosed is zero because poll cannot see a half close here.
const pollPeerClosed = 0

func open(Backend) (driver, error) { return openPoll() }
