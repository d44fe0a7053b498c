package world_test

import (
	"context"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/timeshim"
)

// BenchmarkWake times the ways out of an idle hub that need no socket.
func BenchmarkWake(b *testing.B) {
	for name, wait := range map[string]func() error{
		"Offload": func() error {
			_, err := world.Offload("nothing", func(context.Context) (int, error) { return 0, nil })
			return err
		},
		"Sleep50us": func() error { return timeshim.Sleep(50 * time.Microsecond) },
	} {
		b.Run(name, func(b *testing.B) {
			err := hub.Run(func() (err error) {
				for i := 0; i < b.N && err == nil; i++ {
					err = wait()
				}
				return err
			})
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
