// Simulate finds a bug in a replicated counter that shows only when the network
// splits at just the wrong moment.
//
//	go run ./examples/simulate                  # search until a seed fails
//	go run ./examples/simulate -first N -seeds 1 # replay seed N
//	go run ./examples/simulate -fixed           # 10,000 seeds pass
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/greenhub/greenhub/sim"
)

func main() {
	fixed := flag.Bool("fixed", false, "run the service with the bug fixed")
	first := flag.Uint64("first", 1, "the first `seed` to try")
	seeds := flag.Int("seeds", 10_000, "how many seeds to try")
	flag.Parse()

	s := scenario{fixed: *fixed, partition: true}
	if err := sim.Search(s.run, sim.WithFirstSeed(*first), sim.WithSeeds(*seeds)); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(*seeds, "seeds passed")
}
