// Package loops ignores the errors of Sleep and Yield, with and without harm.
package loops

import (
	"context"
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

func ping() error { return greenlet.Yield() }
func up() bool    { return ping() == nil }

func retries(query func(context.Context) error) {
	for ping() != nil {
		timeshim.Sleep(1) // want `ignores`
	}
	for !up() {
		timeshim.Sleep(1) // want `ignores`
	}
	for {
		if conn, _ := netshim.Dial("", ""); conn != nil {
			break
		}
		timeshim.Sleep(1) // want `ignores`
	}
	for query(greenlet.Context()) != nil {
		timeshim.Sleep(1) // want `ignores`
	}
	for {
		greenlet.Spawn(func() error { return greenlet.Cancelled() })
		timeshim.Sleep(1) // want `ignores`
	}
}

func polls(query func(context.Context) error) {
	for up() {
		timeshim.Sleep(1)
	}
	ctx := greenlet.Context()
	for ctx.Err() == nil {
		timeshim.Sleep(1)
	}
	for {
		if err := query(ctx); err != nil {
			return
		}
		timeshim.Sleep(1)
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
