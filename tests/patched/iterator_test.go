//go:build linux

package patched

import (
	"iter"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/timeshim"
)

// suspendedIn returns an iterator that has yielded once inside scope. When it is
// resumed it runs rest there, and yields the scope's result.
func suspendedIn(t *testing.T, scope func(func() error) error, rest func() error) (next func() error) {
	pull, stop := iter.Pull(func(yield func(error) bool) {
		resumed := false
		err := scope(func() error {
			resumed = yield(nil)
			if !resumed {
				return nil
			}
			return rest()
		})
		if resumed {
			yield(err)
		}
	})
	t.Cleanup(stop)
	next = func() error { err, _ := pull(); return err }
	check(next())
	return next
}

func limit(d time.Duration) func(func() error) error {
	return func(fn func() error) error { return greenlet.Timeout(d, fn) }
}

func sleepLong() error { return timeshim.Sleep(time.Hour) }
func nothing() error   { return nil }

func TestIteratorKeepsItsScopes(t *testing.T) {
	needPatch(t)
	for name, body := range map[string]func(t *testing.T){
		"its timeout spares the consumer, and ends its own calls": func(t *testing.T) {
			next := suspendedIn(t, limit(moment), sleepLong)
			matches(t, timeshim.Sleep(5*moment), nil)
			matches(t, next(), greenlet.ErrTimeout)
			matches(t, timeshim.Sleep(moment), nil)
		},
		"its timeout follows it to another greenlet": func(t *testing.T) {
			next := suspendedIn(t, limit(5*moment), sleepLong)
			matches(t, greenlet.Spawn(next).Join(), greenlet.ErrTimeout)
		},
		"its shield hides no kill": func(t *testing.T) {
			g := greenlet.Spawn(func() error {
				suspendedIn(t, greenlet.Shield, nothing)
				greenlet.Current().Kill()
				return sleepLong()
			})
			matches(t, g.Join(), greenlet.ErrKilled)
		},
		"the consumer's timeout reaches its calls": func(t *testing.T) {
			matches(t, greenlet.Timeout(moment, suspendedIn(t, limit(time.Hour), sleepLong)), greenlet.ErrTimeout)
		},
		"its end keeps the consumer's timeout": func(t *testing.T) {
			next := suspendedIn(t, limit(time.Hour), nothing)
			matches(t, greenlet.Timeout(moment, func() error { check(next()); return sleepLong() }), greenlet.ErrTimeout)
		},
		"its end revives no old timeout": func(t *testing.T) {
			var next func() error
			_ = greenlet.Timeout(moment, func() error { next = suspendedIn(t, limit(time.Hour), nothing); return sleepLong() })
			check(next())
			matches(t, timeshim.Sleep(moment), nil)
		},
	} {
		t.Run(name, func(t *testing.T) { run(t, func() { body(t) }) })
	}
}
