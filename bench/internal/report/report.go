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

// The quantities that workloads measure. Any other word serves as well.
const (
	CPUPerOp     Unit = "cpu-ns/op"
	OpsPerSecond Unit = "ops/s"
	WallPerOp    Unit = "ns/op"
	P50          Unit = "p50-µs"
	P99          Unit = "p99-µs"
	P999         Unit = "p99.9-µs"
	BytesPerOp   Unit = "B/op"
	ServerBusy   Unit = "server-cpu-%" // of one core
	LoadBusy     Unit = "load-cpu-%"
)

// A Sample is one measurement of one contender.
type Sample struct {
	Ops    int
	Values map[Unit]float64
}

// A Table holds the samples of one case. A contender's nth sample must come
// from the nth round, since ratios pair samples by their position.
type Table struct {
	Name       string
	contenders []string // in order of first appearance
	units      []Unit
	samples    map[string][]Sample
}

// Add records a sample.
func (t *Table) Add(contender string, s Sample) {
	if t.samples == nil {
		t.samples = map[string][]Sample{}
	}
	t.units = slices.AppendSeq(t.units, maps.Keys(s.Values))
	slices.Sort(t.units)
	t.units = slices.Compact(t.units)
	if t.samples[contender] == nil {
		t.contenders = append(t.contenders, contender)
	}
	t.samples[contender] = append(t.samples[contender], s)
}

// Contenders lists those that have samples, in order of first appearance.
func (t *Table) Contenders() []string { return slices.Clone(t.contenders) }

// Has reports whether any sample has the unit.
func (t *Table) Has(unit Unit) bool { return slices.Contains(t.units, unit) }

// Values gives what a contender measured in a unit, round by round.
func (t *Table) Values(contender string, unit Unit) Series {
	var values Series
	for _, s := range t.samples[contender] {
		if value, ok := s.Values[unit]; ok {
			values = append(values, value)
		}
	}
	return values
}

// Ratios divides each of a contender's values by the baseline's of the same round.
func (t *Table) Ratios(contender, baseline string, unit Unit) Series {
	return t.Values(contender, unit).Over(t.Values(baseline, unit))
}

// loadBound reports whether the load generator, and not the contender, set the
// rate: the one was busy while the other had time to spare. The contender's CPU
// then includes going to sleep and waking.
func (t *Table) loadBound(contender string, unit Unit) bool {
	const saturated = 90
	if unit != CPUPerOp {
		return false // in a latency case the generator spins, and the server has time, by design
	}
	generatorBusy := t.Values(contender, LoadBusy).Median() >= saturated
	serverHasTime := t.Values(contender, ServerBusy).Median() < saturated
	return generatorBusy && serverHasTime
}

// Summary gives the median and range of each contender's values, and of its
// ratios to the baseline in the unit compared.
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
			fmt.Fprintf(w, "\t%v", t.Values(contender, unit))
		}
		fmt.Fprintf(w, "\t%v\n", t.Ratios(contender, baseline, compared))
	}
	_ = w.Flush() // a strings.Builder cannot fail
	bound := slices.DeleteFunc(t.Contenders(), func(c string) bool { return !t.loadBound(c, compared) })
	if len(bound) > 0 {
		fmt.Fprintln(&text, "limited by the load generator:", strings.Join(bound, ", "))
	}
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
				if value, ok := s.Values[unit]; ok {
					fmt.Fprintf(&text, " %.2f %s", value, unit)
				}
			}
			fmt.Fprintln(&text)
		}
	}
	return text.String()
}
