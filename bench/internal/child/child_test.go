package child

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"
)

type probe struct{}

func (probe) CountCores(_ struct{}, n *int) error {
	*n = runtime.NumCPU()
	return nil
}

func (probe) Sleep(d time.Duration, _ *struct{}) error {
	time.Sleep(d)
	return nil
}

func TestMain(m *testing.M) {
	Main(probe{})
	m.Run()
}

func TestPinningReachesOnlyThatChild(t *testing.T) {
	cores := Cores()
	if len(cores) < 2 {
		t.Skip("pinning needs Linux and two cores")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, c := range []struct {
		cores []int
		want  int
	}{{cores[:1], 1}, {nil, len(cores)}} {
		p, err := Start(ctx, c.cores)
		if err != nil {
			t.Fatal(err)
		}
		var got int
		if err := errors.Join(p.Call("CountCores", struct{}{}, &got), p.Close()); err != nil || got != c.want {
			t.Errorf("a child on %v sees %d cores, %v; want %d", c.cores, got, err, c.want)
		}
	}
}

func TestStuckChildIsKilled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p, err := Start(ctx, nil)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(50*time.Millisecond, cancel)
	if err := p.Call("Sleep", time.Minute, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("Call returned %v, want the context's error", err)
	}
	if p.Close() == nil {
		t.Error("Close took a kill for a clean exit")
	}
}
