package sim

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/internal/native"
)

// seedVariable makes Explore run only one seed.
const seedVariable = "GREENHUB_SEED"

// Explore is [Search] for go test. It ends the test at the first seed that fails
// or calls t.Error or t.Fatal, and prints the last events and the command that
// replays it. That command sets GREENHUB_SEED, which selects one seed.
func Explore(t testing.TB, main func() error, opts ...Option) {
	t.Helper()
	c, err := configure(opts)
	if err != nil {
		t.Fatal(err)
	}
	if text := os.Getenv(seedVariable); text != "" {
		c.seeds = 1
		if c.firstSeed, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatalf("sim: %s must be a seed, such as 42: %v", seedVariable, err)
		}
	}
	failedBefore := t.Failed()
	err = c.search(main, func() bool { return !failedBefore && t.Failed() })
	if t.Skipped() {
		t.SkipNow()
	}
	if failure, failed := errors.AsType[*Failure](err); failed {
		t.Fatalf("sim: %v\nreplay it with:\n\t%s", failure, replayCommand(t.Name(), failure.Seed))
	}
}

func replayCommand(test string, seed uint64) string {
	levels := strings.Split(test, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	tool, pkg := "go", "."
	if native.Patch != nil {
		tool = "go tool greenhub"
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Path != "" {
		pkg = strings.TrimSuffix(info.Path, ".test")
	}
	pattern := strings.ReplaceAll(strings.Join(levels, "/"), "'", `'\''`)
	return fmt.Sprintf("%s=%d %s test -run '%s' %s", seedVariable, seed, tool, pattern, pkg)
}
