package netshim_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/timeshim"
)

// Each call is made from a random place and cut short at a random time. Some
// have no limit, so a lost wake-up hangs the test.
func TestStreamStaysExactUnderRandomInterruptions(t *testing.T) {
	t.Parallel()
	acrossHubs(t, func(t *testing.T, network string, opts []hub.Option) {
		c, peer := connPair(t, network)
		streamUnderHarassment(t, c, peer, opts)
	})
}

func streamUnderHarassment(t *testing.T, c, peer net.Conn, opts []hub.Option) {
	places := []place{plainGoroutine, freshHub(opts), backgroundHub(t, opts).Do, backgroundHub(t, opts).Do}
	sender := place(plainGoroutine).start(func() error {
		sent := 0
		err := harass(1, places, c.SetWriteDeadline, func(size int) error {
			n, err := c.Write(flood[sent:min(sent+size, len(flood))])
			sent += n
			if sent == len(flood) {
				return io.EOF
			}
			return err
		})
		return errors.Join(err, c.Close())
	})
	received, buf := 0, make([]byte, largestCall)
	noError(t, harass(2, places, peer.SetReadDeadline, func(size int) error {
		n, err := peer.Read(buf[:size])
		if !bytes.HasPrefix(flood[received:], buf[:n]) {
			return fmt.Errorf("the %d bytes at offset %d are not those sent", n, received)
		}
		received += n
		return err
	}))
	noError(t, <-sender)
	if received != len(flood) {
		t.Errorf("received %d of %d bytes", received, len(flood))
	}
}

const largestCall = 1 << 16

// harass repeats call until it returns io.EOF or an error that harass did not cause.
func harass(seed uint64, places []place, setDeadline func(time.Time) error, call func(size int) error) error {
	random := rand.New(rand.NewPCG(seed, 0))
	for {
		size := 1 + random.IntN(largestCall>>random.IntN(12))
		limit := time.Duration(random.IntN(200)) * time.Microsecond
		manner := random.IntN(4)
		var err error
		attempt := func() error { err = call(size); return nil }
		failure := places[random.IntN(len(places))](func() error {
			switch {
			case manner == 0:
				return errors.Join(setDeadline(timeshim.Now().Add(limit)), attempt(), setDeadline(time.Time{}))
			case manner == 1:
				return greenlet.Timeout(limit, attempt)
			case manner == 2 && hub.Current() != nil:
				g := greenlet.Spawn(attempt)
				defer time.AfterFunc(limit, g.Kill).Stop()
				return g.Wait()
			}
			return attempt()
		})
		switch {
		case failure != nil:
			return failure
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, hub.ErrTimeout) && !errors.Is(err, hub.ErrKilled):
			return err
		}
	}
}

func TestCloseRacingCallsOnOtherThreadsEndsThemAll(t *testing.T) {
	t.Parallel()
	acrossHubs(t, func(t *testing.T, network string, opts []hub.Option) {
		places := []place{plainGoroutine, backgroundHub(t, opts).Do, backgroundHub(t, opts).Do}
		for round := range 27 {
			c, peer := connPair(t, network)
			busy := func(call func() error) func() error {
				return func() (err error) {
					for err == nil {
						err = call()
					}
					return err
				}
			}
			reader := places[round%3].start(busy(func() error { return errOf(c.Read(make([]byte, 8))) }))
			writer := places[round/3%3].start(busy(func() error { return errOf(c.Write([]byte{1})) }))
			for range 1 + round%5 {
				noError(t, readByte(peer))
				sendText(t, peer, "x")
			}
			noError(t, places[round/9](c.Close))
			errorIs(t, "Read", <-reader, net.ErrClosed)
			errorIs(t, "Write", <-writer, net.ErrClosed)
		}
	})
}
