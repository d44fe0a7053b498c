package report_test

import (
	"fmt"

	"github.com/greenhub/greenhub/bench/internal/report"
)

func ExampleTable() {
	table := report.Table{Name: "work"}
	add := func(contender string, costs ...float64) {
		for _, cost := range costs {
			table.Add(contender, report.Sample{Ops: 7, Values: map[report.Unit]float64{report.CPUPerOp: cost}})
		}
	}
	add("old", 900, 100, 200)
	add("new", 810, 90, 100) // the ratio of the medians would be 0.50
	fmt.Print(table.Summary("old", report.CPUPerOp), table.Benchstat())
	// Output:
	// work
	//       cpu-ns/op         cpu-ns/op against old
	// old   200 (100..900)    1.00 (1.00..1.00)
	// new   100 (90.0..810)   0.90 (0.50..0.90)
	// BenchmarkWork/contender=old 7 900.00 cpu-ns/op
	// BenchmarkWork/contender=old 7 100.00 cpu-ns/op
	// BenchmarkWork/contender=old 7 200.00 cpu-ns/op
	// BenchmarkWork/contender=new 7 810.00 cpu-ns/op
	// BenchmarkWork/contender=new 7 90.00 cpu-ns/op
	// BenchmarkWork/contender=new 7 100.00 cpu-ns/op
}

func ExampleResults_Verdicts() {
	table := &report.Table{Name: "work"}
	for _, costs := range [][2]float64{{100, 70}, {200, 180}, {100, 75}} {
		table.Add("old", report.Sample{Values: map[report.Unit]float64{report.CPUPerOp: costs[0]}})
		table.Add("new", report.Sample{Values: map[report.Unit]float64{report.CPUPerOp: costs[1]}})
	}
	fmt.Print(report.Results{"work": table}.Verdicts([]report.Target{
		{Case: "work", Contender: "new", Unit: report.CPUPerOp, Against: "old", Limit: 0.8},
		{Case: "work", Contender: "new", Unit: report.CPUPerOp, Limit: 60},
		{Case: "work", Contender: "new", Unit: report.CPUPerOp, Against: "old", Limit: 0.95},
		{Case: "work", Contender: "new", Unit: report.CPUPerOp, Against: "absent", Limit: 1},
		{Case: "not run", Contender: "new", Unit: report.CPUPerOp, Limit: 1},
	}))
	// Output:
	// | case | contender | quantity | at most | measured | verdict | rounds within |
	// |---|---|---|---|---|---|---|
	// | work | new | cpu-ns/op against old | 0.80 | 0.75 (0.70..0.90) | tie | 2 of 3 |
	// | work | new | cpu-ns/op | 60.0 | 75.0 (70.0..180) | **missed** | 0 of 3 |
	// | work | new | cpu-ns/op against old | 0.95 | 0.75 (0.70..0.90) | met | 3 of 3 |
}
