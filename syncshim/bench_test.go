package syncshim_test

import (
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

// One operation is a round trip: two puts, two gets and two switches.
func BenchmarkQueuePingPong(b *testing.B) {
	for _, baton := range batons {
		b.Run(baton.String(), func(b *testing.B) {
			b.ReportAllocs()
			if err := hub.Run(func() error { return pingPong(b) }, hub.WithBaton(baton)); err != nil {
				b.Fatal(err)
			}
		})
	}
	b.Run("goroutines", func(b *testing.B) {
		b.ReportAllocs()
		ping, pong := make(chan int, 1), make(chan int, 1)
		defer close(ping)
		go func() {
			for item := range ping {
				pong <- item
			}
		}()
		for b.Loop() {
			ping <- 1
			<-pong
		}
	})
}

func pingPong(b *testing.B) (err error) {
	var ping, pong syncshim.Queue[int]
	greenlet.Spawn(func() error {
		for item, err := range ping.All() {
			if err != nil {
				return err
			}
			_ = pong.Put(item)
		}
		return nil
	})
	for err == nil && b.Loop() {
		_ = ping.Put(1)
		_, err = pong.Get()
	}
	return err
}
