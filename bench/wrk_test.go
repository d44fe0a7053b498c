package main

import (
	"testing"
	"time"
)

func TestWrkCountsOnlyACleanRun(t *testing.T) {
	const clean = "  91234 requests in 1.10s, 11.31MB read\n"
	got, err := parseWrk(clean)
	if want := (Tally{Ops: 91234, Wall: 1100 * time.Millisecond}); got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for _, said := range []string{
		"",
		"  0 requests in 1.00s, 0.00B read\n",
		clean + "  Socket errors: connect 0, read 3, write 0, timeout 0\n",
		clean + "  Non-2xx or 3xx responses: 7\n",
	} {
		if _, err := parseWrk(said); err == nil {
			t.Errorf("%q was accepted", said)
		}
	}
}
