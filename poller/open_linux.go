package poller

var available = []Backend{Epoll, Poll}

func open(b Backend) (driver, error) {
	if b == Poll {
		return openPoll()
	}
	return openEpoll()
}
