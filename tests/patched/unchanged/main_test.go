//go:build linux && !basepatch

package unchanged

import (
	"flag"
	"os"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

var (
	mainDoes = flag.String("main", "", "what TestMain does in place of the usual")
	// faulty is set by the test that explores the others. Without it, those that are meant to fail are skipped.
	faulty = flag.Bool("faulty", false, "run the tests that have bugs")
)

// words has the values of a flag that may be repeated, and that cannot print them.
var words []string

func TestMain(m *testing.M) {
	flag.Func("word", "a word to print", func(word string) error {
		words = append(words, word)
		return nil
	})
	flag.Parse()
	switch *mainDoes {
	case "exit early":
		os.Exit(0)
	case "fail afterwards":
		m.Run()
		os.Exit(3)
	case "try a call":
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, new(syscall.Rusage)) // The tests manage without it.
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop"))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
