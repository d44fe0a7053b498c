//go:build unix

package poller_test

import (
	"errors"
	"math"
	"runtime"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/poller"
)

func TestTokenComesBackWhole(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		a, b := socketPair(t)
		b.send(t, "already there")
		for _, tok := range []poller.Token{0, 1, 1 << 31, 1 << 32, 1 << 63, 0x0123456789abcdef, math.MaxUint64} {
			watch(t, p, a, tok, poller.Readable)
			expect(t, p, tok, poller.Readable)
			must(t, p.Remove(a.fd))
		}
	})
}

func TestEventIsReportedOnce(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		a, b := socketPair(t)
		watch(t, p, a, 1, poller.Readable)
		expectNone(t, p, poller.Readable)
		for range 3 {
			b.send(t, "x")
			expect(t, p, 1, poller.Readable)
			expectNone(t, p, poller.Readable)
			_, err := unix.Read(a.fd, make([]byte, 8))
			must(t, err)
			must(t, p.Arm(a.fd, poller.Readable))
		}
	})
}

func TestWritableOnceDrained(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		a, b := socketPair(t)
		chunk := make([]byte, 4096)
		for err := error(nil); err == nil; {
			_, err = unix.Write(a.fd, chunk)
		}
		watch(t, p, a, 1, poller.Readable|poller.Writable)
		expectNone(t, p, poller.Writable)

		b.send(t, "x") // must not use up the interest in writing
		expect(t, p, 1, poller.Readable)
		for err := error(nil); err == nil; {
			_, err = unix.Read(b.fd, chunk)
		}
		expect(t, p, 1, poller.Writable)
	})
}

func TestSmallBufferLosesNothing(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		pending := map[poller.Token]bool{}
		for tok := range poller.Token(40) {
			a, b := socketPair(t)
			watch(t, p, a, tok, poller.Readable)
			b.send(t, "x")
			pending[tok] = true
		}
		buf := make([]poller.Event, 3)
		for len(pending) > 0 {
			n, err := p.Wait(buf, -1)
			must(t, err)
			for _, event := range buf[:n] {
				if event.Events&poller.Readable != 0 {
					delete(pending, event.Token)
				}
			}
		}
		expectNone(t, p, poller.Readable)
	})
}

func TestAddAndArmReachARunningWait(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		a, b := socketPair(t)
		b.send(t, "x")
		added := make(chan error, 1)
		go func() {
			awaitWait(t, "TestAddAndArmReachARunningWait")
			added <- errors.Join(p.Add(a.fd, 1), p.Arm(a.fd, poller.Readable))
		}()
		expect(t, p, 1, poller.Readable)
		must(t, <-added)
	})
}

func TestHalfCloseBehindDataIsAHangup(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		if p.Backend() == poller.Poll && runtime.GOOS != "linux" && runtime.GOOS != "freebsd" {
			t.Skip("poll cannot see a half close here")
		}
		a, b := tcpPair(t)
		watch(t, p, a, 1, poller.Hangup)
		b.send(t, "x")
		expectNone(t, p, poller.Hangup)
		must(t, unix.Shutdown(b.fd, unix.SHUT_WR))
		expect(t, p, 1, poller.Hangup|poller.Readable)
	})
}

func TestHangupIsNotRepeated(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		r, w := pipe(t)
		watch(t, p, r, 1, poller.Readable|poller.Urgent)
		w.close()
		expect(t, p, 1, poller.Hangup|poller.Readable)
		expectNone(t, p, poller.Hangup)
	})
}

func TestResetWakesBothDirections(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		a, b := tcpPair(t)
		watch(t, p, a, 1, poller.Readable)
		must(t, unix.SetsockoptLinger(b.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}))
		b.close()
		want := poller.Readable | poller.Writable
		if runtime.GOOS == "linux" {
			want |= poller.Failed | poller.Hangup
		}
		expect(t, p, 1, want)
	})
}

func TestUrgentData(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		if p.Backend() == poller.Kqueue || runtime.GOOS == "darwin" {
			t.Skip("neither kqueue nor the poll of macOS reports urgent data")
		}
		a, b := tcpPair(t)
		watch(t, p, a, 1, poller.Readable|poller.Urgent)
		b.send(t, "x")
		if events := expect(t, p, 1, poller.Readable); events&poller.Urgent != 0 {
			t.Fatal("ordinary data was reported as urgent")
		}
		must(t, unix.Sendto(b.fd, []byte("!"), unix.MSG_OOB, nil))
		expect(t, p, 1, poller.Urgent|poller.Readable)
	})
}

func TestRemoveSilencesADuplicatedDescriptor(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		a, b := socketPair(t)
		fd, err := unix.Dup(a.fd)
		must(t, err)
		duplicate := adopt(t, fd)
		watch(t, p, a, 1, poller.Readable)
		must(t, p.Remove(a.fd))
		a.close()
		b.send(t, "x")
		expectNone(t, p, anything)

		watch(t, p, duplicate, 2, poller.Readable)
		expect(t, p, 2, poller.Readable)
	})
}

func TestRunningWaitDoesNotKeepARemovedFileOpen(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		var returns atomic.Int32
		stop := waitInBackground(t, p, func() { returns.Add(1) })
		defer stop()
		for range 50 {
			a, b := socketPair(t)
			awaitWait(t, "waitInBackground")
			before := returns.Load()
			watch(t, p, a, 1, poller.Readable)
			testkit.Await(t, "the wait has noticed the descriptor", func() bool { return returns.Load() > before })
			awaitWait(t, "waitInBackground")
			must(t, p.Remove(a.fd))
			a.close()
			if n, err := unix.Read(b.fd, make([]byte, 1)); n != 0 || err != nil {
				t.Fatalf("peer read %d, %v straight after the close; want end of file", n, err)
			}
			b.close()
		}
	})
}
