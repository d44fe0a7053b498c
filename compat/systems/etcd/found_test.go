//go:build linux

package etcd

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	replayWord = regexp.MustCompile(`GREENHUB_SEED=((\d+)\S*)`)
	lostRename = regexp.MustCompile(`step \d+ at \S+ e\d: lost the rename of /data/member/snap/\w+\.snap\.db to /data/member/snap/db.*`)
)

// failure runs TestLinearizable in a new process, where it must fail, and returns the report.
func failure(t *testing.T, replay string, flags ...string) string {
	t.Helper()
	test := exec.CommandContext(t.Context(), os.Args[0], append(flags, "-test.run=^TestLinearizable$", "-test.timeout=10m")...)
	test.Env = append(os.Environ(), "GREENHUB_SEED="+replay)
	output, err := test.CombinedOutput()
	if err == nil || !replayWord.Match(output) {
		t.Fatalf("%s found no failure: %v\n%s", test, err, output)
	}
	return string(output)
}

func TestAMemberThatCannotBootIsFound(t *testing.T) {
	const symptom = "panic: failed to recover v3 backend from snapshot"
	// The first such seed is 26. If a change has given that another meaning, the search goes on.
	var report string
	for seed := 26; !strings.Contains(report, symptom); seed++ {
		report = failure(t, "", "-strict", "-seeds=200", "-from="+strconv.Itoa(seed))
		if !lostRename.MatchString(report) {
			t.Fatalf("a failure has another cause than the lost rename:\n%s", report)
		}
		seed, _ = strconv.Atoi(replayWord.FindStringSubmatch(report)[2])
	}
	for _, want := range []string{"it was shrunk to ", "it needs the strict disk"} {
		if !strings.Contains(report, want) {
			t.Errorf("no %q in:\n%s", want, report)
		}
	}
	again := failure(t, replayWord.FindStringSubmatch(report)[1], "-strict")
	if !strings.Contains(again, symptom) || lostRename.FindString(again) != lostRename.FindString(report) {
		t.Errorf("the report was:\n%s\nbut its replay gave:\n%s", report, again)
	}
}

func TestStaleReadsAreCaught(t *testing.T) {
	if report := failure(t, "", "-stale", "-for=10s"); !strings.Contains(report, "the history is not linearizable") {
		t.Error(report)
	}
}
