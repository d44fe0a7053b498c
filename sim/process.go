package sim

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/process"
)

// assignment says which call of Explore a seed's process is to make.
type assignment struct {
	test string
	call int64 // counts the test's calls of Explore, from 1
}

const assignmentFormat = "%q %d"

func (a assignment) String() string { return fmt.Sprintf(assignmentFormat, a.test, a.call) }

// ownAssignment returns this process's assignment, if it was started to run a seed.
func ownAssignment() (a assignment, ok bool) {
	_, err := fmt.Sscanf(os.Getenv(process.Variable), assignmentFormat, &a.test, &a.call)
	return a, err == nil
}

// report is what a seed's process hands back.
type report struct {
	Outcome      outcome
	Failure      string // empty if the run passed
	Skipped      bool
	FailedBefore bool // the test had failed already, so the exit status says nothing of the run
}

// serve reports one run, and ends the test.
func (c *config) serve(t *testing.T, run runner) {
	t.Helper()
	c.allEvents = c.keepsEvents() || c.traceTo != nil
	c.traceTo = nil
	c.ownProcess = true
	replay, err := process.OwnReplay()
	if err != nil {
		t.Fatal("sim:", err)
	}
	r := report{FailedBefore: t.Failed()}
	r.Outcome = run(replay)
	if t.Skipped() && !t.Failed() {
		r.Skipped = true
	} else if err := r.Outcome.err; err != nil {
		r.Failure = err.Error()
	}
	if err := process.Reply(r); err != nil {
		t.Fatal("sim: reporting the run:", err)
	}
	t.SkipNow()
}

// run carries a out in a new process.
func (a assignment) run(ctx context.Context, replay explore.Replay, flags []string) outcome {
	r, output, err := a.execute(ctx, replay, flags)
	o := r.Outcome
	o.replay = replay
	o.skipped = r.Skipped
	o.output = framing.ReplaceAllString(output, "")
	if r.Failure != "" {
		o.err = errors.New(r.Failure)
	} else if err != nil {
		o.err = fmt.Errorf("its process failed: %w", err)
	}
	o.locateRace()
	return o
}

// framing matches the lines that package testing itself prints.
var framing = regexp.MustCompile(`(?m)^ *(=== [A-Z]+ .*|--- [A-Z]+: .*|PASS|FAIL)\n`)

func (a assignment) execute(ctx context.Context, replay explore.Replay, flags []string) (r report, output string, err error) {
	testID := crc32.ChecksumIEEE([]byte(filepath.Base(process.Directory) + a.test))
	temporary, remove, err := claimDirectory(fmt.Sprintf("greenhub-%08x-%d", testID, replay.Seed))
	if err != nil {
		return r, "", err
	}
	defer remove()
	job := process.Job{Task: a.String(), Replay: replay, Flags: flags, Environment: []string{"TMPDIR=" + temporary, "GOTMPDIR="}}
	job.Environment = append(job.Environment, fmt.Sprint(process.EntropyVariable, "=", replay.Seed))
	r, output, err = process.Run[report](ctx, job)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case exited && r.FailedBefore:
		err = nil
	case exited:
		err = exit
	case errors.Is(err, process.ErrNoReport):
		err = errors.New("it did not reach this call of Explore, as a test must each time it is run")
	}
	return r, output, err
}

// testFlags returns this binary's flags, for a process that runs only t.
func testFlags(t *testing.T) []string {
	flags := []string{"-test.run=" + process.RunPattern(t.Name())}
	if deadline, ok := t.Deadline(); ok { // a little sooner, so that the seed is named
		flags = append(flags, "-test.timeout="+max(time.Until(deadline)*9/10, time.Millisecond).String())
	}
	if testing.Verbose() {
		flags = append(flags, "-test.v")
	}
	return append(flags, process.BehaviourFlags()...)
}
