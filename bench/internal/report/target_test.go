package report

import (
	"strings"
	"testing"
)

func TestAVerdictNeedsAgreement(t *testing.T) {
	for _, c := range []struct {
		within, rounds int
		want           string
	}{
		{1, 1, "met"}, {5, 5, "met"}, {4, 5, "tie"}, {1, 5, "tie"}, {0, 5, "**missed**"}, {7, 8, "tie"},
		{8, 9, "met"}, {9, 11, "tie"}, {21, 31, "tie"}, {22, 31, "met"}, {9, 31, "**missed**"},
	} {
		if got := judge(c.within, c.rounds); got != c.want {
			t.Errorf("%d of %d: got %s, want %s", c.within, c.rounds, got, c.want)
		}
	}
}

func TestALimitingGeneratorIsNamed(t *testing.T) {
	table := &Table{Name: "work"}
	for name, busy := range map[string][2]float64{"starved": {70, 99}, "saturated": {99, 95}, "alternating": {50, 50}} {
		table.Add(name, Sample{Values: map[Unit]float64{CPUPerOp: 1, ServerBusy: busy[0], LoadBusy: busy[1]}})
	}
	if got := table.Summary("saturated", CPUPerOp); !strings.HasSuffix(got, "load generator: starved\n") {
		t.Errorf("want only the starved server named in\n%s", got)
	}
	target := Target{Case: "work", Contender: "saturated", Unit: CPUPerOp, Against: "starved", Limit: 1}
	if got := (Results{"work": table}).Verdicts([]Target{target}); !strings.Contains(got, "met, load-limited") {
		t.Errorf("want the verdict marked in\n%s", got)
	}
}
