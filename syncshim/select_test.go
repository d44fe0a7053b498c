package syncshim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestSelectDoesOnePutOrWait(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var stop syncshim.Event
		full, handOver := syncshim.NewQueue[int](1), syncshim.NewChannel[int]()
		_ = full.Put(0)
		choose := func(after func()) string {
			timeshim.AfterFunc(time.Second, after)
			return fmt.Sprint(syncshim.Select(syncshim.Ready(&stop), full.From(1), handOver.From(2), handOver.Into(nil)))
		}
		got := -1
		wantEqual(t, "a getter comes", choose(func() { got, _ = handOver.Get() }), "2 <nil>")
		wantEqual(t, "what it got", got, 2)
		wantEqual(t, "room is made", choose(func() { _, _ = full.Get() }), "1 <nil>")
		got, _ = full.TryPeek()
		wantEqual(t, "what was put", got, 1)
		wantEqual(t, "the event is set", choose(func() { stop.Set(); _, _ = full.Get() }), "0 <nil>")
		wantEqual(t, "puts that lost", full.Len()+full.Waiting()+handOver.Waiting()+stop.Waiting(), 0)
		wantEqual(t, "the event is still set", choose(stop.Clear), "0 <nil>")

		timeshim.AfterFunc(time.Second, handOver.Close)
		_, err := syncshim.Select(handOver.From(3))
		wantEqual(t, "a put that Close ends", err, syncshim.ErrClosed)
	})
}

func TestReleaseNServesWaitersAndFreesTheRest(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var permits syncshim.Semaphore
		a, b := greenlet.Spawn(permits.Acquire), greenlet.Spawn(permits.Acquire)
		settle()
		permits.ReleaseN(5)
		wantEqual(t, "the waiters' errors", greenlet.JoinAll(a, b), nil)
		wantEqual(t, "free permits", permits.Available(), 3)
	})
}
