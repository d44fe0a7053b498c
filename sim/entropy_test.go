//go:build linux

package sim_test

import (
	"crypto/rand"
	"regexp"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/sim"
)

var drawnAtInit = rand.Text()

func TestCryptoRandFollowsTheSeedDuringInitialisation(t *testing.T) {
	needPreemption(t)
	var trace strings.Builder
	sim.Explore(t, func() error {
		sim.Logf("drawn %s", drawnAtInit)
		return nil
	}, sim.WithSeeds(2), sim.WithDoubleRun(), sim.WithTrace(&trace))
	distinct := map[string]bool{}
	for _, drawn := range regexp.MustCompile(`drawn \w+`).FindAllString(trace.String(), -1) {
		distinct[drawn] = true
	}
	if len(distinct) != 2 {
		t.Errorf("two seeds drew %v", distinct)
	}
}
