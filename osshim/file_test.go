//go:build unix

package osshim_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/osshim"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// Timeouts land at every stage of the reads and writes.
func TestCancelledCallsLoseNoData(t *testing.T) {
	sent := noise(256 << 10)
	testkit.Run(t, func(t *testing.T) {
		eachPipe(t, func(r, w *osshim.File) {
			wantError(t, greenlet.Timeout(brief, readByte(r)), greenlet.ErrTimeout)
			random := rand.New(rand.NewPCG(1, 2))
			hurry := func(call func([]byte) (int, error), p []byte) (n int, err error) {
				_, err = greenlet.MoveOnAfter(time.Duration(random.IntN(100))*time.Microsecond, func() error {
					n, err = call(p)
					return err
				})
				return n, err
			}
			writer := greenlet.Spawn(func() error {
				for rest := sent; len(rest) > 0; {
					n, err := hurry(w.Write, rest)
					if err != nil {
						return err
					}
					rest = rest[n:]
				}
				return w.Close()
			})
			var got []byte
			for {
				buf := make([]byte, 1+random.IntN(4096))
				n, err := hurry(r.Read, buf)
				got = append(got, buf[:n]...)
				if err != nil {
					wantError(t, err, io.EOF)
					break
				}
			}
			check(t, writer.Join())
			if !bytes.Equal(got, sent) {
				t.Fatalf("received %d bytes that differ from the %d sent", len(got), len(sent))
			}
		})
	})
}

// awaitFull lets a writer run until w has no room. On an inherited pipe it parks for every piece.
func awaitFull(t *testing.T, w *osshim.File) {
	t.Helper()
	testkit.Await(t, "the pipe is full", func() (full bool) {
		check(t, greenlet.WaitIdle())
		check(t, w.Control(func(fd uintptr) {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, 0)
			full = err == nil && ready == 0
		}))
		return full
	})
}

func TestCloseAndKillEndWaits(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		eachPipe(t, func(r, _ *osshim.File) {
			killed, first, second := parked(t, readByte(r)), parked(t, readByte(r)), parked(t, readByte(r))
			killed.Kill()
			wantError(t, outcome(t, killed), greenlet.ErrKilled)
			check(t, r.Close())
			wantError(t, outcome(t, first), os.ErrClosed)
			wantError(t, outcome(t, second), os.ErrClosed)
			wantError(t, readByte(r)(), os.ErrClosed)
			wantError(t, r.Close(), os.ErrClosed)
		})
		eachPipe(t, func(_, w *osshim.File) {
			writer := parked(t, func() error { _, err := w.Write(make([]byte, 1<<20)); return err })
			awaitFull(t, w)
			if err := w.Close(); runtime.GOOS == "linux" { // elsewhere the last chunk may be stuck
				check(t, err)
			}
			wantError(t, outcome(t, writer), os.ErrClosed)
		})
	})
}

func TestPipesOutsideAHub(t *testing.T) {
	eachPipe(t, func(r, w *osshim.File) {
		wantError(t, greenlet.Timeout(brief, readByte(r)), greenlet.ErrTimeout)
		write(t, w, "plain")
		wantRead(t, r, "plain")
		check(t, r.Close())
		_, err := w.Write([]byte("x"))
		wantError(t, err, syscall.EPIPE)
	})
}

func TestInheritedDescriptorIsLeftAlone(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("a cancelled read stays under way on macOS")
	}
	testkit.Run(t, func(t *testing.T) {
		r, w := blockingPipe(t)
		wantError(t, greenlet.Timeout(brief, readByte(osshim.NewFile(r))), greenlet.ErrTimeout)
		flags, err := unix.FcntlInt(r.Fd(), unix.F_GETFL, 0)
		if err != nil || flags&unix.O_NONBLOCK != 0 {
			t.Fatalf("flags are %#x, %v; want blocking", flags, err)
		}
		write(t, w, "for another reader")
		wantRead(t, r, "for another reader")
	})
}

func TestStdinParksOnlyItsReader(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	r, w := blockingPipe(t)
	os.Stdin = r
	hubtest.Run(t, func() {
		reader := parked(t, readByte(osshim.Stdin()))
		write(t, w, "ab")
		check(t, outcome(t, reader))
		wantRead(t, osshim.Stdin(), "b")
	})
}

func TestDiskFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	hubtest.Run(t, func() {
		_, err := osshim.Open(name)
		wantError(t, err, fs.ErrNotExist)
		f, err := osshim.Create(name)
		check(t, err)
		write(t, f, "hello, world")
		_, err = f.WriteAt([]byte("J"), 0)
		check(t, err)
		check(t, f.Sync())
		_, err = f.Seek(7, io.SeekStart)
		check(t, err)
		wantRead(t, f, "world")
		wantError(t, readByte(f)(), io.EOF)
		wantRead(t, io.NewSectionReader(f, 0, 5), "Jello")
		if info, err := f.Stat(); err != nil || info.Size() != 12 {
			t.Fatalf("Stat = %v, %v", info, err)
		}
		greenlet.Current().Kill()
		check(t, f.Close())
		wantError(t, greenlet.Shield(readByte(f)), os.ErrClosed)
	})
}

func TestOnlyDiskWorkWaitsForAnOffloadSlot(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	hubtest.Run(t, func() {
		check(t, osshim.WriteFile(name, []byte("data"), 0o600))
		f, err := osshim.Open(name)
		check(t, err)
		defer f.Close()
		hog := parked(t, func() error {
			_, err := hub.Offload(func(ctx context.Context) (struct{}, error) { return <-ctx.Done(), nil })
			return err
		})
		wantError(t, greenlet.Timeout(brief, readByte(f)), greenlet.ErrTimeout)
		eachPipe(t, func(r, w *osshim.File) {
			write(t, w, "free")
			wantRead(t, r, "free")
		})
		hog.Kill()
		wantRead(t, f, "data")
		if data, err := osshim.ReadFile(name); err != nil || string(data) != "data" {
			t.Fatalf("ReadFile = %q, %v", data, err)
		}
	}, hub.WithOffloadLimit(1))
}

func TestDiskCallsLandInCallOrder(t *testing.T) {
	hubtest.Run(t, func() {
		f, err := osshim.Create(filepath.Join(t.TempDir(), "log"))
		check(t, err)
		defer f.Close()
		want, got := noise(100), make([]byte, 100)
		var calls []*greenlet.Greenlet
		spawn := func(call func() error) { calls = append(calls, greenlet.Spawn(call)) }
		for i := range want {
			spawn(func() error { _, err := f.WriteAt([]byte{^want[i]}, int64(i)); return err })
			spawn(func() error { _, err := f.Write(want[i : i+1]); return err })
		}
		spawn(func() error { _, err := f.Seek(0, io.SeekStart); return err })
		for i := range got {
			spawn(func() error { _, err := f.Read(got[i : i+1]); return err })
		}
		for _, call := range calls {
			check(t, call.Join())
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("read %x, want %x", got, want)
		}
	})
}
