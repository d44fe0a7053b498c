package simulated

import (
	"bytes"
	"crypto/sha256"
	"testing"

	"github.com/greenhub/greenhub/sim"
)

// Seeds is how many seeds of each scenario are explored.
const Seeds = 50

// Explore runs a scenario's seeds, and logs a hash of each one's events.
func Explore(t *testing.T, scenario func() error) {
	t.Helper()
	var trace bytes.Buffer
	sim.Explore(t, scenario, sim.WithSeeds(Seeds), sim.WithTrace(&trace))
	for i, run := range bytes.Split(trace.Bytes(), []byte("step 1 at 0s: run "))[1:] {
		t.Logf("trace %d of %s: %x", i+1, t.Name(), sha256.Sum256(run))
	}
}
