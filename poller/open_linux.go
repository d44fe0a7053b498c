package poller

import "golang.org/x/sys/unix"

var available = []Backend{Epoll, Poll}

// pollPeerClosed is poll's bit for a peer that has shut down its sending side.
const pollPeerClosed = unix.POLLRDHUP

func open(b Backend) (driver, error) {
	if b == Poll {
		return openPoll()
	}
	return openEpoll()
}
