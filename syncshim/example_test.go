package syncshim_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

// A producer parks while the queue is full, and closes it when it is done.
func Example() {
	err := hub.Run(func() error {
		jobs := syncshim.NewQueue[int](2)
		producer := greenlet.Spawn(func() error {
			defer jobs.Close()
			for job := range 3 {
				if err := jobs.Put(job); err != nil {
					return err
				}
			}
			return nil
		})
		for job, err := range jobs.All() {
			if err != nil {
				return err
			}
			fmt.Println("job", job)
		}
		return producer.Join()
	})
	fmt.Println(err)
	// Output:
	// job 0
	// job 1
	// job 2
	// <nil>
}

// A plain goroutine hands a value to a greenlet.
func ExampleResult() {
	_ = hub.Run(func() error {
		defer hub.Current().Hold()() // the wake-up comes from outside
		var answer syncshim.Result[int]
		go answer.Set(42)
		fmt.Println(answer.Get())
		return nil
	})
	// Output: 42 <nil>
}

func ExampleMutex_Acquire() {
	_ = hub.Run(func() error {
		var m syncshim.Mutex
		m.Lock()
		defer m.Unlock()
		return greenlet.Spawn(func() error {
			err := greenlet.Timeout(time.Millisecond, m.Acquire)
			fmt.Println("timed out:", errors.Is(err, hub.ErrTimeout))
			return nil
		}).Join()
	})
	// Output: timed out: true
}

// Within one hub a Cond needs no lock.
func ExampleCond() {
	_ = hub.Run(func() error {
		var changed syncshim.Cond
		players := 0
		for range 3 {
			greenlet.Spawn(func() error {
				players++
				changed.Broadcast()
				return nil
			})
		}
		for players < 3 {
			if err := changed.Wait(); err != nil {
				return err
			}
		}
		fmt.Println(players, "players")
		return nil
	})
	// Output: 3 players
}

func ExampleNewPriorityQueue() {
	shortestFirst := syncshim.NewPriorityQueue(0, func(word string) int { return len(word) })
	for _, word := range []string{"three", "one", "four", "two"} {
		_ = shortestFirst.Put(word) // cannot fail: the queue is open and unbounded
	}
	shortestFirst.Close()
	for word := range shortestFirst.All() {
		fmt.Println(word)
	}
	// Output:
	// one
	// two
	// four
	// three
}

func ExampleSelect() {
	_ = hub.Run(func() error {
		var (
			sizes syncshim.Queue[int]
			names syncshim.Channel[string]
			size  int
			name  string
		)
		greenlet.Spawn(func() error {
			defer names.Close()
			return errors.Join(sizes.Put(3), names.Put("gopher"))
		})
		for {
			switch chosen, err := syncshim.Select(sizes.Into(&size), names.Into(&name)); {
			case errors.Is(err, syncshim.ErrClosed):
				return nil
			case err != nil:
				return err
			case chosen == 0:
				fmt.Println("size", size)
			default:
				fmt.Println("name", name)
			}
		}
	})
	// Output:
	// size 3
	// name gopher
}

func ExampleReady() {
	err := hub.Run(func() error {
		var stop syncshim.Event
		jobs := syncshim.NewQueue[int](2)
		greenlet.Spawn(func() error { stop.Set(); return nil })
		for job := 1; ; job++ {
			if chosen, err := syncshim.Select(syncshim.Ready(&stop), jobs.From(job)); chosen != 1 || err != nil {
				fmt.Println("stopped with", jobs.Len(), "jobs queued")
				return err
			}
		}
	})
	fmt.Println(err)
	// Output:
	// stopped with 2 jobs queued
	// <nil>
}
