package server

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/sched/core"
)

const (
	firstDelay     = 10 * time.Millisecond
	longestDelay   = time.Second
	reportInterval = 10 * time.Second
)

// A backoff paces the retries of a socket that is failing, as for lack of descriptors. It has to
// poll: the connections that wait in the backlog raise no new event when a descriptor comes free.
type backoff struct {
	delay   time.Duration
	reports throttle
}

// after sleeps and returns nil if the call that failed with err is worth making again.
func (b *backoff) after(err error) error {
	if !mayPass(err) {
		return err
	}
	b.reports.report(fmt.Errorf("server: will retry: %w", err))
	b.delay = min(max(2*b.delay, firstDelay), longestDelay)
	return core.Current().Sleep(b.delay)
}

func (b *backoff) reset() { b.delay = 0 }

// mayPass reports whether a socket that failed with err could work again.
func mayPass(err error) bool {
	if core.Current().Cancelled() != nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	if code, ok := errors.AsType[syscall.Errno](err); ok {
		// Linux passes a new connection's network errors on to accept, so the harmless ones are many.
		return code != syscall.EBADF && code != errno.Invalid && code != errno.NotASocket
	}
	var temporary interface{ Temporary() bool }
	return errors.As(err, &temporary) && temporary.Temporary()
}

// A throttle reports errors that peers can cause at will, without letting them flood the log.
// It belongs to the greenlets of one hub.
type throttle struct {
	quietUntil time.Time
	skipped    int
}

func (t *throttle) report(err error) {
	now := core.CurrentHub().Now()
	if now.Before(t.quietUntil) {
		t.skipped++
		return
	}
	if t.skipped > 0 {
		err = fmt.Errorf("%w (and %d more since the last report)", err, t.skipped)
	}
	t.quietUntil = now.Add(reportInterval)
	t.skipped = 0
	core.CurrentHub().Report(err)
}
