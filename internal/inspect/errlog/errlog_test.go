package errlog

import (
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type writerFunc func(line string) error

func (w writerFunc) Write(p []byte) (int, error) { return len(p), w(string(p)) }

// withLogger runs body on a fake clock, and returns what reached standard error.
func withLogger(t *testing.T, write writerFunc, body func(*testing.T, *Log)) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	stderr, writer := os.Stderr, log.Writer()
	defer func() { os.Stderr = stderr; log.SetOutput(writer); _ = file.Close() }()
	os.Stderr = file
	log.SetOutput(write)
	synctest.Test(t, func(t *testing.T) { body(t, new(Log)) })
	text, _ := os.ReadFile(file.Name())
	return string(text)
}

func TestLateLoggerGetsEverythingInOrder(t *testing.T) {
	for _, delay := range []time.Duration{0, callTimeout / 2, 5 * callTimeout} {
		var got string
		stderr := withLogger(t, func(line string) error {
			time.Sleep(delay)
			got += line[len(line)-2 : len(line)-1]
			return nil
		}, func(_ *testing.T, l *Log) {
			for i := range 10 {
				l.Print(slog.LevelError, fmt.Sprint(i))
			}
			l.Print(slog.LevelDebug, "disabled")
			l.Flush()
		})
		if got != "0123456789" || (stderr != "") != (delay > callTimeout) {
			t.Errorf("delay %v: logged %q, and on standard error %q", delay, got, stderr)
		}
	}
}

func TestFailingLoggerFallsBack(t *testing.T) {
	for reason, write := range map[string]writerFunc{
		"disk full": func(string) error { return errors.New("disk full") },
		"oops":      func(string) error { panic("oops") },
		"Goexit":    func(string) error { runtime.Goexit(); return nil },
	} {
		stderr := withLogger(t, write, func(_ *testing.T, l *Log) {
			l.Print(slog.LevelError, "report", "error", "boom")
			l.Print(slog.LevelError, "report", "error", "boom")
		})
		if strings.Count(stderr, reason) != 2 || strings.Count(stderr, "error: boom") != 2 {
			t.Errorf("%s: got %q", reason, stderr)
		}
	}
}

func TestStuckCallCostsOneDelayAndBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		release, start := make(chan struct{}), time.Now()
		defer close(release)
		for range 2 * mostQueued {
			if q.do(func() { <-release }) {
				t.Fatal("a stuck call ended")
			}
		}
		if waited := time.Since(start); waited != callTimeout || q.calls.Len() != mostQueued {
			t.Errorf("waited %v and queued %d", waited, q.calls.Len())
		}
		q.flush()
		if time.Since(start) != flushTimeout {
			t.Errorf("flush gave up after %v", time.Since(start))
		}
	})
}
