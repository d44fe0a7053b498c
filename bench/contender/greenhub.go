package contender

import (
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
)

// greenhub is one hub, with every option but the baton left at its default.
func greenhub(name string, baton hub.Baton) Contender {
	return Contender{
		Name: name,
		PingPong: func(rounds int) error {
			return hub.Run(func() error { return pingPongGreenlets(rounds) }, hub.WithBaton(baton))
		},
	}
}

func pingPongGreenlets(rounds int) error {
	turn := 0
	player := func(side int) *greenlet.Greenlet {
		return greenlet.Spawn(func() error {
			for range rounds {
				if turn%2 != side {
					return errOutOfTurn
				}
				turn++
				if err := greenlet.Yield(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return greenlet.JoinAll(player(0), player(1))
}
