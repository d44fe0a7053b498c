// Package report turns samples into tables for people and text for benchstat.
package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// A Unit names a quantity, in one word as benchstat requires.
type Unit string

// The quantities that workloads measure.
const (
	CPUPerOp     Unit = "cpu-ns/op"
	OpsPerSecond Unit = "ops/s"
)

// A Sample is one measurement of one contender.
type Sample struct {
	Ops    int
	Values map[Unit]float64
}

// A Table holds the samples of one case, which all have the same units.
type Table struct {
	Name       string
	contenders []string // in order of first appearance
	units      []Unit
	samples    map[string][]Sample
}

// Add records a sample.
func (t *Table) Add(contender string, s Sample) {
	if t.samples == nil {
		t.samples, t.units = map[string][]Sample{}, slices.Sorted(maps.Keys(s.Values))
	}
	if t.samples[contender] == nil {
		t.contenders = append(t.contenders, contender)
	}
	t.samples[contender] = append(t.samples[contender], s)
}

// Summary gives each contender's medians with their range, and the ratio of
// its median to the baseline's in the unit compared.
func (t *Table) Summary(baseline string, compared Unit) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, t.Name)
	for _, unit := range t.units {
		fmt.Fprintf(w, "\t%s", unit)
	}
	fmt.Fprintf(w, "\t%s against %s\n", compared, baseline)
	for _, contender := range t.contenders {
		fmt.Fprint(w, contender)
		for _, unit := range t.units {
			values := t.sorted(contender, unit)
			fmt.Fprintf(w, "\t%.0f (%.0f..%.0f)", median(values), values[0], values[len(values)-1])
		}
		if base := t.sorted(baseline, compared); len(base) > 0 {
			fmt.Fprintf(w, "\t%.2f", median(t.sorted(contender, compared))/median(base))
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a strings.Builder cannot fail
	return text.String()
}

// Benchstat gives every sample in Go's benchmark format. Compare contenders
// with "benchstat -col /contender".
func (t *Table) Benchstat() string {
	var text strings.Builder
	name := "Benchmark" + strings.ToUpper(t.Name[:1]) + t.Name[1:]
	for _, contender := range t.contenders {
		for _, s := range t.samples[contender] {
			fmt.Fprintf(&text, "%s/contender=%s %d", name, contender, s.Ops)
			for _, unit := range t.units {
				fmt.Fprintf(&text, " %.2f %s", s.Values[unit], unit)
			}
			fmt.Fprintln(&text)
		}
	}
	return text.String()
}

func (t *Table) sorted(contender string, unit Unit) []float64 {
	var values []float64
	for _, s := range t.samples[contender] {
		values = append(values, s.Values[unit])
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
