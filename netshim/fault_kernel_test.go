//go:build unix

package netshim_test

import (
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

// onDescriptor runs fn on a socket's descriptor, which turns off its short-read shortcut.
func onDescriptor(t *testing.T, socket any, fn func(fd int) error) {
	t.Helper()
	var err error
	noError(t, rawOf(t, socket).Control(func(fd uintptr) { err = fn(int(fd)) }))
	noError(t, err)
}

func descriptorOf(t *testing.T, socket any) (number int) {
	t.Helper()
	onDescriptor(t, socket, func(fd int) error { number = fd; return nil })
	return number
}

func isOpen(fd int) bool { return errOf(unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)) == nil }

func resetConn(t *testing.T, c net.Conn) {
	t.Helper()
	noError(t, c.(*netshim.TCPConn).SetLinger(0))
	noError(t, c.Close())
}

// expectIdle sleeps and fails if the process spends half that time computing.
// A busy machine only makes that less likely.
func expectIdle(t *testing.T) {
	t.Helper()
	const span = 60 * time.Millisecond
	used := func() time.Duration {
		var usage unix.Rusage
		noError(t, unix.Getrusage(unix.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for range 3 { // a collection may fall into one span, but not into all
		before := used()
		noError(t, timeshim.Sleep(span))
		if used()-before < span/2 {
			return
		}
	}
	t.Error("the process spins while every greenlet waits")
}

func TestReusedDescriptorGetsNothingMeantForItsFormerOwner(t *testing.T) {
	if !testkit.InChild(t) { // where no earlier test's descriptor is still to be freed
		return
	}
	onKernelStreams(t, func(t *testing.T, network string) {
		testkit.NeedPoller(t, "descriptor table of ours")
		l := listenOn(t, network)
		old, oldPeer := connPair(t, network)
		freshPeer := dialTo(t, l)
		number := descriptorOf(t, old)
		for { // take every lower number
			filler, err := os.Open(os.DevNull)
			noError(t, err)
			if int(closeLater(t, filler).Fd()) > number {
				break
			}
		}
		reader := parkCall(t, func() error { return readByte(old) })

		sendText(t, oldPeer, "stale")
		noError(t, old.Close())
		fresh := acceptFrom(t, l)
		if got := descriptorOf(t, fresh); got != number {
			t.Fatalf("accepted descriptor %d, want %d again", got, number)
		}
		sendText(t, freshPeer, "fresh")
		errorIs(t, "Read", readByte(old), net.ErrClosed)
		errorIs(t, "Write", errOf(old.Write([]byte("stale"))), net.ErrClosed)
		errorIs(t, "Close", old.Close(), net.ErrClosed)
		errorIs(t, "parked Read", reader.outcome(t), net.ErrClosed)

		expectText(t, fresh, "fresh")
		parkCall(t, func() error { return netshim.WaitHangup(fresh) })
		sendText(t, fresh, "reply")
		expectText(t, freshPeer, "reply")
	})
}

func TestDuplicateOfAClosedSocketIsNotWatched(t *testing.T) {
	onKernelStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		reader := parkCall(t, func() error { return readByte(c) })
		duplicate, err := unix.FcntlInt(uintptr(descriptorOf(t, c)), unix.F_DUPFD_CLOEXEC, 0)
		noError(t, err)
		defer unix.Close(duplicate)
		noError(t, c.Close())
		sendText(t, peer, "x")
		reader.Kill()
		errorIs(t, "Read", reader.outcome(t), net.ErrClosed)
		parkCall(t, func() error { return readByte(peer) })
		expectIdle(t)
	})
}

// A level-triggered poller repeats all of these for as long as they hold.
func TestUnreadDataAndHangupsDoNotSpin(t *testing.T) {
	onKernelStreams(t, func(t *testing.T, network string) {
		abandoned, leaver := connPair(t, network)
		reader := parkCall(t, func() error { return readByte(abandoned) })
		noError(t, leaver.Close())
		errorIs(t, "Read", reader.outcome(t), io.EOF)

		watched, talker := connPair(t, network)
		parkCall(t, func() error { return netshim.WaitHangup(watched) })
		sendText(t, talker, "unread")

		stuck, halfCloser := connPair(t, network)
		parkCall(t, func() error { return errOf(stuck.Write(flood)) })
		noError(t, shutWrite(halfCloser))
		expectIdle(t)
		noError(t, halfCloser.Close())
	}, losingWrites(t))
}

func TestDataAndResetInOneEvent(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		c, peer := connPair(t, "tcp")
		reader := parkCall(t, func() error { return errOf(io.ReadAll(c)) })
		sendText(t, peer, "0123456789")
		resetConn(t, peer)
		errorIs(t, "Read", reader.outcome(t), syscall.ECONNRESET)
	})
}

func TestReadGoesOnPastTheUrgentMark(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		c, peer := connPair(t, "tcp")
		reader := parkCall(t, func() error { expectText(t, c, "beforeafter"); return nil })
		sendText(t, peer, "before")
		onDescriptor(t, peer, func(fd int) error { return unix.Sendto(fd, []byte("!"), unix.MSG_OOB, nil) })
		sendText(t, peer, "after")
		noError(t, reader.outcome(t))
	})
}

func TestReadGoesOnPastPassedDescriptors(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		c, peer := connPair(t, "unix")
		file, err := os.Open(os.DevNull)
		noError(t, err)
		defer file.Close()
		reader := parkCall(t, func() error { expectText(t, c, "beforeafter"); return nil })
		onDescriptor(t, peer, func(fd int) error {
			return unix.Sendmsg(fd, []byte("before"), unix.UnixRights(int(file.Fd())), nil, 0)
		})
		sendText(t, peer, "after")
		noError(t, reader.outcome(t))
	})
}

// After a short read the next one may park without looking. Here its time runs
// out before the hub has polled, with data that was waiting all along.
func TestReadThatSkippedItsSystemCallDoesNotTimeOutOnWaitingData(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		testkit.NeedPoller(t, "read that does not park")
		c, peer := connPair(t, "tcp")
		reader := parkCall(t, func() error { expectText(t, c, "short"); return nil })
		sendText(t, peer, "short")
		noError(t, reader.outcome(t))
		sendText(t, peer, "waiting")
		awaitArrival(t, c)
		noError(t, greenlet.Timeout(0, func() error { expectText(t, c, "waiting"); return nil }))

		sendText(t, peer, "waiting")
		awaitArrival(t, c)
		greenlet.Spawn(func() error { return c.SetReadDeadline(longAgo) })
		expectText(t, c, "waiting")
	})
}

func TestPollerErrorFailsTheWaiterAndNotTheHub(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		c, peer := connPair(t, "unix")
		broken, _ := connPair(t, "unix")
		null, err := os.Open(os.DevNull) // which epoll refuses, and poll calls always ready
		noError(t, err)
		defer null.Close()
		onDescriptor(t, broken, func(fd int) error { return unix.Dup2(int(null.Fd()), fd) })
		reader := parkCall(t, func() error { return readByte(c) })

		noError(t, broken.SetReadDeadline(timeshim.Now().Add(moment)))
		if rawOf(t, broken).Read(never) == nil {
			t.Error("raw Read succeeded though its callback never did")
		}
		sendText(t, peer, "x")
		noError(t, reader.outcome(t))
	})
}

func TestCancelledDialsNeverSucceedOrLeak(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		address := refusingAddress(t)
		before := testkit.OpenDescriptors(t)
		hubtest.Run(t, func() {
			for i := range 100 {
				dial := startCall(func() error { return errOf(netshim.Dial("tcp", address)) })
				for range 1 + i%3 {
					noError(t, greenlet.Yield())
				}
				if i%4 != 0 {
					dial.Kill()
				}
				if err := dial.outcome(t); !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, hub.ErrKilled) {
					t.Fatalf("Dial: %v, want it refused or killed", err)
				}
			}
		}, opts...)
		if after := testkit.OpenDescriptors(t); after > before {
			t.Errorf("%d descriptors, up from %d", after, before)
		}
	})
}

func TestDescriptorIsGoneWhenCloseReturns(t *testing.T) {
	onKernelStreams(t, func(t *testing.T, network string) {
		testkit.NeedPoller(t, "way to drop a write that is under way")
		c, _ := connPair(t, network)
		number := descriptorOf(t, c)
		parkCall(t, func() error { return readByte(c) })
		parkCall(t, func() error { return errOf(c.Write(flood)) })
		noError(t, c.Close())
		if isOpen(number) {
			t.Error("the descriptor is still open")
		}
	})
}

func TestRawCallbackRunsFirstAndHoldsTheDescriptor(t *testing.T) {
	onKernelStreams(t, func(t *testing.T, network string) {
		testkit.NeedPoller(t, "raw calls that wait")
		c, peer := connPair(t, network)
		calls := 0
		reader := parkCall(t, func() error {
			return rawOf(t, c).Read(func(fd uintptr) bool {
				calls++
				return errOf(unix.Read(int(fd), make([]byte, 1))) == nil
			})
		})
		if calls == 0 {
			t.Error("raw Read waited before its first callback")
		}
		sendText(t, peer, "x")
		noError(t, reader.outcome(t))

		number := descriptorOf(t, c)
		onDescriptor(t, c, func(fd int) error {
			noError(t, c.Close())
			return errOf(unix.Getsockname(fd))
		})
		if isOpen(number) {
			t.Error("the descriptor outlived the callback")
		}
	})
}

func TestForgottenConnIsClosedByTheCollector(t *testing.T) {
	onKernelStreams(t, func(t *testing.T, network string) {
		l := listenOn(t, network)
		noError(t, startCall(func() error {
			forgotten, err := netshim.Dial(network, l.Addr().String())
			noError(t, err)
			// Waiting once puts it in the poller, which must not keep it alive.
			errorIs(t, "Read", greenlet.Timeout(moment, func() error { return readByte(forgotten) }), hub.ErrTimeout)
			return nil
		}).outcome(t))
		peer := acceptFrom(t, l)
		reader := startCall(func() error { return readByte(peer) })
		for i := 0; i < 500 && !reader.Dead(); i++ {
			runtime.GC()
			noError(t, timeshim.Sleep(moment))
		}
		errorIs(t, "the peer's Read", reader.outcome(t), io.EOF)
	})
}

func TestIdleConnsReleaseEverything(t *testing.T) {
	const pairs = 150
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		l := listenOn(t, "tcp")
		before := testkit.OpenDescriptors(t)
		closed := 0
		hubtest.Run(t, func() {
			for range pairs {
				for _, c := range []net.Conn{dialTo(t, l), acceptFrom(t, l)} {
					startCall(func() error {
						defer func() { closed++; _ = c.Close() }()
						return netshim.WaitReadable(c)
					})
				}
			}
			noError(t, greenlet.Yield())
		}, opts...)
		if after := testkit.OpenDescriptors(t); closed != 2*pairs || after > before {
			t.Errorf("%d of %d closed; %d descriptors, %d before", closed, 2*pairs, after, before)
		}
	})
}
