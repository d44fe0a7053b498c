package netshim_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestCloseWakesEveryParkedCall(t *testing.T) {
	t.Parallel()
	onBlockingCalls(t, func(t *testing.T, call blockingCall) {
		first, queued := parkCall(t, call.run), parkCall(t, call.run)
		noError(t, call.close())
		errorIs(t, "first call", first.outcome(t), net.ErrClosed)
		errorIs(t, "queued call", queued.outcome(t), net.ErrClosed)
		errorIs(t, "later call", call.run(), net.ErrClosed)
		errorIs(t, "second Close", call.close(), net.ErrClosed)
	})
}

func TestKillEndsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	onBlockingCalls(t, func(t *testing.T, call blockingCall) {
		first, second, third := parkCall(t, call.run), parkCall(t, call.run), parkCall(t, call.run)
		second.Kill()
		errorIs(t, "queued call", second.outcome(t), hub.ErrKilled)
		first.stillParked(t)
		first.Kill()
		errorIs(t, "first call", first.outcome(t), hub.ErrKilled)
		third.stillParked(t)
		noError(t, call.close())
		errorIs(t, "surviving call", third.outcome(t), net.ErrClosed)
	})
}

func TestTimeoutEndsACallAndSticks(t *testing.T) {
	t.Parallel()
	onBlockingCalls(t, func(t *testing.T, call blockingCall) {
		var again error
		err := greenlet.Timeout(moment, func() error {
			defer func() { again = call.run() }()
			return call.run()
		})
		errorIs(t, "first call", err, hub.ErrTimeout)
		errorIs(t, "next call in the scope", again, hub.ErrTimeout)
		noError(t, call.setDeadline(timeshim.Now().Add(moment)))
		errorIs(t, "call after the scope", call.run(), os.ErrDeadlineExceeded)
	})
}

func TestDeadlineMovesUnderParkedCalls(t *testing.T) {
	t.Parallel()
	onBlockingCalls(t, func(t *testing.T, call blockingCall) {
		noError(t, call.setDeadline(timeshim.Now().Add(time.Hour)))
		first, queued := parkCall(t, call.run), parkCall(t, call.run)
		noError(t, call.setDeadline(timeshim.Now().Add(moment/2)))
		noError(t, call.setDeadline(time.Time{}))
		first.stillParked(t)
		noError(t, call.setDeadline(longAgo))
		for _, err := range []error{first.outcome(t), queued.outcome(t)} {
			errorIs(t, "call", err, os.ErrDeadlineExceeded)
			if errors.Is(err, hub.ErrTimeout) || errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%v passes for a cancellation, which would stick", err)
			}
		}
	})
}

func TestPostponedDeadlineFiresAtItsNewTime(t *testing.T) {
	t.Parallel()
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		c, _ := socketPair(t, "unix")
		noError(t, c.SetReadDeadline(timeshim.Now().Add(time.Minute)))
		timeshim.AfterFunc(time.Second, func() { noError(t, c.SetReadDeadline(timeshim.Now().Add(time.Hour))) })
		errorIs(t, "Read", readByte(c), os.ErrDeadlineExceeded)
		if got, want := clock.Elapsed(), time.Second+time.Hour; got != want {
			t.Errorf("Read failed after %v, want %v", got, want)
		}
	})
}

// The steps are data, kill, timeout and yield. In any order a Read has one
// outcome, and if that is failure it has taken nothing.
func TestDataKillAndDeadlineInOneTurnLoseNothing(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		for _, order := range []string{"dk", "kd", "dt", "td", "dyk", "dyt", "kyd", "tyd", "dkt", "tkd"} {
			read := parkCall(t, func() error { return readByte(c) })
			for _, step := range order {
				switch step {
				case 'd':
					sendText(t, peer, "x")
				case 'k':
					read.Kill()
				case 't':
					noError(t, c.SetReadDeadline(longAgo))
				case 'y':
					noError(t, timeshim.Sleep(time.Microsecond))
				}
			}
			want := "x" + order
			if read.outcome(t) == nil {
				want = order
			}
			noError(t, c.SetReadDeadline(time.Time{}))
			sendText(t, peer, order)
			expectText(t, c, want)
		}
	})
}

func TestKilledGreenletDoesNoIOButCanClose(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		l := listenOn(t, network)
		c, peer := connPair(t, network)
		spare, _ := connPair(t, network)
		waiting := dialTo(t, l)
		sendText(t, peer, "kept")
		noError(t, startCall(func() error {
			greenlet.Current().Kill()
			errorIs(t, "Read", readByte(c), hub.ErrKilled)
			errorIs(t, "Write", errOf(c.Write([]byte("lost"))), hub.ErrKilled)
			errorIs(t, "Accept", errOf(l.Accept()), hub.ErrKilled)
			errorIs(t, "Dial", errOf(netshim.Dial(network, l.Addr().String())), hub.ErrKilled)
			return spare.Close()
		}).outcome(t))

		expectText(t, c, "kept")
		sendText(t, c, "first")
		expectText(t, peer, "first")
		sendText(t, waiting, "queued")
		expectText(t, acceptFrom(t, l), "queued")
		parkCall(t, func() error { return errOf(l.Accept()) })
	})
}

// crypto/tls gives up for good on a read error that is not Temporary, while
// accept loops retry for ever on one that is.
func TestTimeoutIsTemporaryFromReadButNotFromAccept(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		for name, wantTemporary := range map[string]bool{"Read": true, "Accept": false} {
			var err error
			call := newBlockingCall(t, network, name)
			errorIs(t, name, greenlet.Timeout(moment, func() error { err = call.run(); return err }), hub.ErrTimeout)
			if _, temporary := verdicts(err); temporary != wantTemporary {
				t.Errorf("%s: Temporary() = %v for %v", name, temporary, err)
			}
		}
	})
}

func TestHTTPServeEndsWhenCancelled(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		serve := func() error { return (&http.Server{ReadHeaderTimeout: waitLimit}).Serve(listenOn(t, network)) }
		server := parkCall(t, serve)
		server.Kill()
		errorIs(t, "killed Serve", server.outcome(t), hub.ErrKilled)
		errorIs(t, "Serve under Timeout", greenlet.Timeout(moment, serve), hub.ErrTimeout)
	})
}

func TestCallbackCannotWaitOnASocket(t *testing.T) {
	t.Parallel()
	onBlockingCalls(t, func(t *testing.T, call blockingCall) {
		var err error
		hub.Microtask(func() { err = call.run() })
		noError(t, greenlet.Yield())
		errorIs(t, "call in a microtask", err, hub.ErrCannotBlock)
		parkCall(t, call.run)
	})
}
