package cancels

import (
	"context"
	"net"
	"os/exec"
	"sync"
	"time"

	"example.com/dependency/client"
	"github.com/greenhub/greenhub/greenlet"
)

var (
	queue   = make(chan int)
	quit    = make(chan struct{})
	permits = make(chan struct{}, 3)
)

func spawnAll(ctx context.Context, c *client.Client) {
	greenlet.Spawn(func() error {
		channels(queue)
		clocks()
		calls(nil)
		selects(ctx, ctx.Done(), c)
		cannotWait()
		partners(ctx, c)
		strangers()
		return nil
	})
}

func channels(ch chan int) {
	ch <- 1        // want `a channel send; use hub.Send`
	<-ch           // want `a channel receive; use hub.Recv`
	for range ch { // want `a range over a channel`
	}
	permits <- struct{}{} // want `a channel send`
	<-permits
}

func clocks() {
	<-time.After(1) // want `time.After; use timeshim.Sleep`
	timer := time.NewTimer(1)
	<-timer.C                       // want `a timer or ticker`
	for range time.NewTicker(1).C { // want `a range over a ticker`
	}
	if !timer.Stop() {
		<-timer.C
	}
}

func calls(cond *sync.Cond) {
	cond.Wait()                    // want `sync.Cond.Wait`
	exec.Command("sleep").Run()    // want `use exec.CommandContext`
	net.LookupHost("example.test") // want `net.Resolver`
	exec.CommandContext(greenlet.Context(), "sleep").Run()
	net.Dial("tcp", "")
	time.Sleep(0)
}

func selects(ctx context.Context, done <-chan struct{}, c *client.Client) {
	select { // want `this select; add a case`
	case <-quit:
	case <-time.After(1):
	}
	select {
	case queue <- 1:
	case <-ctx.Done():
	}
	select {
	case <-queue:
	case <-done:
	}
	select {
	case <-queue:
	default:
	}
	select {
	case <-c.Events(ctx):
	case <-quit:
	}
	select {} // want `this select`
}

func cannotWait() {
	result := make(chan int, 1)
	result <- 1
	<-result
	release()
}

func release() { <-permits }

// Each wait here ends because its other side does.
func partners(ctx context.Context, c *client.Client) {
	result := make(chan error)
	go func() { result <- c.Acquire(ctx) }()
	<-result

	items := make(chan int)
	go produce(ctx, items)
	consume(items)

	for range c.Events(ctx) {
	}

	var wg sync.WaitGroup
	wg.Go(func() { c.Acquire(ctx) })
	wg.Wait()

	greenlet.Scope(func(group *greenlet.Group) error {
		made := make(chan int)
		group.Spawn(func() error { defer close(made); return greenlet.Yield() })
		for range made {
		}
		return nil
	})
}

func produce(context.Context, chan int) {}

func consume(items chan int) {
	for range items {
	}
}

func strangers() {
	result := make(chan error)
	go func() { result <- nap() }()
	<-result // want `a channel receive`

	var wg sync.WaitGroup
	filled := make(chan error, 1)
	wg.Go(func() { filled <- nap() })
	wg.Wait() // want `sync.WaitGroup.Wait`
	<-filled
}
