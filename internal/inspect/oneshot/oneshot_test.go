package oneshot

import (
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTimerRingsOnceForEachSet(t *testing.T) {
	for name, a := range map[string]Timer{"plain": Plain(), "kernel": Kernel()} {
		for range 2 {
			select {
			case <-a.Rings():
				t.Errorf("%s: rang unset", name)
			case <-time.After(3 * time.Millisecond):
			}
			start := time.Now()
			a.Set(time.Millisecond)
			select {
			case <-a.Rings():
			case <-time.After(20 * time.Second):
				t.Fatalf("%s: never rang", name)
			}
			if time.Since(start) < time.Millisecond {
				t.Errorf("%s: rang early", name)
			}
		}
		a.Set(time.Hour)
		a.Close()
	}
}
