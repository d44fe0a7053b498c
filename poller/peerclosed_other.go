//go:build unix && !linux && !freebsd

package poller

// pollPeerClosed is zero because poll cannot see a half close here.
const pollPeerClosed = 0
