package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

// enterExploredModule is enterUserModule with the packages of testdata/explored added.
func enterExploredModule(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	packages := os.DirFS(must(filepath.Abs("testdata/explored")))
	enterUserModule(t)
	if err := os.CopyFS(".", packages); err != nil {
		t.Fatal(err)
	}
}

func exploreWith(t *testing.T, args ...string) outcome {
	t.Helper()
	return run(t, greenhub, append([]string{"explore", raceFlag(), "-vet=off"}, args...)...)
}

// find returns the first group of pattern in the output.
func (o outcome) find(t *testing.T, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(o.stdout + o.stderr)
	if match == nil {
		t.Fatalf("no %s in:\n%s%s", pattern, o.stdout, o.stderr)
	}
	return match[1]
}

func TestReadmeShowsARealFailure(t *testing.T) {
	readme := string(must(os.ReadFile("../../README.md")))
	shown := regexp.MustCompile(`(?s)--- FAIL: TestLastItem \(.*?\)\n(.*?) +GOTOOLCHAIN.*?( -seed \S+ )`).FindStringSubmatch(readme)[1:]
	enterExploredModule(t)
	exploreWith(t, "./stock").want(t, 1, shown...)
}

func TestExploreReportsEachPackageAndTest(t *testing.T) {
	enterExploredModule(t)
	write(t, "broken/broken_test.go", "package broken\nvar _ = missing\n")
	o := exploreWith(t, "-v", "-keep-going", "-seeds=20", "./atomics", "./branches", "./broken", "./command", "./untested").want(t, 1,
		"--- FAIL: TestLostUpdate", "before atomic StoreInt32 at atomics_test.go:16",
		"--- PASS: TestSpinner", "--- PASS: TestFunctionsKeepTheirMeaning",
		"--- SKIP: TestSkips", "not today", "not simulated: port/branches TestStartsAProcess",
		"undefined: missing", "ok  \tport/command", "port/untested\t[no test files]",
		"explored 9 tests with 142 seeds: 4 passed, 3 failed, 1 skipped, 1 not simulated")
	heads := must(strconv.Atoi(o.find(t, `branches_test.go:12 \((\d+) of 20 seeds\)`)))
	tails := must(strconv.Atoi(o.find(t, `deadlock.* \((\d+) of 20 seeds\)`)))
	if heads+tails != 20 {
		t.Errorf("the groups have %d and %d of 20 seeds", heads, tails)
	}
}

func TestFailuresAreToldInTheProgramsTerms(t *testing.T) {
	enterExploredModule(t)
	o := exploreWith(t, "-seeds=1", "./wording").want(t, 1,
		"deadlock at wording_test.go:11\n", "(TestParallel) [",
		"deadlock at wording_test.go:14\n", "(FuzzBlocks) [",
		"timeout at ticker_test.go:10, ticker_test.go:13\n", "timed out after 10m0s of virtual time",
		"seed 1: wrong output\n", "seed 1: os.Exit(1)\n")
	if exits := strings.Count(o.stdout, "os.Exit(1) was called"); exits != 1 {
		t.Errorf("%d exits are shown, but one example exits:\n%s", exits, o.stdout)
	}
}

func TestThreadOfCCanCallBack(t *testing.T) {
	enterExploredModule(t)
	testkit.NeedProgram(t, "gcc")
	exploreWith(t, "-seeds=2", "./callback").want(t, 0, "with 2 seeds: 1 passed")
}

func TestReplayCommandWorksWhenPasted(t *testing.T) {
	enterExploredModule(t)
	write(t, "branches/other.txt", "//go:build tagged\n\npackage branches\nconst fault = `overlaid`\n")
	write(t, "branches/user.json", `{"Replace": {"fault_test.go": "other.txt"}}`)
	o := exploreWith(t, "-C", "branches", "-json", "-tags=tagged", "-overlay", "user.json", "-from=50", "-run", "Tagged/it's").want(t, 1)
	attributes := map[string]string{}
	for line := range strings.Lines(o.stdout) {
		var event struct{ Action, Test, Key, Value string }
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatalf("%q is no event: %v", line, err)
		}
		if event.Action == "attr" && event.Test == "TestTagged" {
			attributes[event.Key] = event.Value
		}
	}
	if attributes["seeds"] != "1" || !strings.Contains(attributes["replay"], "-seed 50") {
		t.Fatalf("the attributes are %q", attributes)
	}
	replayed := run(t, "sh", "-c", attributes["replay"]).want(t, 1, "seed 50: "+attributes["symptom"], "overlaid")
	if strings.Contains(replayed.stdout, "other part") {
		t.Errorf("a subtest ran that -run leaves out:\n%s", replayed.stdout)
	}
}

func TestCoverageCountsEverySeed(t *testing.T) {
	enterExploredModule(t)
	wantTosses := func(want string) {
		t.Helper()
		profile := outcome{stdout: string(must(os.ReadFile("profile")))}
		if got := profile.find(t, `branches.go:[67]\..* (\d+)\n`); got != want {
			t.Errorf("counted %s calls, want %s:\n%s", got, want, profile.stdout)
		}
	}
	cover := []string{"-covermode=atomic", "-coverprofile=profile", "./branches"}
	const all = "coverage: 100.0% of statements"
	exploreWith(t, append(cover, "-seeds=30", "-shard=2/2", "-run=Passes")...).want(t, 0, all, "with 14 seeds")
	wantTosses("14")
	run(t, greenhub, append([]string{"test", raceFlag(), "-vet=off", "-tags=simulated", "-run=UnderExplore"}, cover...)...).want(t, 0, all)
	wantTosses("20")
}

func TestInterruptLeavesNothing(t *testing.T) {
	enterExploredModule(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for name, interrupt := range map[string]func(pid int) error{
		"Ctrl-C":           func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) },
		"greenhub's alone": func(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) },
	} {
		cmd := command(t, greenhub, "explore", raceFlag(), "-vet=off", "-v", "-time=5m", "./command")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		output := must(cmd.StdoutPipe())
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		first := must(bufio.NewReader(output).ReadString('\n'))
		if err := interrupt(cmd.Process.Pid); err != nil {
			t.Fatal(err)
		}
		rest := string(must(io.ReadAll(output))) // which ends with the last process that has it
		err := cmd.Wait()
		if cmd.ProcessState.ExitCode() != 1 || strings.Contains(rest, "PASS") {
			t.Errorf("%s: %v after %s%s", name, err, first, rest)
		}
		if left := must(os.ReadDir(temporary)); len(left) > 0 {
			t.Errorf("%s: it left %v", name, left)
		}
	}
}
