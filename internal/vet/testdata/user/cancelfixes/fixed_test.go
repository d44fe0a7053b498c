package cancelfixes

import (
	"errors"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
)

// Each of these waits for an hour until it has been fixed.
func TestTimeoutEndsFixedWaits(t *testing.T) {
	for name, wait := range map[string]func() error{
		"sleep":       func() error { _, err := sleeps(); return err },
		"rare ticks":  func() error { return beats() },
		"ready ticks": func() error { return ticksUntil(time.Now().Add(time.Hour)) },
	} {
		if err := greenlet.Timeout(time.Millisecond, wait); !errors.Is(err, greenlet.ErrTimeout) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
