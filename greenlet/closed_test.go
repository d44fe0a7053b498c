package greenlet_test

import (
	"fmt"
	"net"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
)

// A deferred Kill and Close both land before the victim runs, and a socket
// reports the close first.
func TestClosedSocketCountsAsKillOnlyAfterAKill(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		accept := func() error {
			_ = greenlet.Yield()
			return fmt.Errorf("accept: %w", net.ErrClosed)
		}
		killed, notKilled := greenlet.Spawn(accept), greenlet.Spawn(accept)
		want(t, "Yield", greenlet.Yield(), nil)
		killed.Kill()
		wantErr(t, greenlet.JoinAll(notKilled), net.ErrClosed)
		wantErr(t, killed.Err(), greenlet.ErrKilled, net.ErrClosed)
	})
}
