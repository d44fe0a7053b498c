package sim

import (
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/inspect"
	"github.com/greenhub/greenhub/internal/sim/suite"
)

// greenhub explore adds an import of this package to the tests that it runs.
func init() { suite.Install(simulateWhole) }

func simulateWhole(s suite.Simulation) error {
	stalled := func(stall hub.Stall) { s.Stalled(inspect.Stall(stall)) }
	c, err := configure([]Option{
		WithPreemption(), WithStepLimit(s.StepLimit),
		WithHubOptions(hub.WithStallThreshold(s.StallLimit), hub.WithStallHook(stalled)),
	})
	if err != nil {
		return err
	}
	c.ownProcess = true
	return c.simulate(s.Replay, s.Main, never).err
}
