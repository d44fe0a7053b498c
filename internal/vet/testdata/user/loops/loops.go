// Package loops ignores the errors of Sleep and Yield, with and without harm.
package loops

import (
	"net"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

func endless(items []int) {
	for range items {
		_ = greenlet.Yield() // want `this loop ignores the error of greenlet.Yield`
	}
	for {
		if _, err := netshim.Dial("", ""); err == nil {
			return
		}
		timeshim.Sleep(1) // want `timeshim.Sleep, so a kill or timeout cannot end it .*; return the error`
	}
}

func ending(conn net.Conn) error {
	timeshim.Sleep(1)
	for greenlet.Cancelled() == nil {
		timeshim.Sleep(1)
	}
	for timeshim.Sleep(1) == nil {
		greenlet.Yield()
	}
	for range 3 {
		defer func() { timeshim.Sleep(1) }()
		greenlet.Yield() //greenhub:ignore three turns do no harm
	}
	go func() {
		for {
			timeshim.Sleep(1)
		}
	}()
	greenlet.Shield(func() error {
		for {
			timeshim.Sleep(1)
		}
	})
	for {
		_, err := conn.Write(nil)
		if err != nil {
			return err
		}
		timeshim.Sleep(1)
	}
}
