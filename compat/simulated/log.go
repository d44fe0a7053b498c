package simulated

import (
	"bytes"
	"log"

	"github.com/greenhub/greenhub/sim"
)

// Log adds its lines to the run's events, so that they too must replay.
var Log = log.New(events{}, "", 0)

type events struct{}

func (events) Write(line []byte) (int, error) {
	sim.Logf("%s", bytes.TrimSpace(line))
	return len(line), nil
}
