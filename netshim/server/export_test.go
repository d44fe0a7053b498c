package server

import "time"

// SetSettleTime lets a test on a busy machine give its clients longer than settleTime.
func (h *HTTP) SetSettleTime(d time.Duration) { h.settle = d }
