//go:build linux && !basepatch

package patched

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/sim"
)

// withEachClient runs body with a client that does its own I/O, and with one that leaves that to
// goroutines. Either makes a connection when it has none that is sound.
func withEachClient(t *testing.T, body func(t *testing.T, served journal, call func(string) error)) {
	withWebServer(t, body)
	withLineServer(t, func(t *testing.T, s lineServer) {
		var c *lineClient
		body(t, s.journal, func(request string) (err error) {
			if c == nil {
				c, err = s.dial()
			}
			if err == nil {
				err = c.call(request)
			}
			if err != nil {
				c = nil
			}
			return err
		})
	})
}

func TestDeferredCallFinishes(t *testing.T) {
	withEachClient(t, func(t *testing.T, served journal, call func(string) error) {
		cleanUp := deferred(func() error { return call("slow") })
		matches(t, timedOut(cleanUp), nil) // on a new connection
		matches(t, killed(cleanUp), nil)
		matches(t, greenlet.Timeout(slow/2, cleanUp), nil) // which is under way when the time is up
		equal(t, "clean-ups", served.count("slow"), 3)
	})
}

func TestDeferredCallsHaveASecondInAll(t *testing.T) {
	withEachClient(t, func(t *testing.T, _ journal, call func(string) error) {
		hang := deferred(func() error { return call("forever") })
		const beforeFirstUse = time.Minute
		timesOutAfter(t, moment+beforeFirstUse+cancel.AllowedTime, func() error {
			return timedOut(func() error {
				time.Sleep(beforeFirstUse)
				check(deferred(func() error { return call("slow") })())
				_ = hang()
				return hang()
			})
		})
		timesOutAfter(t, time.Minute+cancel.AllowedTime, func() error { return greenlet.Timeout(time.Minute, hang) })
	})
}

func TestScopesInsideADeferredCallStillApply(t *testing.T) {
	withEachClient(t, func(t *testing.T, _ journal, call func(string) error) {
		hang := func() error { return call("forever") }
		timesOutAfter(t, moment+slow, func() error {
			return timedOut(deferred(func() error { return greenlet.Timeout(slow, hang) }))
		})
		timesOutAfter(t, moment+slow, func() error {
			return timedOut(deferred(func() error {
				ctx, stop := context.WithTimeout(context.Background(), slow)
				defer stop()
				return greenlet.WithContext(ctx, hang)
			}))
		})
		timesOutAfter(t, slow, deferred(func() error { return greenlet.Timeout(slow, hang) }))

		inTime := deferred(func() error { return greenlet.Timeout(time.Minute, func() error { return call("slow") }) })
		matches(t, timedOut(inTime), nil)
		ownCleanUp := deferred(func() error { return timedOut(deferred(func() error { return call("slow") })) })
		matches(t, killed(ownCleanUp), nil)
	})
}

// A scope that lies between the kill and the deferred call is outside that call too.
func TestSecondCancellationDoesNotEndADeferredCall(t *testing.T) {
	withEachClient(t, func(t *testing.T, _ journal, call func(string) error) {
		cleanUp := deferred(func() error { return call("slow") })
		matches(t, killed(func() error { return greenlet.Timeout(slow/2, cleanUp) }), nil)
	})
}

func TestDeferredCallWaitsForADatabaseConnection(t *testing.T) {
	simulate(t, func() {
		db := sql.OpenDB(idleDriver{})
		defer db.Close()
		db.SetMaxOpenConns(1)
		held := must(db.Conn(context.Background()))
		time.AfterFunc(slow, func() { check(held.Close()) })
		matches(t, timedOut(deferred(db.Ping)), nil)
	})
}

func TestHostCrashesInADeferredCall(t *testing.T) {
	withEachClient(t, func(t *testing.T, _ journal, call func(string) error) {
		returned := false
		client := sim.NewHost("client", func() error {
			_ = timedOut(deferred(func() error { return call("forever") }))
			returned = true
			return nil
		})
		time.Sleep(slow)
		client.Crash()
		time.Sleep(time.Minute)
		equal(t, "the call returned", returned, false)
	})
}
