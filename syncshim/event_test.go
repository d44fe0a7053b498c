package syncshim_test

import (
	"io"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
)

func TestOnReadyNotifiesOnceUnlessStopped(t *testing.T) {
	limitTime(t)
	var e syncshim.Event
	calls := ""
	watch := func(name string) (stop func()) {
		return e.OnReady(func() {
			wantEqual(t, "IsSet inside notify", e.IsSet(), true) // would hang under e's lock
			calls += name
		})
	}
	stopA := watch("a")
	stopA()
	stopB := watch("b") // takes over a's place
	stopA()
	watch("c")
	e.Set()
	e.Set()
	stopB()
	watch("d")()
	wantEqual(t, "calls", calls, "bcd")

	e.Clear()
	wantEqual(t, "IsSet after Clear", e.IsSet(), false)
	watch("e")()
	wantEqual(t, "watchers left", e.Waiting(), 0)
}

func TestResultCarriesAnError(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var tr trace
		var r syncshim.Result[int]
		notified := false
		r.OnReady(func() { notified = true })
		tr.start("Get", expect(r.Get, 0))
		tr.start("Wait", r.Wait)
		wantEqual(t, "IsSet", r.IsSet(), false)
		r.SetError(io.EOF)
		wantEqual(t, "notified", notified, true)
		tr.want(t, "Get:EOF Wait")
		r.Set(1)
		wantErr(t, "Get after a second Set", expect(r.Get, 1)(), nil)
	})
}

func TestWaitAnyWaitsForEventsAndResults(t *testing.T) {
	inHub(t, func(t *testing.T) {
		var (
			tr trace
			e  syncshim.Event
			r  syncshim.Result[int]
		)
		tr.start("any", expect(func() (int, error) { return greenlet.WaitAny(&e, &r) }, 1))
		r.Set(1)
		tr.want(t, "any")
		wantEqual(t, "watchers left", e.Waiting(), 0)
	})
}
