package netshim_test

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
)

// A place runs a function and waits for it: in some hub, or in none.
type place func(fn func() error) error

func plainGoroutine(fn func() error) error { return fn() }

func freshHub(opts []hub.Option) place {
	return func(fn func() error) error { return hub.Run(fn, opts...) }
}

func (p place) start(fn func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- p(fn) }()
	return result
}

// roundTrip sends a byte to an echo and reads it with room to spare.
func roundTrip(c net.Conn, b byte) error {
	if _, err := c.Write([]byte{b}); err != nil {
		return err
	}
	reply := make([]byte, 8)
	n, err := c.Read(reply)
	if err == nil && (n != 1 || reply[0] != b) {
		return errors.New("the echo differs")
	}
	return err
}

func TestSocketsMoveBetweenHubsAndGoroutines(t *testing.T) {
	t.Parallel()
	acrossHubs(t, func(t *testing.T, network string, opts []hub.Option) {
		l := listenOn(t, network)
		c, peer := connPair(t, network)
		first, second := backgroundHub(t, opts).Do, backgroundHub(t, opts).Do
		tour := []place{freshHub(opts), freshHub(opts), plainGoroutine, first, second, first, plainGoroutine, second}
		for _, visit := range tour {
			read := visit.startParked(t, func() error { return errOf(c.Read(make([]byte, 8))) })
			accepted := visit.startParked(t, func() error {
				c, err := l.Accept()
				if err != nil {
					return err
				}
				return c.Close()
			})
			sendText(t, peer, "x")
			dialTo(t, l)
			noError(t, <-read)
			noError(t, <-accepted)
		}
	})
}

// Hubs that share a connection come and go, and each leaves the others'
// wake-ups intact.
func TestOneConnSharedByHubsAndGoroutinesAtOnce(t *testing.T) {
	t.Parallel()
	acrossHubs(t, func(t *testing.T, network string, opts []hub.Option) {
		c, peer := connPair(t, network)
		echo := place(backgroundHub(t, opts).Do).start(func() error { return echoBack(peer) })
		exchange := func() error {
			if _, err := c.Write([]byte{1}); err != nil {
				return err
			}
			return readByte(c)
		}
		var users sync.WaitGroup
		for _, visit := range []place{plainGoroutine, plainGoroutine, freshHub(opts), backgroundHub(t, opts).Do, backgroundHub(t, opts).Do} {
			users.Go(func() {
				for range 30 {
					if err := visit(exchange); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		users.Wait()
		noError(t, shutWrite(c))
		noError(t, <-echo)
		noError(t, peer.Close())
		errorIs(t, "Read after every echo was taken", readByte(c), io.EOF)
	})
}

// Replies race the short read before them, from another thread.
func TestPingPongAcrossThreadsLosesNoWakeUp(t *testing.T) {
	t.Parallel()
	acrossHubs(t, func(t *testing.T, network string, opts []hub.Option) {
		for _, server := range []place{plainGoroutine, freshHub(opts)} {
			c, peer := connPair(t, network)
			echo := server.start(func() error { return echoBack(peer) })
			hubtest.Run(t, func() {
				for i := range 120 {
					noError(t, roundTrip(c, byte(i)))
				}
			}, opts...)
			noError(t, c.Close())
			noError(t, <-echo)
		}
	})
}

func TestInterruptsCrossThreads(t *testing.T) {
	t.Parallel()
	acrossHubs(t, func(t *testing.T, network string, opts []hub.Option) {
		places := []place{plainGoroutine, backgroundHub(t, opts).Do, backgroundHub(t, opts).Do}
		for i, name := range []string{"Read", "Write", "Accept", "Read", "WaitHangup", "WaitReadable"} {
			caller, interrupter := places[i%3], places[(i+1+i/3)%3]
			call := newBlockingCall(t, network, name)

			result := caller.startParked(t, call.run)
			noError(t, interrupter(func() error { return call.setDeadline(longAgo) }))
			errorIs(t, name, <-result, os.ErrDeadlineExceeded)
			noError(t, call.setDeadline(time.Time{}))

			result = caller.startParked(t, call.run)
			noError(t, interrupter(call.close))
			errorIs(t, name, <-result, net.ErrClosed)
		}
	})
}

func TestKillFromAPlainGoroutineEndsARead(t *testing.T) {
	t.Parallel()
	onKernelStreams(t, func(t *testing.T, network string) {
		reader := parkCall(t, newBlockingCall(t, network, "Read").run)
		go reader.Kill()
		errorIs(t, "Read", reader.outcome(t), hub.ErrKilled)
	})
}

func TestShutdownEndsParkedCallsAndSparesTheSocket(t *testing.T) {
	t.Parallel()
	acrossHubs(t, func(t *testing.T, network string, opts []hub.Option) {
		c, peer := connPair(t, network)
		var parked, deferred error
		var outsider <-chan error
		hubtest.Run(t, func() {
			parkCall(t, func() error {
				defer func() { deferred = readByte(c) }()
				parked = readByte(c)
				return nil
			})
			outsider = place(plainGoroutine).startParked(t, func() error { return readByte(c) })
			noError(t, greenlet.Yield())
		}, opts...)
		errorIs(t, "parked Read", parked, hub.ErrKilled)
		errorIs(t, "deferred Read", deferred, hub.ErrKilled)
		sendText(t, peer, "x")
		noError(t, <-outsider)
	})
}

func TestWaitingForAPeerIsNotADeadlock(t *testing.T) {
	t.Parallel()
	acrossHubs(t, func(t *testing.T, network string, opts []hub.Option) {
		c, peer := connPair(t, network)
		var wrote <-chan error
		hubtest.Run(t, func() {
			greenlet.Spawn(func() error { // This runs once main has parked.
				wrote = place(plainGoroutine).start(func() error {
					time.Sleep(5 * moment) // A false report of a deadlock has this long to come.
					return errOf(io.WriteString(peer, "late"))
				})
				return nil
			})
			expectText(t, c, "late")
		}, opts...)
		noError(t, <-wrote)
	})
}
