package netshim_test

import (
	"errors"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestPendingFollowsTheBacklog(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		plain, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		l := plain.(*netshim.TCPListener)
		defer l.Close()
		// Without a poller, this leaves a goroutine behind in the system's accept.
		err = greenlet.Timeout(time.Millisecond, func() error { _, err := l.Accept(); return err })
		if !errors.Is(err, hub.ErrTimeout) || l.Pending() {
			t.Fatalf("with no client, Accept gave %v and Pending %v", err, l.Pending())
		}
		client, err := netshim.Dial("tcp", l.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		for !l.Pending() { // some systems finish the client's side first
			if err := timeshim.Sleep(time.Millisecond); err != nil {
				t.Fatal(err)
			}
		}
		accepted, err := l.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer accepted.Close()
		if l.Pending() {
			t.Error("Pending after the only client was accepted")
		}
	})
}
