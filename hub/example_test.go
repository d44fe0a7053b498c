package hub_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/timeshim"
)

func ExampleRun() {
	count := 0 // no lock: only one greenlet runs at a time
	add := func() error {
		for range 1000 {
			count++
			if err := greenlet.Yield(); err != nil {
				return err
			}
		}
		return nil
	}
	err := hub.Run(func() error {
		return greenlet.JoinAll(greenlet.Spawn(add), greenlet.Spawn(add))
	})
	fmt.Println(count, err)
	// Output: 2000 <nil>
}

// The running greenlet goes first, then microtasks, then the ready queue in
// order. A due timer joins the back of that queue.
func Example_order() {
	_ = hub.Run(func() error {
		timeshim.AfterFunc(0, func() { fmt.Println("6 zero timer") })
		greenlet.Spawn(func() error { fmt.Println("4 other greenlet"); return nil })
		_ = hub.Current().Post(func() { fmt.Println("5 posted callback") })
		hub.Microtask(func() {
			fmt.Println("2 microtask")
			hub.Microtask(func() { fmt.Println("3 nested microtask") })
		})
		fmt.Println("1 own code")
		return timeshim.Sleep(time.Millisecond)
	})
	// Output:
	// 1 own code
	// 2 microtask
	// 3 nested microtask
	// 4 other greenlet
	// 5 posted callback
	// 6 zero timer
}

func ExampleHub_Do() {
	visits := map[string]int{} // belongs to the hub
	_ = hub.Run(func() error {
		h, done := hub.Current(), make(chan error)
		go func() {
			done <- h.Do(func() error { visits["/"]++; return nil })
		}()
		result, _, err := hub.Recv(done)
		fmt.Println(visits, result)
		return err
	})
	// Output: map[/:1] <nil>
}

func ExampleHub_Hold() {
	err := hub.Run(func() error {
		w := hub.NewWaiter()
		defer hub.Current().Hold()() // the hub cannot see Go's timer
		time.AfterFunc(time.Millisecond, func() { w.Wake() })
		return w.Park("Go's timer", nil)
	}, hub.WithStrictDeadlock())
	fmt.Println(err)
	// Output: <nil>
}

func ExampleOffload() {
	_ = hub.Run(func() error {
		sum, err := hub.Offload(func(context.Context) ([32]byte, error) {
			return sha256.Sum256([]byte("abc")), nil // other greenlets run meanwhile
		})
		fmt.Printf("%x\n", sum[:4])
		return err
	})
	// Output: ba7816bf
}

func ExampleWaiter() {
	_ = hub.Run(func() error {
		var mailbox string
		w := hub.NewWaiter()
		greenlet.Spawn(func() error {
			mailbox = "hello"
			w.Wake()
			return nil
		})
		err := w.Park("the mailbox", nil)
		fmt.Println(mailbox)
		return err
	})
	// Output: hello
}

func ExampleWithStrictDeadlock() {
	err := hub.Run(func() error {
		return hub.NewWaiter().Park("a reply", nil)
	}, hub.WithStrictDeadlock())
	_, waits, _ := strings.Cut(err.Error(), "\n\t")
	fmt.Println(errors.Is(err, hub.ErrDeadlock), waits)
	// Output: true greenlet 1 "main": waiting in a reply
}

func ExampleWithClock() {
	clock := hubtest.NewClock()
	err := hub.Run(func() error { return timeshim.Sleep(24 * time.Hour) }, hub.WithClock(clock))
	fmt.Println(clock.Elapsed(), err)
	// Output: 24h0m0s <nil>
}

func ExampleHub_Dump() {
	err := hub.Run(func() error {
		greenlet.Spawn(func() error { return timeshim.Sleep(time.Hour) }).SetName("janitor")
		if err := greenlet.Yield(); err != nil {
			return err
		}
		for _, g := range hub.Current().Dump().Greenlets {
			fmt.Printf("%d %s: %s %q\n", g.ID, g.Name, g.State, g.Reason)
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// 1 main: running ""
	// 2 janitor: waiting "Sleep"
	// <nil>
}
