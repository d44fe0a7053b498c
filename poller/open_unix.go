//go:build unix && !linux && !darwin && !freebsd

package poller

var available = []Backend{Poll}

func open(Backend) (driver, error) { return openPoll() }
