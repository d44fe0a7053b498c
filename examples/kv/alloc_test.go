//go:build !race

package main

import "testing"

func TestSteadyRequestsDoNotAllocate(t *testing.T) {
	c := newClient(nil, newStore())
	requests := newRequestReader(&endless{text: encode("INCR", "n") + encode("GET", "n") + "PING\r\n"})
	allocs := testing.AllocsPerRun(1000, func() {
		for range 3 {
			args, err := requests.next()
			if err == nil {
				err = c.execute(args)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		c.out = c.out[:0]
	})
	if allocs != 0 {
		t.Errorf("INCR, GET and PING allocate %v times, want 0", allocs)
	}
}
