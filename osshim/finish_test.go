//go:build unix

package osshim_test

import (
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// inCallback runs fn as a callback of the caller's hub.
func inCallback(t *testing.T, fn func()) {
	t.Helper()
	var done syncshim.Event
	check(t, hub.Current().Post(func() { defer done.Set(); fn() }))
	check(t, greenlet.Shield(done.Wait))
}

func wantFile(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); err != nil || string(got) != want {
		t.Errorf("the file holds %q, %v; want %q", got, err, want)
	}
}

func TestCleanUpSavesItsData(t *testing.T) {
	save := func(t *testing.T) {
		name := filepath.Join(t.TempDir(), "file")
		check(t, osshim.WriteFile(name, []byte("one two"), 0o600))
		f, err := osshim.OpenFile(name, os.O_WRONLY, 0)
		check(t, err)
		info, err := f.Stat()
		check(t, err)
		_, err = f.Seek(info.Size(), io.SeekStart)
		check(t, err)
		write(t, f, " three")
		_, err = f.WriteAt([]byte("O"), 0)
		check(t, errors.Join(err, f.Sync(), f.Close()))
		wantFile(t, name, "One two three")
	}
	testkit.Run(t, func(t *testing.T) {
		inCallback(t, func() { save(t) })
		greenlet.Current().Kill()
		save(t)
	})
}

func TestCancelledCallerDoesNotWaitForANamedPipe(t *testing.T) {
	name := filepath.Join(t.TempDir(), "pipe")
	check(t, syscall.Mkfifo(name, 0o600))
	hubtest.Run(t, func() {
		greenlet.Current().Kill()
		wantError(t, osshim.WriteFile(name, nil, 0o600), greenlet.ErrKilled)
	})
}

// wantLogWithoutSwitch logs more lines than a socket takes between two switches.
func wantLogWithoutSwitch(t *testing.T, r io.Reader, w io.Writer) {
	t.Helper()
	logger := log.New(w, "", 0)
	lines := func() {
		for range 100 {
			logger.Print("line")
		}
	}
	hubtest.AssertNoSwitch(t, lines)
	inCallback(t, lines)
	wantError(t, greenlet.Timeout(0, func() error {
		err := timeshim.Sleep(brief)
		hubtest.AssertNoSwitch(t, lines)
		return err
	}), greenlet.ErrTimeout)
	wantRead(t, r, strings.Repeat("line\n", 300))
}

func TestLoggingNeverSwitchesWhileThereIsRoom(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		f, err := osshim.Create(filepath.Join(t.TempDir(), "log"))
		check(t, err)
		defer f.Close()
		syncer := greenlet.Spawn(f.Sync)
		check(t, greenlet.Yield())
		wantLogWithoutSwitch(t, io.NewSectionReader(f, 0, 1<<20), f)
		check(t, syncer.Join())
		if runtime.GOOS != "darwin" {
			eachPipe(t, func(r, w *osshim.File) { wantLogWithoutSwitch(t, r, w) })
		}
	})
}

func TestStderrFinishesOnAFullPipe(t *testing.T) {
	if native.Patch != nil {
		t.Skip("to a patched runtime, a stand-in for os.Stderr is an ordinary pipe, whose Write switches")
	}
	if !testkit.InChild(t) {
		return
	}
	r, w := blockingPipe(t)
	original := os.Stderr
	os.Stderr = w
	stderr := osshim.Stderr()
	os.Stderr = original
	for _, nonblocking := range []bool{false, runtime.GOOS != "darwin"} {
		check(t, syscall.SetNonblock(int(w.Fd()), nonblocking))
		sent, read := string(noise(1<<20)), make(chan string, 1)
		go func() {
			got, _ := io.ReadAll(io.LimitReader(r, int64(len(sent))))
			read <- string(got)
		}()
		hubtest.Run(t, func() {
			greenlet.Current().Kill()
			hubtest.AssertNoSwitch(t, func() { write(t, stderr, sent) })
		})
		if <-read != sent {
			t.Error("the reader got something else")
		}
	}
}

func TestFailedCloseInACallbackIsReported(t *testing.T) {
	var reported []error
	check(t, hub.Run(func() error {
		f, err := osshim.Create(filepath.Join(t.TempDir(), "file"))
		if err != nil {
			return err
		}
		inCallback(t, func() { err = errors.Join(f.Close(), f.Close()) })
		return err
	}, hub.WithErrorHandler(func(err error) { reported = append(reported, err) })))
	if len(reported) != 1 || !errors.Is(reported[0], os.ErrClosed) {
		t.Errorf("reported %v, want the second Close", reported)
	}
}

func TestZeroValuesAreRefused(t *testing.T) {
	for _, f := range []*osshim.File{nil, {}} {
		_, writeErr := f.Write(nil)
		_, statErr := f.Stat()
		cmd := osshim.Command("true")
		cmd.Stdin = f
		for _, err := range []error{readByte(f)(), writeErr, statErr, f.Close(), f.Control(func(uintptr) {}), cmd.Run()} {
			wantError(t, err, os.ErrInvalid)
		}
	}
	for name, misuse := range map[string]func(){
		"Control": func() { _ = osshim.Stdin().Control(nil) },
		"Wait":    func() { _, _ = new(osshim.Signals).Wait() },
		"Stop":    new(osshim.Signals).Stop,
	} {
		func() {
			defer func() {
				if message, _ := recover().(string); !strings.HasPrefix(message, "osshim: ") {
					t.Errorf("%s did not explain its misuse", name)
				}
			}()
			misuse()
		}()
	}
}
