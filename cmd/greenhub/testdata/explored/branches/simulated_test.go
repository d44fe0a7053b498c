//go:build simulated

package branches

import (
	"testing"

	"github.com/greenhub/greenhub/sim"
)

func TestUnderExplore(t *testing.T) {
	sim.Explore(t, func() error { Toss(); return nil }, sim.WithSeeds(20))
}
