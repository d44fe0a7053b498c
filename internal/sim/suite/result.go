package suite

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"regexp"
	"strings"

	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/process"
)

// A result is how a seed's process ended.
type result struct {
	report
	seed    uint64
	output  string // without what package testing prints around the test
	skipped bool
	crashed bool // it made no report, so its course is not known
}

func (r result) failed() bool { return r.Symptom != "" }
func (r result) passed() bool { return !r.failed() && !r.skipped && r.NotSimulated == "" }

// start makes one run of test in a new process, and judges whether that says anything of the test.
func (s *searcher) start(ctx context.Context, test string, replay explore.Replay) result {
	r := s.runProcess(ctx, test, replay)
	switch {
	case r.Doubt == "" || r.NotSimulated != "" || r.passed():
	case r.failed() && len(r.Plan) > 0 && s.runProcess(ctx, test, explore.Replay{Seed: r.seed, Plan: new(explore.Plan)}).passed():
		// The plain run meets the same difference, so that alone is not the cause.
		r.Failure = strings.TrimPrefix(r.Failure+"\nnote: "+r.Doubt, "\n")
	default:
		r.NotSimulated = r.Doubt
	}
	return r
}

func (s *searcher) runProcess(ctx context.Context, test string, replay explore.Replay) result {
	// A test's log is printed as it is written only if it is verbose, and a deadlock would lose it otherwise.
	flags := append([]string{"-test.v", "-test.run=" + runFlag()}, process.BehaviourFlags()...)
	job := process.Job{Task: wholeTask + test, Replay: replay, Flags: flags, Environment: []string{SettingsVariable + "=" + s.Encode()}}
	rep, output, err := process.Run[report](ctx, job)
	r := result{report: rep, seed: replay.Seed, output: withoutFraming(output)}
	r.skipped = concludes(output, "SKIP", test)
	if errors.Is(err, process.ErrNoReport) {
		r.crashed = true
		r.Symptom = cmp.Or(crash.FindString(output), "its process failed")
		r.Failure = "its process failed: " + strings.ReplaceAll(err.Error(), "\n", ", and ")
	}
	// An example has no T to fail, so all that its run sees is the exit that follows.
	if r.Symptom == "os.Exit(1)" && strings.HasPrefix(test, "Example") && concludes(output, "FAIL", test) {
		r.Symptom = "wrong output"
		r.Failure = ""
	}
	r.locateRace(output)
	return r
}

// concludes reports whether package testing has printed that verdict on test.
func concludes(output, verdict, test string) bool {
	return strings.Contains("\n"+output, "\n--- "+verdict+": "+test+" (")
}

func runFlag() string { return flag.Lookup("test.run").Value.String() }

var (
	// crash matches the line with which the runtime ends a process.
	crash = regexp.MustCompile(`(?m)^fatal error: .*`)
	// framing matches what package testing prints, except for the names of subtests that have failed.
	framing = regexp.MustCompile(`(?m)^(=== [A-Z]+ .*|--- [A-Z]+: .*| +--- (PASS|SKIP): .*|PASS|FAIL)\n`)
	// indent matches what package testing puts before a line of the log, or else a whole report of a race.
	indent = regexp.MustCompile(`(?ms)^    |^(={18}\nWARNING: DATA RACE\n.*?^={18}$)`)
	// simulator matches the calls beneath the program's main in such a report.
	simulator = regexp.MustCompile(`(?m)^  runtime\.greenRunProgram\(\)\n(  .*\n)*`)
)

func withoutFraming(output string) string {
	output = framing.ReplaceAllString(output, "")
	output = simulator.ReplaceAllString(output, "")
	return indent.ReplaceAllString(output, "$1")
}
