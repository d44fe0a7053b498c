package sim

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// processVariable tells a test binary which of its test's calls of Explore to make, and
// with which seed. The patched runtime looks for it too, and then fixes its hash keys.
const processVariable = "GREENHUB_SEED_PROCESS"

// What a seed's process starts with. A test may change both before it calls Explore.
var (
	startingEnvironment  = os.Environ()
	startingDirectory, _ = os.Getwd()
)

// explorations counts each running test's calls of Explore.
var explorations sync.Map

// report is what a seed's process hands back, in the file that is its descriptor 3.
type report struct {
	Outcome outcome
	Failure string // empty if the run passed
	Skipped bool
}

const reportDescriptor = 3

// exploreInProcesses is search with a process for each seed. In such a process it runs that seed here.
func (c *config) exploreInProcesses(t *testing.T, here func(seed uint64) outcome) error {
	t.Helper()
	count, known := explorations.LoadOrStore(t, new(atomic.Int64))
	if !known {
		t.Cleanup(func() { explorations.Delete(t) })
	}
	call := count.(*atomic.Int64).Add(1)
	var wanted int64
	var seed uint64
	var test string
	if _, err := fmt.Sscanf(os.Getenv(processVariable), "%d %d %q", &wanted, &seed, &test); err == nil {
		if call == wanted && test == t.Name() {
			c.serve(t, func() outcome { return here(seed) })
		}
		return nil
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	results := make(chan chan result, runtime.GOMAXPROCS(0)-1) // in the order of the seeds
	running.Go(func() {
		for seed := range c.runs {
			next := make(chan result, 1)
			select {
			case results <- next:
				running.Go(func() { next <- runProcess(ctx, t, call, seed) })
			case <-ctx.Done():
				return
			}
		}
	})
	return c.search(func(uint64) outcome {
		t.Helper()
		return c.present(t, <-<-results)
	})
}

// runs yields the seeds that search asks for.
func (c *config) runs(yield func(seed uint64) bool) {
	for i := range c.seeds {
		if seed := c.firstSeed + uint64(i); !yield(seed) || c.doubleRun && !yield(seed) {
			return
		}
	}
}

// serve reports one run, and ends the test.
func (c *config) serve(t *testing.T, run func() outcome) {
	t.Helper()
	c.allEvents, c.traceTo = c.keepsEvents() || c.traceTo != nil, nil
	r := report{Outcome: run(), Skipped: t.Skipped()}
	if err := r.Outcome.err; err != nil {
		r.Failure = err.Error()
	}
	if err := gob.NewEncoder(os.NewFile(reportDescriptor, "report")).Encode(r); err != nil {
		t.Fatal("sim: reporting the run:", err)
	}
	t.SkipNow()
}

// result is how a seed's process ended.
type result struct {
	report
	output []byte
	err    error
}

func runProcess(ctx context.Context, t *testing.T, call int64, seed uint64) (r result) {
	binary, err := os.Executable()
	if err != nil {
		return result{err: err}
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return result{err: err}
	}
	defer reader.Close()
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, testFlags(t)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = startingDirectory, &output, &output, []*os.File{writer}
	cmd.Env = append(pinnedEnvironment(), fmt.Sprintf("%s=%d %d %q", processVariable, call, seed, t.Name()))
	err = cmd.Start()
	_ = writer.Close() // the process has its own
	if err != nil {
		return result{err: err}
	}
	unreported := gob.NewDecoder(reader).Decode(&r.report)
	if r.err = cmd.Wait(); r.err == nil && unreported != nil {
		r.err = errors.New("it did not reach this call of Explore, as a test must each time it is run")
	}
	r.output = output.Bytes()
	return r
}

// testFlags returns this binary's flags, for a process that runs only t.
func testFlags(t *testing.T) []string {
	flags := []string{"-test.run=" + only(t.Name())}
	if deadline, ok := t.Deadline(); ok { // a little sooner, so that the seed is named
		flags = append(flags, "-test.timeout="+max(time.Until(deadline)*9/10, time.Millisecond).String())
	}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || f.Name == "test.short" || f.Name == "test.gocoverdir" {
			flags = append(flags, "-"+f.Name+"="+f.Value.String())
		}
	})
	if testing.Verbose() {
		flags = append(flags, "-test.v")
	}
	return flags
}

// pinnedEnvironment removes what would make another machine's run differ: its time zone,
// its proxy, and the instructions by which TLS chooses a cipher and maphash a function.
func pinnedEnvironment() []string {
	return slices.Concat([]string{"GOMAXPROCS=1"}, startingEnvironment, []string{
		"TZ=UTC", "NO_PROXY=*",
		"GODEBUG=" + os.Getenv("GODEBUG") + ",cpu.all=off",
		"GORACE=" + os.Getenv("GORACE") + " atexit_sleep_ms=0",
	})
}

// present passes on what a seed's process wrote, if it failed or was the only one, and returns its outcome.
func (c *config) present(t *testing.T, r result) outcome {
	t.Helper()
	switch {
	case r.Skipped && r.err == nil:
		t.Skipf("%s", r.output)
	case r.Failure != "":
		r.Outcome.err = errors.New(r.Failure)
	case r.err != nil:
		r.Outcome.err = fmt.Errorf("its process failed: %w", r.err)
	}
	if said := withoutFraming(r.output); said != "" && (r.Outcome.err != nil || c.seeds == 1) {
		t.Log("the seed's process wrote:\n" + said)
	}
	if c.traceTo != nil {
		for _, e := range r.Outcome.Events {
			_, _ = fmt.Fprintln(c.traceTo, e)
		}
	}
	return r.Outcome
}

var framing = regexp.MustCompile(`(?m)^ *(=== [A-Z]+ .*|--- [A-Z]+: .*|PASS|FAIL)\n`)

// withoutFraming drops package testing's own lines.
func withoutFraming(output []byte) string { return string(framing.ReplaceAll(output, nil)) }
