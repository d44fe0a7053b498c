// Package process runs one seed in a new process of the same test binary, so that no global
// carries state from one seed to the next.
package process

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/greenhub/greenhub/internal/sim/explore"
)

// Variable tells a test binary what it was started to run. The patched runtime looks for it too,
// and then fixes its hash keys.
const Variable = "GREENHUB_SEED_PROCESS"

// EntropyVariable tells the patched runtime the seed, which crypto/rand follows while packages are initialised.
const EntropyVariable = "GREENHUB_SEED_ENTROPY"

// A seed's process writes its report to one pipe, and reads its replay from another. A plan can be
// too long for the environment, and the standard input is the test's to read or replace.
const (
	reportDescriptor = 3 + iota
	replayDescriptor
)

// A seed's process starts with the environment, arguments and directory that this one started with,
// since a test may change them.
var (
	startingEnvironment = os.Environ()
	startingArguments   = slices.Clone(os.Args[1:])
	// Directory is the working directory that this process started in.
	Directory, _ = os.Getwd()
)

// ErrNoReport is the error of a process that has ended without calling Reply.
var ErrNoReport = errors.New("it made no report")

// A Job is what a seed's process is to do.
type Job struct {
	Task        string // the value of Variable
	Replay      explore.Replay
	Flags       []string
	Environment []string // beside the one that every such process has
}

type reply[R any] struct {
	Report   R
	Coverage coverage
}

// Run carries j out, and returns what the process gave to Reply and what it printed.
// The error is an *exec.ExitError if the process failed, with or without a report.
func Run[R any](ctx context.Context, j Job) (report R, output string, err error) {
	binary, err := os.Executable()
	if err != nil {
		return report, "", err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return report, "", err
	}
	defer reader.Close()
	replayReader, replayWriter, err := os.Pipe()
	if err != nil {
		_ = writer.Close()
		return report, "", err
	}
	var printed bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, j.Flags...)
	cmd.Dir = Directory
	cmd.Stdout = &printed
	cmd.Stderr = &printed
	cmd.ExtraFiles = []*os.File{writer, replayReader}
	cmd.Env = slices.Concat(pinnedEnvironment(), j.Environment, []string{Variable + "=" + j.Task})
	err = cmd.Start()
	_ = writer.Close() // the process has its own
	_ = replayReader.Close()
	_, _ = io.WriteString(replayWriter, j.Replay.String()) // this fails only if there is no process to read it
	_ = replayWriter.Close()
	if err != nil {
		return report, "", err
	}
	var answer reply[R]
	decodeErr := gob.NewDecoder(reader).Decode(&answer)
	err = cmd.Wait()
	if decodeErr != nil {
		return report, printed.String(), errors.Join(err, ErrNoReport)
	}
	answer.Coverage.addToOwn()
	return answer.Report, printed.String(), err
}

// OwnReplay returns the Replay of this process's Job. It may be called once.
func OwnReplay() (explore.Replay, error) {
	pipe := os.NewFile(replayDescriptor, "replay")
	defer pipe.Close()
	text, err := io.ReadAll(pipe)
	if err != nil {
		return explore.Replay{}, fmt.Errorf("reading the seed: %w", err)
	}
	return explore.ParseReplay(string(text))
}

// Reply hands this process's report to Run.
func Reply[R any](report R) error {
	return gob.NewEncoder(os.NewFile(reportDescriptor, "report")).Encode(reply[R]{report, ownCoverage()})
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
