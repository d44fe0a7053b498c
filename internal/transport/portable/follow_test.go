package portable_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/poller"
)

// This abandons a greenlet, so it cannot be among netshim's tests, which check for leaks.
func TestRunSaysThatCountedBytesAreStuck(t *testing.T) {
	err := hub.Run(func() error {
		c, peer, err := netshim.SocketPair("unix")
		if err != nil {
			return err
		}
		t.Cleanup(func() { _ = peer.Close() })
		data := make([]byte, 1<<20)
		for n := 1; n > 0; {
			if _, err := greenlet.MoveOnAfter(50*time.Millisecond, func() (err error) { n, err = c.Write(data); return err }); err != nil {
				return err
			}
		}
		return c.Close()
	}, hub.WithPoller(poller.None), hub.WithGrace(200*time.Millisecond))
	if !errors.Is(err, hub.ErrShutdownTimeout) || !strings.Contains(err.Error(), "bytes that Write counted") {
		t.Errorf("Run gave %v, want a shutdown timeout that names the write", err)
	}
}
