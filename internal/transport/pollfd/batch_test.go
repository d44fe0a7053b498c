//go:build unix

package pollfd

import (
	"errors"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/poller"
)

// batching runs body in a hub that batches, on each back end.
func batching(t *testing.T, body func(t *testing.T)) {
	if native.Patch != nil {
		t.Skip("a patched build does not batch")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, backend := range poller.Backends() {
		t.Run(backend.String(), func(t *testing.T) {
			hubtest.Run(t, func() {
				must(t, greenlet.Timeout(20*time.Second, func() error { body(t); return nil }))
			}, hub.WithBaton(hub.ChannelBaton), hub.WithPoller(backend))
		})
	}
}

// buffered takes what fd's kernel holds, without switching.
func buffered(fd *FD) string {
	buf := make([]byte, 64)
	n, _ := unix.Read(fd.sysfd, buf)
	return string(buf[:max(n, 0)])
}

// An interruption starts op, a call on fd, and returns what ends it early.
type interruption struct {
	want  error
	start func(fd *FD, op func() error) (c *call, interrupt func())
}

var interruptions = map[string]interruption{
	"kill": {greenlet.ErrKilled, func(_ *FD, op func() error) (*call, func()) {
		c := start(op)
		return c, func() { c.Kill() }
	}},
	"timeout": {fault.ErrTimeout, func(_ *FD, op func() error) (*call, func()) {
		// No timer fires within a pass, so this cancels a scope as a timer would.
		var expire func(error)
		c := start(func() error {
			return core.WithCancel(func(cancel func(error)) error { expire = cancel; return op() })
		})
		return c, func() { expire(fault.ErrTimeout) }
	}},
	"deadline": {os.ErrDeadlineExceeded, func(fd *FD, op func() error) (*call, func()) {
		return start(op), func() { _ = setDeadlines(fd, longAgo) }
	}},
	"Close": {net.ErrClosed, func(fd *FD, op func() error) (*call, func()) {
		return start(op), func() { _ = fd.Close() }
	}},
}

func eachInterruption(t *testing.T, body func(t *testing.T, in interruption)) {
	for name, in := range interruptions {
		t.Run(name, func(t *testing.T) { batching(t, func(t *testing.T) { body(t, in) }) })
	}
}

func writing(fd *FD, text string, n *int) func() error {
	fd.Pacer().BatchWrites(true)
	return func() (err error) { *n, err = fd.Write([]byte(text)); return err }
}

func TestBatchedWriteInterruptedBeforeItsCallSendsNothing(t *testing.T) {
	eachInterruption(t, func(t *testing.T, in interruption) {
		fd, peer := streamPair(t)
		var n int
		c, interrupt := in.start(fd, writing(fd, "reply", &n))
		start(func() error { interrupt(); return nil })
		wantError(t, "Write", c.result(), in.want)
		if got := buffered(peer); n != 0 || got != "" {
			t.Errorf("Write counted %d bytes and sent %q, want none", n, got)
		}
	})
}

func TestBatchedWriteInterruptedAfterItsCallSucceeds(t *testing.T) {
	eachInterruption(t, func(t *testing.T, in interruption) {
		fd, peer := streamPair(t)
		var n int
		c, interrupt := in.start(fd, writing(fd, "reply", &n))
		must(t, greenlet.Yield())
		if got := buffered(peer); got != "" {
			t.Fatalf("%q was sent before the pass ended", got)
		}
		must(t, greenlet.Yield())
		if got := buffered(peer); got != "reply" || c.Dead() {
			t.Fatalf("sent %q, and Write has returned: %v; want it sent and still parked", got, c.Dead())
		}
		interrupt()
		_ = c.Wait()
		if c.err != nil || n != len("reply") {
			t.Errorf("Write = %d, %v, want all of it", n, c.err)
		}
	})
}

func TestTimeoutThatPassesWhileABatchedWriteIsParkedCutsNothingShort(t *testing.T) {
	batching(t, func(t *testing.T) {
		const limit = 50 * time.Millisecond
		fd, peer := streamPair(t)
		var n int
		c := start(func() error { return greenlet.Timeout(limit, writing(fd, "reply", &n)) })
		start(func() error { time.Sleep(limit); return nil })
		must(t, c.result())
		wantRead(t, peer, "reply")
	})
}

func TestBatchedWriteOutlivesASoonerDeadlineAndAFullBuffer(t *testing.T) {
	batching(t, func(t *testing.T) {
		fd, peer := streamPair(t)
		var n int
		c := start(writing(fd, "reply", &n))
		start(func() error { return fd.SetDeadline(Write, time.Now().Add(time.Hour)) })
		must(t, c.result())
		wantRead(t, peer, "reply")

		fill(fd)
		c = start(writing(fd, "later", &n))
		start(func() error {
			err := errors.Join(greenlet.Yield(), greenlet.Yield())
			for buffered(peer) != "" {
			}
			return err
		})
		must(t, c.result())
		wantRead(t, peer, "later")
	})
}

func TestBatchedWriteThatIsSentLaterKeepsItsData(t *testing.T) {
	batching(t, func(t *testing.T) {
		for name, delay := range map[string]func(*FD) error{
			"a sooner deadline": func(fd *FD) error { return fd.SetDeadline(Write, time.Now().Add(time.Hour)) },
			"a full buffer":     func(fd *FD) error { fill(fd); return nil },
		} {
			fd, peer := streamPair(t)
			fd.Pacer().BatchWrites(true)
			shared := []byte("reply")
			writer := start(func() error { _, err := fd.Write(shared); return err })
			must(t, start(func() error {
				copy(shared, "other")
				return delay(fd)
			}).result())
			var got string
			for !strings.HasSuffix(got, "reply") && !strings.HasSuffix(got, "other") {
				more, err := read(peer)
				must(t, err)
				got = got[max(0, len(got)-len(shared)):] + more
			}
			must(t, writer.result())
			if !strings.HasSuffix(got, "reply") {
				t.Errorf("after %s, Write sent what its buffer held later", name)
			}
		}
	})
}

func TestBatchedWriteWithNothingElseReadyDoesNotSwitch(t *testing.T) {
	batching(t, func(t *testing.T) {
		fd, _ := streamPair(t)
		var n int
		switched := false
		core.CurrentHub().Microtask(func() { switched = true })
		must(t, writing(fd, "reply", &n)())
		if switched {
			t.Error("Write switched")
		}
	})
}

func TestBatchedReadInterruptedBeforeItsCallLosesNothing(t *testing.T) {
	eachInterruption(t, func(t *testing.T, in interruption) {
		fd, peer := streamPair(t)
		other, otherPeer := streamPair(t)
		sysfd, err := unix.Dup(fd.sysfd)
		must(t, err)
		twin := adopt(t, sysfd)
		c, interrupt := in.start(fd, func() error { _, err := read(fd); return err })
		bystander := start(func() error { _, err := read(other); return err })
		awaitParked(t, other, 1)
		send(t, peer, "request")
		send(t, otherPeer, "request")
		interrupt()
		outlastPollInterval()
		want, left := in.want, "request"
		if errors.Is(want, os.ErrDeadlineExceeded) { // data that came in time wins, as without a batch
			want, left = nil, ""
		}
		wantError(t, "Read", c.result(), want)
		must(t, bystander.result())
		if got := buffered(twin); got != left {
			t.Errorf("the socket holds %q, want %q", got, left)
		}
	})
}

func TestBatchedReadInterruptedAfterItsCallSucceeds(t *testing.T) {
	eachInterruption(t, func(t *testing.T, in interruption) {
		fd, peer := streamPair(t)
		other, otherPeer := streamPair(t)
		var got string
		c, interrupt := in.start(fd, func() (err error) { got, err = read(fd); return err })
		start(func() error { _, err := read(other); return err })
		awaitParked(t, other, 1)
		send(t, peer, "request")
		send(t, otherPeer, "request")
		for !fd.sides[Read].request.done { // a yielder stays ahead of those that a poll wakes
			must(t, greenlet.Yield())
		}
		interrupt()
		_ = c.Wait()
		if c.err != nil || got != "request" {
			t.Errorf("Read = %q, %v, want the request", got, c.err)
		}
	})
}

func TestBatchedReadersCanShareABuffer(t *testing.T) {
	batching(t, func(t *testing.T) {
		shared := make([]byte, 64)
		var readers []*call
		peers := map[string]*FD{}
		for _, want := range []string{"one", "two", "three"} {
			fd, peer := streamPair(t)
			peers[want] = peer
			readers = append(readers, start(func() error {
				n, err := fd.Read(shared)
				if got := string(shared[:n]); got != want {
					t.Errorf("read %q, want %q", got, want)
				}
				return err
			}))
			awaitParked(t, fd, 1)
		}
		for text, peer := range peers {
			send(t, peer, text)
		}
		for _, c := range readers {
			must(t, c.result())
		}
	})
}

func TestBatchedEchoesAllocateNothing(t *testing.T) {
	batching(t, func(t *testing.T) {
		var clients []*FD
		for range 4 {
			fd, client := streamPair(t)
			fd.Pacer().BatchWrites(true)
			clients = append(clients, client)
			defer start(func() error {
				buf, hungUp := make([]byte, 64), func() {}
				for {
					n, err := fd.Read(buf)
					if err != nil {
						return err
					}
					fd.OnHangup(hungUp)()
					if _, err := fd.Write(buf[:n]); err != nil {
						return err
					}
				}
			}).Kill()
		}
		buf := make([]byte, 8)
		allocs := testing.AllocsPerRun(200, func() {
			for _, op := range [...]func(*FD, []byte) (int, error){(*FD).Write, (*FD).Read} {
				for _, client := range clients {
					_, err := op(client, buf)
					must(t, err)
				}
			}
		})
		if allocs != 0 {
			t.Errorf("a round of echoes allocated %v times", allocs)
		}
	})
}

func TestPastDeadlineOnAParkedReadBeatsLaterData(t *testing.T) {
	batching(t, func(t *testing.T) {
		for _, skipsRead := range []bool{false, true} {
			fd, peer := tcpPair(t)
			reading := func() error { _, err := read(fd); return err }
			if skipsRead {
				c := start(reading)
				awaitParked(t, fd, 1)
				send(t, peer, "short")
				must(t, c.result())
			}
			c := start(reading)
			awaitParked(t, fd, 1)
			must(t, fd.SetDeadline(Read, longAgo))
			send(t, peer, "late")
			outlastPollInterval()
			wantError(t, "Read", c.result(), os.ErrDeadlineExceeded)
			must(t, fd.SetDeadline(Read, time.Time{}))
			wantRead(t, fd, "late")
		}
	})
}

// outlastPollInterval keeps the baton for longer than a hub goes between polls, so that a poll
// comes before the next greenlet runs.
func outlastPollInterval() { time.Sleep(2 * time.Millisecond) }
