package engine

import (
	"errors"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect"
	"github.com/greenhub/greenhub/internal/patch"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/poller"
)

// Endless is the hub of package monkey/all, which lasts as long as the process.
type Endless struct {
	hub    *core.Hub
	config Config // owned by the baton's holder
}

// Adopt starts a hub that never ends, and makes the caller its first greenlet.
// The build must be patched.
func Adopt(config Config) (*Endless, error) {
	h, b, err := assemble(config)
	if err != nil {
		return nil, err
	}
	defer h.Hold()() // until the caller has joined
	h.Start()
	native.Patch.AtExit(func() {
		h.Ledger().Close(false, h.Config().Log)
		inspect.Of(h).Exit()
	})
	b.(*patch.Baton).Join()
	core.Current().SetName("main")
	config.Core = *h.Config()
	config.Core.Grace = 0 // so that any WithGrace shows
	return &Endless{h, config}, nil
}

// Reconfigure gives the hub the settings that change makes of its present ones,
// unless any of them is refused.
func (e *Endless) Reconfigure(change func(Config) Config) error {
	if core.CurrentHub() != e.hub {
		return errors.New("all: Configure was called outside the program's hub; call it from main, or give the options to hub.Run")
	}
	config := change(e.config)
	config.rejectWhatIsFixed()
	if config.Invalid != nil {
		return config.Invalid
	}
	e.config = config

	// Only the baton's holder reads these three, while any goroutine may read the rest.
	rules := e.hub.Config()
	rules.ErrorHandler = config.Core.ErrorHandler
	rules.MicrotaskBudget = config.Core.MicrotaskBudget
	rules.MicrotaskHook = config.Core.MicrotaskHook
	world.Of(e.hub).SetOffloadLimit(config.World.OffloadLimit)
	inspect.Of(e.hub).Restart(config.Inspect)
	return nil
}

// rejectWhatIsFixed refuses the options that concern a hub's start or its end.
func (c *Config) rejectWhatIsFixed() {
	if c.World.Backend != poller.Default {
		c.Reject("all: WithPoller: the hub has its poller already; to choose one, import monkey/required instead and call hub.Run")
	}
	if c.Clock != nil {
		c.Reject("all: WithClock: the hub is on real time already; for virtual time, import monkey/required instead and use package sim")
	}
	if c.Core.Grace != 0 {
		c.Reject("all: WithGrace: the hub never shuts down, since the process ends with main; to have greenlets killed and waited for, import monkey/required instead and call hub.Run")
	}
	if c.Core.StrictDeadlock {
		c.Reject("all: WithStrictDeadlock: there is no Run to return the error; use WithErrorHandler, and exit there on hub.ErrDeadlock")
	}
}
