//go:build linux && !basepatch

package unchanged

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	check(err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() }) // The test may have closed them.
	return r, w
}

func TestPipeCarriesMoreThanItHolds(t *testing.T) {
	for _, blocking := range []bool{false, true} {
		r, w := pipe(t)
		if blocking {
			r.Fd()
			w.Fd()
		}
		sent := bytes.Repeat([]byte("0123456789"), 20_000)
		go func() {
			must(w.Write(sent))
			check(w.Close())
		}()
		equal(t, "all arrives", bytes.Equal(must(io.ReadAll(r)), sent), true)
	}
}

func TestPipeEndsItsWaits(t *testing.T) {
	r, w := pipe(t)
	check(r.SetReadDeadline(time.Now().Add(time.Millisecond)))
	_, err := r.Read(make([]byte, 1))
	equal(t, "the read times out", errors.Is(err, os.ErrDeadlineExceeded), true)

	check(r.SetReadDeadline(time.Time{}))
	time.AfterFunc(time.Millisecond, func() { check(r.Close()) })
	_, err = r.Read(make([]byte, 1))
	equal(t, "the read is closed", errors.Is(err, os.ErrClosed), true)

	_, err = w.Write(make([]byte, 1<<20))
	equal(t, "the write finds no reader", errors.Is(err, syscall.EPIPE), true)
}

func TestNeitherPipeNorFileIsATerminal(t *testing.T) {
	r, _ := pipe(t)
	file := must(os.Open("testdata/greeting.txt"))
	defer file.Close()
	equal(t, "the pipe's type", must(r.Stat()).Mode().Type(), os.ModeNamedPipe)
	for _, f := range []*os.File{r, file} {
		_, err := unix.IoctlGetTermios(int(f.Fd()), unix.TCGETS)
		equal(t, "the request is refused", errors.Is(err, unix.ENOTTY), true)
	}
}

// On Linux these copies try copy_file_range, sendfile and splice.
func TestCopiesBetweenEveryKindOfDescriptor(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	connect := func() (reader, writer net.Conn) {
		writer = must(net.Dial("tcp", listener.Addr().String()))
		check(writer.(*net.TCPConn).SetWriteBuffer(1 << 16))
		return must(listener.Accept()), writer
	}
	var copying sync.WaitGroup
	relay := func(to io.WriteCloser, from io.ReadCloser) {
		copying.Go(func() {
			must(io.Copy(to, from))
			check(errors.Join(to.Close(), from.Close()))
		})
	}
	first, second := filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")
	r1, w1 := connect()
	r2, w2 := connect()
	r3, w3 := pipe(t)
	r4, w4 := pipe(t)
	relay(w1, must(os.Open("testdata/greeting.txt")))
	relay(w2, r1)
	relay(w3, r2)
	relay(w4, r3)
	relay(must(os.Create(first)), r4)
	copying.Wait()
	relay(must(os.Create(second)), must(os.Open(first)))
	copying.Wait()
	equal(t, "the copy", string(must(os.ReadFile(second))), "hello\n")
}

// On Linux FindProcess tries pidfd_open.
func TestFindsItsOwnProcess(t *testing.T) {
	self := must(os.FindProcess(os.Getpid()))
	equal(t, "its id", self.Pid, os.Getpid())
	check(self.Release())
}
