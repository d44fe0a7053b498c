package hub_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
)

func awaitCancel(ctx context.Context) (int, error) {
	<-ctx.Done()
	return 7, context.Cause(ctx)
}

func TestOffloadLimitIsFirstComeFirstServed(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var order string // the limit of one is its only guard
		gate := make(chan struct{})
		var callers []*greenlet.Greenlet
		for _, name := range []string{"a", "b", "c", "d"} {
			callers = append(callers, greenlet.Spawn(func() error {
				_, err := hub.Offload(func(context.Context) (int, error) { <-gate; order += name; return 0, nil })
				return err
			}))
		}
		wantErr(t, greenlet.Yield(), nil)
		callers[1].Kill()
		wantErr(t, callers[1].Join(), hub.ErrKilled)
		wantErr(t, hub.Send(gate, struct{}{}), nil) // needs no slot
		close(gate)
		wantErr(t, greenlet.JoinAll(callers...), nil)
		wantEqual(t, "order", order, "acd")
	}, hub.WithOffloadLimit(1))
}

func TestOffloadPanicContinuesInCallerAndFreesTheSlot(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for range 2 {
			err, _ := panicOf(func() {
				_, _ = hub.Offload(func(context.Context) (int, error) { panic(errBoom) })
			}).(error)
			wantErr(t, err, errBoom, "offload_test.go")
		}
	}, hub.WithOffloadLimit(1))
}

func TestOffloadCancellation(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		g := greenlet.Spawn(func() error {
			n, err := hub.Offload(awaitCancel)
			wantErr(t, err, hub.ErrKilled)
			wantEqual(t, "result of a call that had started", n, 7)
			n, err = hub.Offload(awaitCancel)
			wantEqual(t, "result of a call after the kill", n, 0)
			return err
		})
		wantErr(t, greenlet.Yield(), nil)
		g.Kill()
		wantErr(t, g.Join(), hub.ErrKilled)
		wantErr(t, greenlet.Timeout(time.Millisecond, func() error {
			_, err := hub.Offload(awaitCancel)
			return err
		}), hub.ErrTimeout)
	})
}

// Timeouts race with every transfer, and must neither lose nor repeat a value.
func TestSendAndRecvUnderTimeouts(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		const count = 60
		ch := make(chan int)
		retry := func(try func() error) {
			for limit := time.Microsecond; ; limit *= 2 {
				if err := greenlet.Timeout(limit, try); !errors.Is(err, hub.ErrTimeout) {
					wantErr(t, err, nil)
					return
				}
			}
		}
		greenlet.Spawn(func() error {
			defer close(ch)
			for n := range count {
				retry(func() error { return hub.Send(ch, n) })
			}
			return nil
		})
		for want := range count + 1 {
			var got int
			var ok bool
			retry(func() (err error) { got, ok, err = hub.Recv(ch); return err })
			if ok != (want < count) || ok && got != want {
				t.Fatalf("Recv number %d = %d, %v", want, got, ok)
			}
		}
	})
}

func TestKilledGreenletUsesOnlyReadyChannels(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		greenlet.Current().Kill()
		ch := make(chan int, 1)
		wantErr(t, hub.Send(ch, 1), nil)
		wantErr(t, hub.Send(ch, 2), hub.ErrKilled)
		got, _, err := hub.Recv(ch)
		wantErr(t, err, nil)
		wantEqual(t, "value", got, 1)
		_, _, err = hub.Recv(ch)
		wantErr(t, err, hub.ErrKilled)
	})
}

func TestOffloadAndChannelsOutsideHub(t *testing.T) {
	ch := make(chan int)
	go func() { _, _ = hub.Offload(func(context.Context) (int, error) { return 0, hub.Send(ch, 7) }) }()
	got, _, err := hub.Recv(ch)
	wantErr(t, err, nil)
	wantEqual(t, "value", got, 7)
}

// A function this short sometimes returns before its caller has parked.
func TestOffloadAlwaysSwitches(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for range 1000 {
			hubtest.AssertSwitches(t, func() {
				_, err := hub.Offload(func(context.Context) (int, error) { return 0, nil })
				wantErr(t, err, nil)
			})
		}
	})
}
