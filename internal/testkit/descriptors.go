package testkit

import (
	"errors"
	"os"
	"runtime"
	"testing"
)

// OpenDescriptors counts the descriptors of this process, for comparing before
// and after. It skips the test on systems that do not list them.
func OpenDescriptors(t testing.TB) int {
	t.Helper()
	dir, listed := map[string]string{"linux": "/proc/self/fd", "darwin": "/dev/fd"}[runtime.GOOS]
	if !listed {
		t.Skipf("%s does not list open descriptors", runtime.GOOS)
	}
	if err := startRuntimePoller(); err != nil {
		t.Fatalf("counting descriptors: %v", err)
	}
	entries, err := listNames(dir)
	if err != nil {
		t.Fatalf("counting descriptors: %v", err)
	}
	return len(entries) - 1 // one was the directory being read
}

// listNames avoids os.ReadDir, which on macOS asks for each entry's type, and fails at a kqueue.
func listNames(dir string) ([]string, error) {
	f, err := os.Open(dir) //nolint:gosec // it is one of two constants
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}

// startRuntimePoller makes Go open its own poller, whose descriptors appear on
// first use and stay, and would otherwise look like a leak.
func startRuntimePoller() error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	return errors.Join(r.Close(), w.Close())
}
