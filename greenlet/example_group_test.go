package greenlet_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/timeshim"
)

// measure takes a second for each letter.
func measure(word string) (int, error) {
	return len(word), timeshim.Sleep(time.Duration(len(word)) * time.Second)
}

func ExampleGroup() {
	run(func() error {
		var workers greenlet.Group
		for range 3 {
			workers.Spawn(func() error { return timeshim.Sleep(time.Hour) })
		}
		fmt.Println(workers.Len())
		workers.Kill()
		fmt.Println(workers.Join(), workers.Len())
		return nil
	})
	// Output:
	// 3
	// <nil> 0
}

func ExampleScope() {
	run(func() error {
		return greenlet.Scope(func(children *greenlet.Group) error {
			children.Spawn(func() error {
				defer fmt.Println("upload stopped")
				return timeshim.Sleep(time.Hour)
			})
			children.Spawn(func() error { return errors.New("disk full") })
			return nil
		})
	})
	// Output:
	// upload stopped
	// failed: disk full
}

func ExamplePool() {
	run(func() error {
		start, pool := timeshim.Now(), greenlet.NewPool(2)
		for job := range 3 {
			if _, err := pool.Spawn(func() error {
				fmt.Println("job", job, "starts at", timeshim.Since(start))
				return timeshim.Sleep(time.Second)
			}); err != nil {
				return err
			}
		}
		return pool.Join()
	})
	// Output:
	// job 0 starts at 0s
	// job 1 starts at 0s
	// job 2 starts at 1s
}

func ExampleMap() {
	run(func() error {
		fmt.Println(greenlet.Map(greenlet.NewPool(2), []string{"three", "to", "four"}, measure))
		return nil
	})
	// Output: [5 2 4] <nil>
}

func ExampleMapSeq() {
	run(func() error {
		words := slices.Values([]string{"three", "to", "interminable"})
		for n, err := range greenlet.MapSeq(greenlet.NewPool(3), words, 0, measure) {
			fmt.Println(n, err)
			if n == 2 {
				break // kills the last call, and waits for it
			}
		}
		return nil
	})
	// Output:
	// 5 <nil>
	// 2 <nil>
}

func ExampleMapSeqUnordered() {
	run(func() error {
		words := slices.Values([]string{"three", "to"})
		for n, err := range greenlet.MapSeqUnordered(greenlet.NewPool(2), words, 0, measure) {
			fmt.Println(n, err)
		}
		return nil
	})
	// Output:
	// 2 <nil>
	// 5 <nil>
}

func ExampleWaitAny() {
	run(func() error {
		slow := greenlet.Async(func() (int, error) { return measure("tortoise") })
		fast := greenlet.Async(func() (int, error) { return measure("hare") })
		fmt.Println(greenlet.WaitAny(slow, fast))
		return greenlet.KillAll(slow.Greenlet, fast.Greenlet)
	})
	// Output: 1 <nil>
}

func ExampleAsCompleted() {
	run(func() error {
		slow := greenlet.Async(func() (int, error) { return measure("tortoise") })
		fast := greenlet.Async(func() (int, error) { return measure("hare") })
		for future, err := range greenlet.AsCompleted(slow, fast) {
			if err != nil {
				return err // we were cancelled ourselves
			}
			fmt.Println(future.Get())
		}
		return nil
	})
	// Output:
	// 4 <nil>
	// 8 <nil>
}

func ExampleInherited() {
	var request greenlet.Inherited[string]
	var scratch greenlet.Local[string]
	run(func() error {
		request.Set("GET /")
		scratch.Set("mine alone")
		return greenlet.Spawn(func() error {
			fmt.Printf("%q %q\n", request.Get(), scratch.Get())
			return nil
		}).Join()
	})
	// Output: "GET /" ""
}
