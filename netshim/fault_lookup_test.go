package netshim_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestStalledLookupsHoldUpNothingElse(t *testing.T) {
	t.Parallel()
	const lookups = 100
	testkit.Run(t, func(t *testing.T) {
		// The stub ignores cancellation, as the C library's resolver does.
		var queries atomic.Int32
		release := make(chan struct{})
		defer close(release)
		dialer := netshim.Dialer{Resolver: &net.Resolver{
			PreferGo: true,
			Dial: func(context.Context, string, string) (net.Conn, error) {
				queries.Add(1)
				<-release
				return nil, errors.New("no name server")
			},
		}}
		l := listenOn(t, "tcp")
		port := l.Addr().(*net.TCPAddr).Port
		dialName := func(i int) error { return errOf(dialer.Dial("tcp4", fmt.Sprintf("host%d.invalid.:%d", i, port))) }
		var stalled []pendingCall
		for i := range lookups {
			stalled = append(stalled, startCall(func() error { return dialName(i) }))
		}
		for queries.Load() < lookups {
			noError(t, timeshim.Sleep(moment))
		}

		literal, err := dialer.Dial("tcp", l.Addr().String())
		noError(t, err)
		noError(t, literal.Close())
		if got := queries.Load(); got != lookups {
			t.Errorf("%d queries after dialling a literal, want %d", got, lookups)
		}
		noError(t, errOf(hub.Offload(func(context.Context) ([]byte, error) { return os.ReadFile(os.DevNull) })))
		errorIs(t, "lookup under Timeout", greenlet.Timeout(moment, func() error { return dialName(lookups) }), hub.ErrTimeout)
		for _, dial := range stalled {
			dial.Kill()
			errorIs(t, "killed lookup", dial.outcome(t), hub.ErrKilled)
		}
	})
}
