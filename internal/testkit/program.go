package testkit

import (
	"os"
	"os/exec"
	"testing"
)

// NeedProgram returns the path of an outside program. If it is missing the test
// is skipped, or fails when CI=true, where a skip would go unnoticed.
func NeedProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	switch {
	case err == nil:
	case os.Getenv("CI") == "true":
		t.Fatalf("CI must install %s: %v", name, err)
	default:
		t.Skipf("install %s to run this test: %v", name, err)
	}
	return path
}
