//go:build unix

package pollfd

import (
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
)

func TestWaitReadyConsumesNothing(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := tcpPair(t)
		must(t, a.WaitReady(Write))
		start(func() error { send(t, b, "abc"); return nil })
		must(t, a.WaitReady(Read))
		_, err := a.Read(make([]byte, 1))
		must(t, err)
		must(t, a.WaitReady(Read)) // no new edge comes for what is left
		wantRead(t, a, "bc")

		start(func() error { send(t, b, "d"); return nil })
		must(t, a.WaitReady(Read)) // uses up the edge that the shortcut would wait for
		wantRead(t, a, "d")
		wantError(t, "WaitReady", greenlet.Timeout(time.Millisecond, func() error { return a.WaitReady(Read) }), hub.ErrTimeout)
	})
}

func TestHangupWaitersBesideAReader(t *testing.T) {
	if pollPeerClosed == 0 {
		t.Skip("poll cannot see a half close here")
	}
	testkit.Run(t, func(t *testing.T) {
		a, b := tcpPair(t)
		first, second := start(a.WaitHangup), start(a.WaitHangup)
		awaitParked(t, a, 2)
		start(func() error { send(t, b, "one"); return nil })
		wantRead(t, a, "one")
		if first.Dead() || second.Dead() {
			t.Fatal("data was taken for a hang-up")
		}
		send(t, b, "two")
		must(t, unix.Shutdown(b.sysfd, unix.SHUT_WR))
		must(t, first.result())
		must(t, second.result())
		must(t, a.WaitHangup())
		wantRead(t, a, "two")
		wantRead(t, a, "")
	})
}

func TestStalledHubStrandsNobody(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		a, b := streamPair(t)
		stalled, release := make(chan struct{}), make(chan struct{})
		var first, others sync.WaitGroup
		inHub(t, &first, opts, func() {
			start(a.WaitHangup) // keeps this hub's registration alive
			awaitParked(t, a, 1)
			close(stalled)
			<-release
		})
		<-stalled
		reader := func() { wantRead(t, a, "x") }
		for _, launch := range []func(){func() { others.Go(reader) }, func() { inHub(t, &others, opts, reader) }} {
			launch()
			awaitParked(t, a, 2)
			send(t, b, "x")
			others.Wait()
		}
		close(release)
		first.Wait()
	})
}

func TestPassingHubLeavesAWaiterItsRegistration(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		for _, name := range []string{"readable", "writable", "WaitHangup"} {
			a, b := streamPair(t)
			fill(a)
			result := make(chan error, 1)
			go func() { result <- blockers[name](a) }()
			awaitParked(t, a, 1)
			must(t, hub.Run(func() error {
				start(a.WaitHangup) // registers, and is killed when the hub ends
				awaitParked(t, a, 2)
				return nil
			}, opts...))
			must(t, b.Close())
			wantError(t, name, <-result, nil)
		}
	})
}

func TestMovingBetweenHubsLeavesOneRegistration(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		before := testkit.OpenDescriptors(t)
		a, b := tcpPair(t)
		reader := func() { wantRead(t, a, "x") }
		for i := range 6 {
			var group sync.WaitGroup
			if i%3 == 2 {
				group.Go(reader)
			} else {
				inHub(t, &group, opts, reader)
			}
			awaitParked(t, a, 1)
			send(t, b, "x")
			group.Wait()
			if len(a.registrations) != 1 {
				t.Fatalf("move %d left %d registrations", i, len(a.registrations))
			}
		}
		must(t, a.Close())
		must(t, b.Close())
		for testkit.OpenDescriptors(t) > before { // the shared reactor ends in the background
			time.Sleep(time.Millisecond)
		}
	})
}
