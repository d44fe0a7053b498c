// Package oneshot is a one-shot timer that can stay out of Go's timer heap. While
// that heap has an entry, Go's scheduler reads the clock at every goroutine
// switch, which makes one on the channel baton a tenth slower.
package oneshot

import "time"

// Timer rings once for each Set. It is for one goroutine's use.
type Timer interface {
	// Rings delivers when the timer is due.
	Rings() <-chan time.Time
	// Set arms the timer for d, which must be positive, from now. Its last ring
	// must have been received.
	Set(d time.Duration)
	// Close frees the timer.
	Close()
}

// Plain returns an unset timer on a Go timer, which is the cheapest to make.
func Plain() Timer {
	timer := time.NewTimer(time.Hour)
	timer.Stop()
	return plain{timer}
}

type plain struct{ timer *time.Timer }

func (a plain) Rings() <-chan time.Time { return a.timer.C }
func (a plain) Set(d time.Duration)     { a.timer.Reset(d) }
func (a plain) Close()                  { a.timer.Stop() }
