//go:build linux

package patched

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/monkey"
)

const callsPerSwitch = 64

// hubSwitches is switches with no switch of its own, which would end a run of calls.
func hubSwitches(fn func()) bool {
	before := core.CurrentHub().Switches()
	fn()
	return core.CurrentHub().Switches() != before
}

func TestYieldForFairnessFallsOnARead(t *testing.T) {
	green(t, func() {
		for replies := 1; replies <= 4; replies++ {
			near, far := connected(t)
			must(far.Write(make([]byte, 2*callsPerSwitch)))
			reads, writes := false, false
			for range 2 * callsPerSwitch {
				reads = hubSwitches(func() { must(near.Read([]byte{0})) }) || reads
				for range replies {
					writes = hubSwitches(func() { must(near.Write([]byte{1})) }) || writes
				}
			}
			equal(t, "a Read switched", reads, true)
			equal(t, "a Write switched", writes, false)
		}
	})
}

func TestRunOfWritesAloneYieldsOnceItsDataHasGone(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		runtime.Gosched()
		shared := []byte{1}
		go clear(shared)
		writes := 1
		for writes < 1000 && !hubSwitches(func() { must(near.Write(shared)) }) {
			writes++
		}
		equal(t, "Writes until one switched", writes, callsPerSwitch+1)
		check(near.Close())
		equal(t, "what was sent", string(must(io.ReadAll(far))), strings.Repeat("\x01", writes))
	})
}

// setDeadlineSoon gives c a read deadline, and returns what keeps the baton until Go has seen it pass.
func setDeadlineSoon(c interface{ SetReadDeadline(time.Time) error }) (stayBusy func()) {
	for {
		deadline := time.Now().Add(20 * moment)
		check(c.SetReadDeadline(deadline))
		if time.Now().Before(deadline) {
			return func() { compute(time.Until(deadline) + 30*moment) }
		}
	}
}

func TestAllThatArrivedBeforeTheDeadlineIsRead(t *testing.T) {
	const size = 20 << 10
	readers := map[string]func(net.Conn) (int64, error){
		"Read": func(c net.Conn) (int64, error) {
			return io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{c}, make([]byte, 100))
		},
		"splice": func(c net.Conn) (int64, error) {
			sink, _ := connected(t)
			return io.Copy(sink, c)
		},
	}
	green(t, func() {
		for name, readAll := range readers {
			for _, parked := range []bool{false, true} {
				near, far := connected(t)
				echo(near, far)
				stayBusy := setDeadlineSoon(near)
				answer := func() {
					must(far.Write(make([]byte, size)))
					check(far.Close())
					stayBusy()
				}
				if parked {
					go answer()
				} else {
					answer()
				}
				n, err := readAll(near)
				if n != size || err != nil {
					t.Errorf("%s, parked: %v: got %d bytes, %v; want %d and the end", name, parked, n, err, size)
				}
			}
		}
	}, hub.WithStallThreshold(0))
}

func TestDeadlineStillEndsReads(t *testing.T) {
	green(t, func() {
		piece := make([]byte, 1000)
		keepSending := func(near, far net.Conn) (err error) {
			setDeadlineSoon(near)()
			for i := 0; i < 10000 && err == nil; i++ {
				must(far.Write(piece))
				must(far.Write(piece))
				_, err = near.Read(piece)
			}
			return err
		}
		matches(t, keepSending(connected(t)), os.ErrDeadlineExceeded)

		datagrams := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		defer datagrams.Close()
		sender := must(net.Dial("udp", datagrams.LocalAddr().String()))
		defer sender.Close()
		check(datagrams.SetReadBuffer(32 << 10))
		matches(t, keepSending(datagrams, sender), os.ErrDeadlineExceeded)

		near, far := connected(t)
		setDeadlineSoon(near)
		for range 2 { // the second time, data has come too late
			_, err := near.Read(piece)
			matches(t, err, os.ErrDeadlineExceeded)
			must(far.Write(piece))
		}
		check(near.SetReadDeadline(time.Unix(1, 0)))
		_, err := near.Read(piece)
		matches(t, err, os.ErrDeadlineExceeded)
	}, hub.WithStallThreshold(0))
}

func TestSocketThatWasMadeBlockingStillParks(t *testing.T) {
	type socket interface{ File() (*os.File, error) }
	green(t, func() {
		l := listen(t)
		near, _ := connected(t)
		original := must(listen(t).(socket).File())
		defer original.Close()
		inherited := must(net.FileListener(original))
		defer inherited.Close()
		fail := func(_ any, err error) error { return err }
		for name, call := range map[string]struct {
			twin *os.File
			run  func() error
		}{
			"Accept":    {must(l.(socket).File()), func() error { return fail(l.Accept()) }},
			"inherited": {original, func() error { return fail(inherited.Accept()) }},
			"Read":      {must(near.(socket).File()), func() error { return fail(near.Read([]byte{0})) }},
			"Write":     {must(near.(socket).File()), func() error { return fail(near.Write(make([]byte, 32<<20))) }},
		} {
			check(syscall.SetNonblock(int(call.twin.Fd()), false))
			check(call.twin.Close())
			t.Log(name)
			matches(t, greenlet.Timeout(5*moment, call.run), greenlet.ErrTimeout)
		}
	})
}

func TestRequestAvoidsAKeptConnectionWhoseCloseHasArrived(t *testing.T) {
	needPatch(t)
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		server := start(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { must(io.Copy(io.Discard, r.Body)) }))
		run(t, func() {
			client := server.Client()
			defer client.CloseIdleConnections()
			post := func(when string, body io.Reader) {
				response, err := client.Post(server.URL, "text/plain", body)
				if err != nil {
					t.Errorf("%s, closed %s: %v", server.URL, when, err)
					return
				}
				check(response.Body.Close())
			}
			closeKept := func() {
				var closed atomic.Bool
				monkey.Go(func() { server.CloseClientConnections(); closed.Store(true) })
				for !closed.Load() { //nolint:revive // the hub is busy
				}
			}
			post("never", strings.NewReader("first"))
			closeKept()
			post("in the pool", bufio.NewReader(strings.NewReader("cannot be rewound")))
			go closeKept()
			post("after it was taken", strings.NewReader("can be rewound"))
		}, hub.WithStallThreshold(0))
		server.Close()
	}
}

func TestCapturedOutputSwitchesOnlyWhenItsPipeIsFull(t *testing.T) {
	const fits, loggers, lines = 40 << 10, 4, 1000
	var copied int64
	var switchedEarly bool
	green(t, func() {
		r, restore := redirectStdout(t)
		var reader, writers sync.WaitGroup
		reader.Go(func() { copied = must(io.Copy(io.Discard, r)) })
		switchedEarly = hubSwitches(func() { must(os.Stdout.Write(make([]byte, fits))) })
		logger := log.New(os.Stdout, "", 0)
		for range loggers {
			writers.Go(func() {
				for i := range lines {
					logger.Printf("%099d", i)
					must(fmt.Printf("%099d\n", i))
				}
			})
		}
		writers.Wait()
		restore()
		reader.Wait()
	})
	equal(t, "a print that fitted switched", switchedEarly, false)
	equal(t, "bytes", copied, fits+loggers*lines*200)
}

// ownWrapper is a connection whose NetConn method never leads to a socket.
type ownWrapper struct{ net.Conn }

func (w ownWrapper) NetConn() net.Conn { return w }

func TestCycleOfWrappersDoesNotStopARequest(t *testing.T) {
	green(t, func() {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { must(io.WriteString(w, "hello")) }))
		defer server.Close()
		client := server.Client()
		client.Transport.(*http.Transport).DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
			c, err := net.Dial(network, address)
			return ownWrapper{c}, err
		}
		for range 2 {
			equal(t, "reply", fetch(client, server.URL), "hello")
		}
	})
}
