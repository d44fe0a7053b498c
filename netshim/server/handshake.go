package server

import (
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

const defaultHandshakeTimeout = 10 * time.Second

// limitHandshake calls handshake under limit, if that is positive. A hub that is late for the limit
// may not have read what the client sent in time, so the handshake then gets the delay back, once.
func limitHandshake(limit time.Duration, handshake func() error) error {
	if limit <= 0 {
		return handshake()
	}
	return core.WithCancel(func(cancel func(error)) error {
		hub := core.CurrentHub()
		due := hub.Now().Add(limit)
		expiry := hub.NewTimer(nil, func() { cancel(fault.ErrTimeout) })
		defer expiry.Stop()
		extension := hub.NewTimer(nil, func() {
			lateness := hub.Now().Sub(due)
			expiry.Reset(lateness)
		})
		defer extension.Stop()
		extension.Reset(limit)
		return handshake()
	})
}
