// Package pollfd makes a non-blocking Unix descriptor look blocking: a call
// that would block parks its greenlet, or blocks its plain goroutine.
//
// An FD belongs to no hub. Each caller waits through its own reactor, so a hub
// that stalls or ends cannot keep an event from a caller elsewhere.
//
// Errors are bare, for the owner to wrap. When several apply the order is
// [net.ErrClosed], the caller's cancellation, [os.ErrDeadlineExceeded], then
// the system call's [syscall.Errno].
package pollfd
