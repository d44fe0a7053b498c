//go:build linux

package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// isolation returns the flag that runs test binaries with only loopback. The go command
// stays outside, where it can download modules. If the system allows no such namespace
// the test is skipped, or fails when CI=true, where a skip would go unnoticed.
func isolation(t *testing.T) (flag string) {
	t.Helper()
	isolate := filepath.Join(t.TempDir(), "isolate")
	runGo(t, "build", "-o", isolate, "./internal/isolate")
	output, err := exec.CommandContext(t.Context(), isolate, "true").CombinedOutput()
	switch {
	case err == nil:
	case os.Getenv("CI") == "true":
		t.Fatalf("CI must allow network namespaces: %v\n%s", err, output)
	default:
		t.Skipf("other projects' tests run only in a network namespace: %v\n%s", err, output)
	}
	return "-exec='" + isolate + "'"
}
