package chart

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestChartShowsItsNamesAndValuesAndLeavesGaps(t *testing.T) {
	bars := Bars{Title: "Cost", Axis: "ns", Groups: []string{"few", "many"}, Series: []Series{
		{"old", 0, []float64{1.25, 317}},
		{"new", 1, []float64{math.NaN(), 42.5}},
	}}
	file := filepath.Join(t.TempDir(), "cost.svg")
	if err := bars.Save(file); err != nil {
		t.Fatal(err)
	}
	svg, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Cost", "few", "many", "old", "new", "1.25", "317", "42.5"} {
		if !strings.Contains(string(svg), ">"+want+"<") {
			t.Errorf("the chart lacks the text %q", want)
		}
	}
	if strings.Contains(string(svg), "NaN") {
		t.Error("the gap was drawn")
	}
}
