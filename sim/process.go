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

// What a seed's process starts with. A test may change both before it calls Explore.
var (
	startingEnvironment  = os.Environ()
	startingDirectory, _ = os.Getwd()
)

// order is what a seed's process is to do.
type order struct {
	test string
	call int64 // counts the test's calls of Explore, from 1
	seed uint64
}

const orderFormat = "%q %d %d"

func (o order) String() string { return fmt.Sprintf(orderFormat, o.test, o.call, o.seed) }

// ownOrder returns this process's, if it is a seed's.
func ownOrder() (o order, ok bool) {
	_, err := fmt.Sscanf(os.Getenv(processVariable), orderFormat, &o.test, &o.call, &o.seed)
	return o, err == nil
}

// report is what a seed's process hands back, in the file that is its descriptor 3.
type report struct {
	Outcome      outcome
	Failure      string // empty if the run passed
	Skipped      bool
	FailedBefore bool // the test had, so the process will however the run went
}

const reportDescriptor = 3

// serve reports one run, and ends the test.
func (c *config) serve(t *testing.T, run func() outcome) {
	t.Helper()
	c.allEvents, c.traceTo = c.keepsEvents() || c.traceTo != nil, nil
	r := report{FailedBefore: t.Failed()}
	if r.Outcome = run(); t.Skipped() && !t.Failed() {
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

// run carries o out in a new process. The error is in the outcome.
func (o order) run(ctx context.Context, flags []string) result {
	r := result{seed: o.seed}
	var output bytes.Buffer
	if err := o.execute(ctx, flags, &output, &r.report); r.Failure != "" {
		r.Outcome.err = errors.New(r.Failure)
	} else if err != nil {
		r.Outcome.err = fmt.Errorf("its process failed: %w", err)
	}
	r.output = framing.ReplaceAllString(output.String(), "")
	return r
}

// framing is package testing's own lines.
var framing = regexp.MustCompile(`(?m)^ *(=== [A-Z]+ .*|--- [A-Z]+: .*|PASS|FAIL)\n`)

func (o order) execute(ctx context.Context, flags []string, output io.Writer, r *report) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	temporary, remove, err := claimDirectory(fmt.Sprintf("greenhub-%08x-%d", crc32.ChecksumIEEE([]byte(filepath.Base(startingDirectory)+o.test)), o.seed))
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
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = startingDirectory, output, output, []*os.File{writer}
	cmd.Env = append(pinnedEnvironment(), processVariable+"="+o.String(), "TMPDIR="+temporary, "GOTMPDIR=")
	err = cmd.Start()
	_ = writer.Close() // the process has its own
	if err != nil {
		return err
	}
	unreported := gob.NewDecoder(reader).Decode(r)
	switch err := cmd.Wait(); {
	case err != nil && !r.FailedBefore:
		return err
	case unreported != nil:
		return errors.New("it did not reach this call of Explore, as a test must each time it is run")
	}
	return nil
}

// testFlags returns this binary's flags, for a process that runs only t.
func testFlags(t *testing.T) []string {
	flags := append(behaviourFlags(), "-test.run="+only(t.Name()))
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
