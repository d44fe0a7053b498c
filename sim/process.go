package sim

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"
)

// processVariable tells a test binary which of its test's calls of Explore to make, and
// with which seed. The patched runtime looks for it too, and then fixes its hash keys.
const processVariable = "GREENHUB_SEED_PROCESS"

// A seed's process starts with the environment and directory that this one started with,
// since a test may change both before it calls Explore.
var (
	startingEnvironment  = os.Environ()
	startingDirectory, _ = os.Getwd()
)

// assignment is what a seed's process is to do.
type assignment struct {
	test string
	call int64 // counts the test's calls of Explore, from 1
	seed uint64
}

const assignmentFormat = "%q %d %d"

func (a assignment) String() string { return fmt.Sprintf(assignmentFormat, a.test, a.call, a.seed) }

// ownAssignment returns this process's assignment, if it was started to run a seed.
func ownAssignment() (a assignment, ok bool) {
	_, err := fmt.Sscanf(os.Getenv(processVariable), assignmentFormat, &a.test, &a.call, &a.seed)
	return a, err == nil
}

// report is what a seed's process hands back, in the file that is its descriptor 3.
type report struct {
	Outcome      outcome
	Failure      string // empty if the run passed
	Skipped      bool
	FailedBefore bool // the test had failed already, so the exit status says nothing of the run
}

const reportDescriptor = 3

// serve reports one run, and ends the test.
func (c *config) serve(t *testing.T, run func() outcome) {
	t.Helper()
	c.allEvents = c.keepsEvents() || c.traceTo != nil
	c.traceTo = nil
	r := report{FailedBefore: t.Failed()}
	r.Outcome = run()
	if t.Skipped() && !t.Failed() {
		r.Skipped = true
	} else if err := r.Outcome.err; err != nil {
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
	seed   uint64
	output string
}

// run carries a out in a new process. The error is in the outcome.
func (a assignment) run(ctx context.Context, flags []string) result {
	r := result{seed: a.seed}
	var output bytes.Buffer
	err := a.execute(ctx, flags, &output, &r.report)
	if r.Failure != "" {
		r.Outcome.err = errors.New(r.Failure)
	} else if err != nil {
		r.Outcome.err = fmt.Errorf("its process failed: %w", err)
	}
	r.output = framing.ReplaceAllString(output.String(), "")
	return r
}

// framing matches the lines that package testing itself prints.
var framing = regexp.MustCompile(`(?m)^ *(=== [A-Z]+ .*|--- [A-Z]+: .*|PASS|FAIL)\n`)

func (a assignment) execute(ctx context.Context, flags []string, output io.Writer, r *report) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	testID := crc32.ChecksumIEEE([]byte(filepath.Base(startingDirectory) + a.test))
	temporary, remove, err := claimDirectory(fmt.Sprintf("greenhub-%08x-%d", testID, a.seed))
	if err != nil {
		return err
	}
	defer remove()
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	cmd := exec.CommandContext(ctx, binary, flags...)
	cmd.Dir = startingDirectory
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.ExtraFiles = []*os.File{writer}
	cmd.Env = append(pinnedEnvironment(), processVariable+"="+a.String(), "TMPDIR="+temporary, "GOTMPDIR=")
	err = cmd.Start()
	_ = writer.Close() // the process has its own
	if err != nil {
		return err
	}
	decodeErr := gob.NewDecoder(reader).Decode(r)
	err = cmd.Wait()
	switch {
	case err != nil && !r.FailedBefore:
		return err
	case decodeErr != nil:
		return errors.New("it did not reach this call of Explore, as a test must each time it is run")
	}
	return nil
}

// testFlags returns this binary's flags, for a process that runs only t.
func testFlags(t *testing.T) []string {
	flags := append(behaviourFlags(), "-test.run="+runPattern(t.Name()))
	if deadline, ok := t.Deadline(); ok { // a little sooner, so that the seed is named
		flags = append(flags, "-test.timeout="+max(time.Until(deadline)*9/10, time.Millisecond).String())
	}
	if coverage := flag.Lookup("test.gocoverdir").Value.String(); coverage != "" {
		flags = append(flags, "-test.gocoverdir="+coverage)
	}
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
