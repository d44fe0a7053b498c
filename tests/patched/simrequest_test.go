//go:build linux && !basepatch

package patched

import (
	"io"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/timeshim"
)

func TestCancelledGreenletStartsNoRequest(t *testing.T) {
	withLineServer(t, func(t *testing.T, s lineServer) {
		c := s.used()
		commit := func() error { return c.call("commit") }
		matches(t, timedOut(commit), greenlet.ErrTimeout)
		matches(t, killed(commit), greenlet.ErrKilled)
		matches(t, killed(func() error { _ = commit(); return commit() }), greenlet.ErrKilled)
		equal(t, "commits", s.count("commit"), 0)
		matches(t, c.call("the connection is sound"), nil)
	})
}

func TestCancelledGreenletStartsNoHTTPRequest(t *testing.T) {
	withWebServer(t, func(t *testing.T, served journal, get func(string) error) {
		check(get("hello"))
		matches(t, timedOut(func() error { return get("pay") }), greenlet.ErrTimeout)
		equal(t, "payments", served.count("pay"), 0)
	})
}

func TestWriteThatIsLetThroughGetsItsReply(t *testing.T) {
	withLineServer(t, func(t *testing.T, s lineServer) {
		unused := must(s.dial())
		err := timedOut(func() error {
			matches(t, unused.call("slow"), nil)
			return unused.call("second")
		})
		matches(t, err, greenlet.ErrTimeout)
		equal(t, "second requests", s.count("second"), 0)

		// A library may flush its request in a deferred call, and read the reply after that.
		c := s.used()
		err = timedOut(func() error {
			check(deferred(func() error { return c.send("slow") })())
			return c.receive("slow")
		})
		matches(t, err, nil)

		// A later cancellation owes nothing to that write.
		timesOutAfter(t, moment, func() error { return timedOut(func() error { return c.receive("nothing") }) })

		unused = must(s.dial())
		timesOutAfter(t, moment+cancel.AllowedTime, func() error { return timedOut(func() error { return unused.call("forever") }) })
	})
}

func TestWritesThatAreNoRequestsGoThroughUpToALimit(t *testing.T) {
	withLineServer(t, func(t *testing.T, s lineServer) {
		writeOnly := must(s.dial())
		beingRead := s.used()
		go func() { _, _ = io.Copy(io.Discard, beingRead) }()
		for name, c := range map[string]*lineClient{"write-only": writeOnly, "being read": beingRead} {
			err := timedOut(untilFailure(func() error {
				check(greenlet.Shield(func() error { return timeshim.Sleep(moment) })) // which renews nothing
				return c.send(name)
			}))
			matches(t, err, greenlet.ErrTimeout)
			equal(t, name, s.count(name), cancel.AllowedCalls)
			matches(t, c.send("the connection is sound"), nil)
		}
	})
}

func TestCancelledGreenletClosesInGoodOrder(t *testing.T) {
	withLineServer(t, func(t *testing.T, s lineServer) { matches(t, killed(s.used().Close), nil) })
}
