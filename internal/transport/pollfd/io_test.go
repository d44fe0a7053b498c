//go:build unix

package pollfd

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/poller"
	"github.com/greenhub/greenhub/timeshim"
)

func readAll(t testing.TB, fd *FD) []byte {
	t.Helper()
	var all []byte
	for buf := make([]byte, 32<<10); ; {
		n, err := fd.Read(buf)
		must(t, err)
		if n == 0 {
			return all
		}
		all = append(all, buf[:n]...)
	}
}

func TestLargeWritesDoNotInterleave(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := streamPair(t)
		var want []byte
		var last *call
		for i := range 4 {
			block := bytes.Repeat([]byte{byte(i)}, 1<<20)
			want = append(want, block...)
			last = start(func() error { _, err := a.Write(block); return err })
		}
		start(func() error { return errors.Join(last.result(), a.Close()) })
		if got := readAll(t, b); !bytes.Equal(got, want) {
			t.Errorf("got %d bytes, not the %d written in order", len(got), len(want))
		}
	})
}

func TestWriteCutShortCountsWhatItSent(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := streamPair(t)
		data := make([]byte, 4<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		var sent int
		writer := start(func() (err error) { sent, err = a.Write(data); return err })
		awaitParked(t, a, 1)
		must(t, a.SetDeadline(Write, longAgo))
		wantError(t, "Write", writer.result(), os.ErrDeadlineExceeded)
		must(t, a.Close())
		if got := readAll(t, b); sent == 0 || !bytes.Equal(got, data[:sent]) {
			t.Errorf("Write counted %d bytes, and the peer got %d", sent, len(got))
		}
	})
}

func TestReadersTakeTurnsInOrder(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := streamPair(t)
		got := make([]byte, 5)
		var readers []*call
		for i := range got {
			readers = append(readers, start(func() error { _, err := a.Read(got[i : i+1]); return err }))
		}
		awaitParked(t, a, 5)
		must(t, a.SetDeadline(Read, timeshim.Now().Add(time.Hour))) // wakes all; none may lose its place
		awaitParked(t, a, 5)
		readers[0].Kill() // the holder
		readers[2].Kill() // one in the queue
		send(t, b, "abcd")
		wantRead(t, a, "d") // a newcomer goes last
		if want := []byte{0, 'a', 0, 'b', 'c'}; !slices.Equal(got, want) {
			t.Errorf("readers got %q, want %q", got, want)
		}
	})
}

func TestKilledHeirPassesTheTurnOn(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := streamPair(t)
		var heir, next *call
		must(t, a.RawRead(func(uintptr) bool {
			heir = start(func() error { return blockers["Read"](a) })
			next = start(func() error { wantRead(t, a, "x"); return nil })
			awaitParked(t, a, 2)
			heir.Kill() // it is handed the turn before it runs again
			send(t, b, "x")
			return true
		}))
		wantError(t, "heir", heir.result(), hub.ErrKilled)
		must(t, next.result())
	})
}

func TestEventBetweenCallAndParkIsKept(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := streamPair(t)
		calls := 0
		must(t, a.RawRead(func(uintptr) bool {
			calls++
			switch calls {
			case 1:
				send(t, b, "x") // this park registers
			case 2:
				// The poll back end reports only what is armed.
				must(t, a.registrations[0].Arm(poller.Readable))
				send(t, b, "y")
				eventually(t, a, func() bool { return a.edge[Read] })
				_, err := unix.Read(a.sysfd, make([]byte, 8)) // so that no second event can come
				must(t, err)
			}
			return calls == 3
		}))
	})
}

func TestEmptyCalls(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := socketPair(t, unix.SOCK_DGRAM)
		_, err := a.Write(nil)
		must(t, err)
		must(t, b.WaitReady(Read))

		must(t, setDeadlines(b, longAgo))
		_, err = b.Read(nil)
		must(t, err)
		_, err = b.Write(nil)
		wantError(t, "empty Write", err, os.ErrDeadlineExceeded)

		must(t, setDeadlines(b, time.Time{}))
		wantRead(t, b, "") // the empty Read left the datagram alone
	})
}

func TestDoRetriesOnlyInterruptions(t *testing.T) {
	a, _ := streamPair(t)
	results := []error{unix.EINTR, unix.EINTR, unix.EPERM, nil}
	err := a.Do(Write, "test", func(int) (err error) {
		err, results = results[0], results[1:]
		return err
	})
	wantError(t, "Do", err, unix.EPERM)
}

func TestPanickingCallbackLeavesNothingHeld(t *testing.T) {
	a, b := streamPair(t)
	for _, fn := range []func() error{
		func() error { return a.Do(Read, "test", func(int) error { panic("test") }) },
		func() error { return a.Inspect(func(int) error { panic("test") }) },
		func() error { return a.RawRead(func(uintptr) bool { panic("test") }) },
		func() error { return a.RawControl(func(uintptr) { panic("test") }) },
	} {
		func() {
			defer func() { _ = recover() }()
			t.Errorf("returned %v instead of panicking", fn())
		}()
	}
	send(t, b, "x")
	wantRead(t, a, "x")
	must(t, a.Close())
	wantRead(t, b, "")
}

func TestPipeEndsWakeEachOther(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		pipe := func() (r, w *FD) {
			var fds [2]int
			must(t, unix.Pipe(fds[:]))
			return adopt(t, fds[0]), adopt(t, fds[1])
		}
		r, w := pipe()
		start(w.Close)
		wantRead(t, r, "")

		r, w = pipe()
		fill(w)
		start(r.Close)
		wantError(t, "Write", blockers["Write"](w), unix.EPIPE)
	})
}

func TestAlwaysReadyDescriptorYields(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := streamPair(t)
		must(t, b.Close())
		other := greenlet.Spawn(func() error { return nil })
		for range 1000 {
			wantRead(t, a, "")
		}
		if !other.Dead() {
			t.Error("1,000 reads gave no other greenlet a turn")
		}
	})
}

// echo starts an echoing peer, and returns a function that makes one round trip.
func echo(t testing.TB) (roundTrip func()) {
	a, b := tcpPair(t)
	start(func() error {
		for buf := make([]byte, 128); ; {
			n, err := b.Read(buf)
			if err == nil {
				_, err = b.Write(buf[:n])
			}
			if err != nil {
				return err
			}
		}
	})
	buf := make([]byte, 128)
	return func() {
		_, err := a.Write(buf[:64])
		if err == nil {
			_, err = a.Read(buf)
		}
		if err == nil {
			err = a.SetDeadline(Read, timeshim.Now().Add(time.Hour))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestSteadyReadAndWriteDoNotAllocate(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		if allocs := testing.AllocsPerRun(500, echo(t)); allocs != 0 {
			t.Errorf("%v allocations a round trip", allocs)
		}
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	b.ReportAllocs()
	must(b, hub.Run(func() error {
		for roundTrip := echo(b); b.Loop(); {
			roundTrip()
		}
		return nil
	}))
}
