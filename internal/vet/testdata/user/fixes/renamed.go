package fixes

import (
	"time"

	clock "github.com/greenhub/greenhub/timeshim"
)

func renamed() error {
	time.Sleep(1) // want `time.Sleep`
	hub := clock.Now()
	<-time.After(time.Until(hub)) // want `receive`
	return nil
}
