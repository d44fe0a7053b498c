//go:build unix

package hub_test

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/transport/pollfd"
	"github.com/greenhub/greenhub/timeshim"
)

// hogs keep the hub busy for as long as busy returns true.
var hogs = map[string]func(busy func() bool){
	"yield": func(busy func() bool) {
		greenlet.Spawn(func() (err error) {
			for err == nil && busy() {
				err = timeshim.Sleep(0)
			}
			return err
		})
	},
	"mutual wake": func(busy func() bool) {
		var parked hub.Waiter
		for range 2 {
			greenlet.Spawn(func() (err error) {
				for err == nil && busy() {
					parked.Wake()
					parked = hub.NewWaiter()
					err = parked.Park("the other hog", nil)
				}
				return err
			})
		}
	},
	"post": func(busy func() bool) {
		repeat(busy, func(fn func()) { _ = hub.Current().Post(fn) })
	},
	"microtask": func(busy func() bool) { repeat(busy, hub.Microtask) },
}

func repeat(busy func() bool, queue func(func())) {
	if busy() {
		queue(func() { repeat(busy, queue) })
	}
}

func TestBusyHubStillServesTimersIOAndPosts(t *testing.T) {
	for name, hog := range hogs {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
				if err != nil {
					t.Fatal(err)
				}
				wantErr(t, syscall.SetNonblock(pair[0], true), nil)
				conn := pollfd.New(pair[0])
				defer func() { wantErr(t, errors.Join(conn.Close(), syscall.Close(pair[1])), nil) }()

				served, giveUp := false, time.Now().Add(hangLimit)
				busy := func() bool { return !served && time.Now().Before(giveUp) }
				hog(busy)
				wantErr(t, timeshim.Sleep(10*time.Millisecond), nil)
				hub.Microtask(func() { _, _ = syscall.Write(pair[1], []byte{1}) })
				_, err = conn.Read(make([]byte, 1))
				wantErr(t, err, nil)
				_, err = hub.Offload(func(context.Context) (int, error) { return 0, nil })
				wantErr(t, err, nil)
				wantEqual(t, "served while the hog ran", busy(), true)
				served = true
			})
		})
	}
}
