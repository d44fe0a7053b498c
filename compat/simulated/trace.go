package simulated

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"testing"

	"github.com/greenhub/greenhub/sim"
)

// Seeds is how many seeds of each scenario are explored.
const Seeds = 50

// Explore runs a scenario's seeds, and logs a hash of each one's events.
func Explore(t *testing.T, scenario func() error) {
	t.Helper()
	var runs traceHashes
	sim.Explore(t, scenario, sim.WithSeeds(Seeds), sim.WithTrace(&runs))
	for i, run := range runs {
		t.Logf("trace %d of %s: %x", i+1, t.Name(), run.Sum(nil))
	}
}

// traceHashes is written one event at a time, and keeps a hash for each run.
type traceHashes []hash.Hash

func (h *traceHashes) Write(event []byte) (int, error) {
	if bytes.HasPrefix(event, []byte("step 1 at 0s: run ")) {
		*h = append(*h, sha256.New())
	}
	return (*h)[len(*h)-1].Write(event)
}
