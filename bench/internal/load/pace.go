package load

import (
	"fmt"
	"slices"
	"time"
)

// Pace sends rate requests a second for d, evenly spaced, and returns their
// latencies in rising order. Each is timed from when it was due, so a request
// that had to wait for a free connection is charged for the wait, and a stall
// shows in every request that it delayed.
func (c *Clients) Pace(rate float64, d time.Duration) ([]time.Duration, error) {
	if !(rate > 0) {
		return nil, fmt.Errorf("load: the rate must be positive, not %v", rate)
	}
	total := max(1, int(rate*d.Seconds()))
	latencies := make([]time.Duration, 0, total)
	start := time.Now()
	record := func(done *call) error {
		latencies = append(latencies, time.Since(start)-done.due)
		return nil
	}
	for sent := 0; len(latencies) < total; {
		for now := time.Since(start); sent < total && c.canSend(); sent++ {
			due := time.Duration(float64(sent) / rate * float64(time.Second))
			if due > now {
				break
			}
			if err := c.send(due); err != nil {
				return nil, err
			}
		}
		timeout := c.replyTimeout
		if sent < total && c.canSend() {
			timeout = 0 // the next is due sooner than a sleep could end
		}
		if err := c.collect(timeout, record); err != nil {
			return nil, err
		}
	}
	slices.Sort(latencies)
	return latencies, nil
}
