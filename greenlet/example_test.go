package greenlet_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/timeshim"
)

// run runs main in a hub on virtual time, so that the examples take none.
func run(main func() error) {
	if err := hub.Run(main, hub.WithClock(hubtest.NewClock())); err != nil {
		fmt.Println("failed:", err)
	}
}

func Example() {
	err := hub.Run(func() error {
		total := 0 // needs no lock: one greenlet runs at a time
		add := func() error {
			total++
			return timeshim.Sleep(time.Millisecond)
		}
		err := greenlet.JoinAll(greenlet.Spawn(add), greenlet.Spawn(add))
		fmt.Println(total)
		return err
	})
	fmt.Println(err)
	// Output:
	// 2
	// <nil>
}

func ExampleSpawn() {
	run(func() error {
		g := greenlet.Spawn(func() error {
			fmt.Println("hello from", greenlet.Current())
			return nil
		})
		g.SetName("greeter")
		fmt.Println("not started yet")
		return g.Join()
	})
	// Output:
	// not started yet
	// hello from greenlet 2 "greeter"
}

func ExampleSpawnLater() {
	run(func() error {
		start := timeshim.Now()
		return greenlet.SpawnLater(time.Minute, func() error {
			fmt.Println("started after", timeshim.Since(start))
			return nil
		}).Join()
	})
	// Output: started after 1m0s
}

func ExampleAsync() {
	run(func() error {
		answer := greenlet.Async(func() (int, error) { return 42, timeshim.Sleep(time.Second) })
		fmt.Println(answer.Get())
		return nil
	})
	// Output: 42 <nil>
}

func ExampleYield() {
	say := func(word string) *greenlet.Greenlet {
		return greenlet.Spawn(func() error {
			for range 2 {
				fmt.Println(word)
				if err := greenlet.Yield(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	run(func() error { return greenlet.JoinAll(say("ping"), say("pong")) })
	// Output:
	// ping
	// pong
	// ping
	// pong
}

func ExampleJoinAll() {
	run(func() error {
		return greenlet.JoinAll(
			greenlet.Spawn(func() error { return timeshim.Sleep(time.Second) }),
			greenlet.Spawn(func() error { return errors.New("disk full") }),
		)
	})
	// Output: failed: disk full
}

func ExampleGreenlet_Kill() {
	run(func() error {
		g := greenlet.Spawn(func() error {
			defer fmt.Println("cleaned up")
			return timeshim.Sleep(time.Hour)
		})
		timeshim.AfterFunc(time.Second, g.Kill)
		if err := g.Wait(); err != nil {
			return err // we were cancelled ourselves
		}
		fmt.Println(g.Dead(), g.Err())
		return nil
	})
	// Output:
	// cleaned up
	// true greenlet killed
}

func ExampleGreenlet_KillCause() {
	run(func() error {
		g := greenlet.SpawnLater(time.Hour, func() error { return nil })
		g.KillCause(errors.New("client left"))
		fmt.Println(g.Join())
		return nil
	})
	// Output: greenlet killed: client left
}

func ExampleGreenlet_Link() {
	run(func() error {
		g := greenlet.Spawn(func() error { return timeshim.Sleep(time.Hour) })
		g.Link(func(g *greenlet.Greenlet) { fmt.Println("ended:", g.Err()) })
		return nil // shutdown kills g, and runs its link
	})
	// Output: ended: greenlet killed
}

func ExampleTimeout() {
	run(func() error {
		err := greenlet.Timeout(time.Second, func() error { return timeshim.Sleep(time.Hour) })
		fmt.Println(errors.Is(err, greenlet.ErrTimeout))
		return nil
	})
	// Output: true
}

func ExampleMoveOnAfter() {
	run(func() error {
		fmt.Println(greenlet.MoveOnAfter(time.Second, func() error { return timeshim.Sleep(time.Hour) }))
		return nil
	})
	// Output: true <nil>
}

func ExampleShield() {
	flush := func() error { return timeshim.Sleep(time.Second) }
	run(func() error {
		greenlet.Current().Kill()
		fmt.Println("bare:", flush())
		fmt.Println("shielded:", greenlet.Shield(flush))
		return nil
	})
	// Output:
	// bare: greenlet killed
	// shielded: <nil>
}

func ExampleShieldFor() {
	sayGoodbye := func() error { return timeshim.Sleep(time.Hour) } // the peer never answers
	run(func() error {
		greenlet.Current().Kill()
		fmt.Println(greenlet.ShieldFor(time.Second, sayGoodbye))
		return nil
	})
	// Output: greenlet timed out
}

func ExampleWithContext() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	run(func() error {
		timeshim.AfterFunc(time.Second, cancel)
		return greenlet.WithContext(ctx, func() error { return timeshim.Sleep(time.Hour) })
	})
	// Output: failed: greenlet killed: context canceled
}

func ExampleContext() {
	run(func() error {
		ctx := greenlet.Context()
		greenlet.Current().Kill()
		fmt.Println(ctx.Err())
		fmt.Println(context.Cause(ctx))
		return nil
	})
	// Output:
	// context canceled
	// greenlet killed
}

func ExampleCancelled() {
	err := greenlet.Timeout(time.Millisecond, func() error {
		for { // a computation that never blocks
			if err := greenlet.Cancelled(); err != nil {
				return err
			}
		}
	})
	fmt.Println(err)
	// Output: greenlet timed out
}

func ExampleLimitedScope() {
	running, most := 0, 0
	err := hub.Run(func() error {
		return greenlet.LimitedScope(3, func(p *greenlet.Pool) error {
			for range 10 {
				if _, err := p.Spawn(func() error {
					running++
					defer func() { running-- }()
					most = max(most, running)
					return greenlet.Yield()
				}); err != nil {
					return err
				}
			}
			return nil
		})
	})
	fmt.Println(most, err)
	// Output: 3 <nil>
}
