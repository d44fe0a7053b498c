package testkit

import (
	"os"
	"testing"
)

// slowVariable, set to 1, asks for the slow tests outside CI.
const slowVariable = "GREENHUB_TEST_SLOW"

// SlowWanted reports whether this run includes the slow tests.
func SlowWanted() bool { return os.Getenv("CI") == "true" || os.Getenv(slowVariable) == "1" }

// Slow skips the test unless the slow tests are wanted. It says what the test does
// that takes long, such as "compiles a patched standard library".
func Slow(t testing.TB, does string) {
	t.Helper()
	if !SlowWanted() {
		t.Skipf("%s; set %s=1 to run it", does, slowVariable)
	}
}
