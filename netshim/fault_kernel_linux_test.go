package netshim_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

// stallingAddress returns the address of a listener whose backlog has no room,
// so that a connect to it stays in progress.
func stallingAddress(t *testing.T) string {
	t.Helper()
	l := listenOn(t, "tcp")
	onDescriptor(t, l, func(fd int) error { return unix.Listen(fd, 0) })
	dialTo(t, l)
	onDescriptor(t, l, func(fd int) error { // until the kernel has queued it
		for {
			if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
				return err
			}
		}
	})
	return l.Addr().String()
}

func TestConnectInProgressCanBeInterrupted(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		address := stallingAddress(t)
		dial := func() error { return errOf(netshim.Dial("tcp", address)) }
		errorIs(t, "Dial under Timeout", greenlet.Timeout(moment, dial), hub.ErrTimeout)
		before := testkit.OpenDescriptors(t)

		killed := parkCall(t, dial)
		killed.Kill()
		errorIs(t, "killed Dial", killed.outcome(t), hub.ErrKilled)

		ctx, cancel := context.WithCancel(t.Context())
		cancelled := parkCall(t, func() error { return errOf(netshim.DialContext(ctx, "tcp", address)) })
		cancel()
		errorIs(t, "cancelled Dial", cancelled.outcome(t), context.Canceled)

		ctx, cancel = context.WithTimeout(t.Context(), moment)
		defer cancel()
		errorIs(t, "Dial past its context", errOf(netshim.DialContext(ctx, "tcp", address)), context.DeadlineExceeded)

		err := errOf((&netshim.Dialer{Timeout: moment}).Dial("tcp", address))
		if timeout, _ := verdicts(err); !timeout {
			t.Errorf("Dial past Dialer.Timeout: %v, want a timeout", err)
		}
		noError(t, greenlet.Yield()) // none of them cancelled the caller
		if after := testkit.OpenDescriptors(t); after > before {
			t.Errorf("%d descriptors, up from %d", after, before)
		}
	})
}

// Shutting down a connecting socket makes it writable without connecting it.
// Taking the pending error first leaves only the missing peer to tell by.
func TestWritableIsNotProofOfConnection(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		testkit.NeedPoller(t, "connect of ours")
		address := stallingAddress(t)
		var socket int
		dialer := netshim.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
			return raw.Control(func(fd uintptr) { socket = int(fd) })
		}}
		dial := parkCall(t, func() error { return errOf(dialer.Dial("tcp", address)) })
		noError(t, unix.Shutdown(socket, unix.SHUT_RDWR))
		noError(t, errOf(unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_ERROR)))
		noError(t, timeshim.Sleep(5*moment)) // A false success has this long to come.
		dial.Kill()
		if dial.outcome(t) == nil {
			t.Error("Dial returned a socket with no peer")
		}
	})
}

func TestAcceptSurvivesAConnectionResetInTheBacklog(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		l := listenOn(t, "tcp")
		resetConn(t, dialTo(t, l))
		sendText(t, dialTo(t, l), "next")
		errorIs(t, "Read", readByte(acceptFrom(t, l)), syscall.ECONNRESET)
		expectText(t, acceptFrom(t, l), "next")
	})
}

func TestRefusedDatagramWakesAReader(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		// A connected socket keeps its port but refuses everyone except its peer.
		other, err := netshim.ListenPacket("udp", "127.0.0.1:0")
		noError(t, err)
		refuser, err := netshim.Dial("udp", closeLater(t, other).LocalAddr().String())
		noError(t, err)
		c, err := netshim.Dial("udp", closeLater(t, refuser).LocalAddr().String())
		noError(t, err)
		defer c.Close()
		reader := parkCall(t, func() error { return readByte(c) })
		sendText(t, c, "x")
		errorIs(t, "Read", reader.outcome(t), syscall.ECONNREFUSED)
	})
}

func TestAcceptDrainsTheBacklogAfterRunningOutOfDescriptors(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	const clients = 100
	onKernelStreams(t, func(t *testing.T, network string) {
		l := listenOn(t, network)
		first := parkCall(t, func() error { return acceptFrom(t, l).Close() })
		for range 1 + clients {
			noError(t, dialTo(t, l).Close())
		}
		noError(t, first.outcome(t))
		limitDescriptors(t, 32)

		var held []net.Conn
		shortages := 0
		for accepted := 0; accepted < clients; {
			c, err := l.Accept()
			if err == nil {
				held = append(held, closeLater(t, c))
				accepted++
				continue
			}
			errorIs(t, "Accept", err, syscall.EMFILE)
			if _, temporary := verdicts(err); !temporary || len(held) == 0 {
				t.Fatalf("%v with %d held: Temporary() = %v", err, len(held), temporary)
			}
			shortages++
			if shortages == 1 {
				expectIdle(t)
			}
			for _, c := range held {
				noError(t, c.Close())
			}
			held = nil
		}
		if shortages == 0 {
			t.Error("the limit was never reached")
		}
	})
}

// A server that starts under a rush can use up its descriptors before it has
// had to wait for anything.
func TestFirstWaitInAHubNeedsNoDescriptor(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	testkit.Run(t, func(t *testing.T) {
		c, _ := connPair(t, "unix") // connects without waiting
		limitDescriptors(t, 3)
		noError(t, c.SetReadDeadline(timeshim.Now().Add(moment)))
		errorIs(t, "Read", readByte(c), os.ErrDeadlineExceeded)
	})
}

// Plain goroutines open their poller on the first wait, which can fail.
func TestFirstWaitOutsideAHubRecoversFromAShortage(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	c, _ := connPair(t, "unix")
	read := func() error {
		noError(t, c.SetReadDeadline(time.Now().Add(10*moment)))
		return readByte(c)
	}
	t.Run("during", func(t *testing.T) {
		limitDescriptors(t, 3)
		err := read()
		if _, temporary := verdicts(err); !temporary {
			t.Errorf("Read: %v, want an error worth retrying", err)
		}
	})
	errorIs(t, "Read afterwards", read(), os.ErrDeadlineExceeded)
}

func limitDescriptors(t *testing.T, count uint64) {
	t.Helper()
	var limit unix.Rlimit
	noError(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	noError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: count, Max: limit.Max}))
	t.Cleanup(func() { noError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) })
}

func TestWritingToAResetPeerDoesNotEndTheProcess(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	writeTwice := func(t *testing.T, c net.Conn) (errs [2]error) {
		noError(t, netshim.WaitHangup(c))
		return [2]error{errOf(c.Write([]byte{1})), errOf(c.Write([]byte{2}))}
	}
	testkit.Run(t, func(t *testing.T) {
		testkit.NeedPoller(t, "say in which call hears of a reset")
		l := listenOn(t, "tcp")
		peers := []net.Conn{dialTo(t, l), dialTo(t, l)}
		ordinary := acceptFrom(t, l)
		resetConn(t, peers[0])
		results := [][2]error{writeTwice(t, ordinary)}
		withoutStdout(t, func() {
			c := acceptFrom(t, l)
			defer c.Close()
			if number := descriptorOf(t, c); number != unix.Stdout {
				t.Errorf("accepted descriptor %d, want that of standard output", number)
			}
			resetConn(t, peers[1])
			results = append(results, writeTwice(t, c))
		})
		for _, errs := range results {
			errorIs(t, "first Write", errs[0], syscall.ECONNRESET)
			errorIs(t, "second Write", errs[1], syscall.EPIPE)
		}
	})
}

// withoutStdout runs fn with descriptor 1 free.
func withoutStdout(t *testing.T, fn func()) {
	saved, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 3)
	noError(t, err)
	noError(t, unix.Close(unix.Stdout))
	defer func() { noError(t, errors.Join(unix.Dup3(saved, unix.Stdout, 0), unix.Close(saved))) }()
	fn()
}

func TestSignalsNeitherSurfaceNorShortenADeadline(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	stop := make(chan struct{})
	signalled := place(plainGoroutine).start(func() error {
		for {
			select {
			case <-stop:
				return nil
			case <-time.After(time.Millisecond):
			}
			threads, err := os.ReadDir("/proc/self/task")
			if err != nil {
				return err
			}
			for _, thread := range threads {
				id, _ := strconv.Atoi(thread.Name())
				_ = unix.Tgkill(os.Getpid(), id, unix.SIGURG) // the thread may have ended
			}
		}
	})
	onKernelStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		deadline := timeshim.Now().Add(30 * time.Millisecond)
		noError(t, c.SetReadDeadline(deadline))
		errorIs(t, "Read", readByte(c), os.ErrDeadlineExceeded)
		if early := timeshim.Until(deadline); early > 0 {
			t.Errorf("Read failed %v early", early)
		}
		writer := startCall(func() error { return errors.Join(errOf(c.Write(flood)), c.Close()) })
		expectUntilEOF(t, peer, flood)
		noError(t, writer.outcome(t))
	})
	close(stop)
	noError(t, <-signalled)
}

func TestChildrenInheritNoDescriptor(t *testing.T) {
	ls := testkit.NeedProgram(t, "ls")
	inherited := func() (int, error) {
		listing, err := exec.CommandContext(t.Context(), ls, "-l", "/proc/self/fd").Output()
		return strings.Count(string(listing), "socket:") + strings.Count(string(listing), "anon_inode:") +
			strings.Count(string(listing), "pipe:"), err
	}
	want, err := inherited()
	noError(t, err)
	onKernelStreams(t, func(t *testing.T, network string) {
		l := listenOn(t, network)
		children := startCall(func() error {
			for range 3 {
				got, err := hub.Offload(func(context.Context) (int, error) { return inherited() })
				if err != nil || got != want {
					t.Errorf("a child holds %d sockets, pipes and pollers, want %d (error %v)", got, want, err)
				}
			}
			return nil
		})
		for i := 0; i < 500 && !children.Dead(); i++ {
			c, peer := dialTo(t, l), acceptFrom(t, l)
			reader := startCall(func() error { return readByte(peer) })
			noError(t, greenlet.WaitIdle())
			noError(t, c.Close())
			errorIs(t, "Read", reader.outcome(t), io.EOF)
			noError(t, peer.Close())
		}
		noError(t, children.outcome(t))
	})
}
