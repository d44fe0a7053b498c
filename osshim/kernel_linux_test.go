package osshim_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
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
	"github.com/greenhub/greenhub/osshim"
)

func openPty(t *testing.T) (master, terminal *osshim.File) {
	t.Helper()
	master, err := osshim.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("this system has no pseudo-terminals: %v", err)
	}
	var number int
	check(t, master.Control(func(fd uintptr) {
		check(t, unix.IoctlSetPointerInt(int(fd), unix.TIOCSPTLCK, 0))
		n, err := unix.IoctlGetUint32(int(fd), unix.TIOCGPTN)
		check(t, err)
		number = int(n)
	}))
	terminal, err = osshim.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	return master, terminal
}

// A terminal gives a line a read, so a short read does not mean that it is empty.
func TestPtyShortReadsAndHangup(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		master, terminal := openPty(t)
		defer master.Close()
		wantError(t, greenlet.Timeout(brief, readByte(terminal)), greenlet.ErrTimeout)
		write(t, master, "one\ntwo\n")
		buf := make([]byte, 1024)
		for _, want := range []string{"one\n", "two\n"} {
			if n, err := terminal.Read(buf); err != nil || string(buf[:n]) != want {
				t.Fatalf("read %q, %v; want %q", buf[:n], err, want)
			}
		}
		wantRead(t, master, "one\r\ntwo\r\n") // the echo

		write(t, terminal, "0123456789")
		check(t, terminal.Close())
		wantRead(t, master, "0123456789")
		wantError(t, readByte(master)(), syscall.EIO)
	})
}

func TestChildrenInheritNoDescriptors(t *testing.T) {
	// Whatever started the test may have left it descriptors to pass on.
	want, err := exec.CommandContext(t.Context(), "ls", "/proc/self/fd").Output()
	check(t, err)
	testkit.Run(t, func(t *testing.T) {
		listener, err := netshim.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close()
		idle, _ := blockingPipe(t)
		selector := parked(t, func() error { return osshim.WaitReadable(idle.Fd()) })
		listing := true
		churn := greenlet.Spawn(func() error {
			for i := 0; listing && i < 500; i++ {
				client, err := netshim.Dial("tcp", listener.Addr().String())
				check(t, err)
				served, err := listener.Accept()
				check(t, err)
				r, w, err := osshim.Pipe()
				check(t, err)
				check(t, errors.Join(served.Close(), client.Close(), r.Close(), w.Close()))
			}
			return nil
		})
		for range 5 {
			if got, err := osshim.Command("ls", "/proc/self/fd").Output(); err != nil || string(got) != string(want) {
				t.Fatalf("the child holds descriptors %q, %v; want %q", got, err, want)
			}
		}
		listing = false
		check(t, churn.Join())
		selector.Kill()
		wantError(t, outcome(t, selector), greenlet.ErrKilled)
	})
}

func TestFailedStartsAndWaitsLeakNoDescriptors(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	idle, _ := blockingPipe(t)
	before := testkit.OpenDescriptors(t)
	hubtest.Run(t, func() {
		missing := osshim.Command("greenhub-no-such-program")
		_, err := missing.StdinPipe()
		check(t, err)
		_, err = missing.Output()
		wantError(t, err, exec.ErrNotFound)
		wantError(t, greenlet.Timeout(brief, func() error { return osshim.WaitReadable(idle.Fd()) }), greenlet.ErrTimeout)
		_, err = osshim.Command("true").Output()
		check(t, err)
	})
	// The poller that watched the child closes on a goroutine of its own.
	testkit.Await(t, "the descriptors are closed", func() bool { return testkit.OpenDescriptors(t) == before })
	if after := testkit.OpenDescriptors(t); after != before {
		t.Errorf("%d descriptors are open, want %d", after, before)
	}
}

func TestLockedCallerForksOnItsOwnThread(t *testing.T) {
	hubtest.Run(t, func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		// A child inherits the timer slack of the thread that forks it.
		check(t, unix.Prctl(unix.PR_SET_TIMERSLACK, 54321, 0, 0, 0))
		defer func() { check(t, unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0)) }()
		if got, err := osshim.Command("cat", "/proc/self/timerslack_ns").Output(); err != nil || string(got) != "54321\n" {
			t.Errorf("the child's timer slack is %q, %v", got, err)
		}
	})
}

// A terminal may report room for less than a Write hands it.
func TestShutdownWaitsForCountedBytes(t *testing.T) {
	master, terminal := openPty(t)
	defer master.Close()
	defer terminal.Close()
	var counted int
	var reader *time.Timer
	read := make(chan error, 1)
	check(t, hub.Run(func() error {
		_, err := greenlet.MoveOnAfter(20*brief, func() error {
			for {
				n, err := terminal.Write(make([]byte, 3001))
				counted += n
				if err != nil {
					return err
				}
			}
		})
		reader = time.AfterFunc(20*brief, func() {
			_, err := io.ReadFull(master, make([]byte, counted))
			read <- err
		})
		return err
	}))
	if !reader.Stop() {
		check(t, <-read)
	}
	check(t, terminal.Close()) // fails if Run left a write under way
}
