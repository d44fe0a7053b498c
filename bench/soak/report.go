package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"
)

func printProgress(out io.Writer, elapsed time.Duration, phase string, statuses [roles]Status) {
	var verified, met int64
	for _, s := range statuses {
		verified += s.Verified
		for _, n := range s.Faults {
			met += n
		}
	}
	client := statuses[clientRole]
	fmt.Fprintf(out, "%7v %s: %d connections open, %d ended, %d MB verified, %d faults\n",
		elapsed.Round(time.Second), phase, client.Open, client.Ended, verified/1e6, met)
}

func printSummary(out io.Writer, results [roles]Result) {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer table.Flush()
	row := func(name string, cell func(Result) any) {
		fmt.Fprintf(table, "  %s\t%v\t%v\n", name, cell(results[clientRole]), cell(results[serverRole]))
	}
	fmt.Fprintf(table, "\t%v\t%v\n", clientRole, serverRole)
	row("most connections at once", func(r Result) any { return r.Peak })
	row("connections in all", func(r Result) any { return r.Ended })
	row("bytes verified", func(r Result) any { return r.Verified })
	for f := range faults {
		row(f.String(), func(r Result) any { return r.Faults[f] })
	}
	balance := func(when string, pick func(Result) Balance) {
		change := func(what string, field func(Usage) int) {
			row(what+" "+when, func(r Result) any {
				return fmt.Sprintf("%d -> %d", field(pick(r).Before), field(pick(r).After))
			})
		}
		change("goroutines", func(u Usage) int { return u.Goroutines })
		change("descriptors", func(u Usage) int { return u.Descriptors })
		change("heap KiB", func(u Usage) int { return u.Heap >> 10 })
	}
	balance("in the hub", func(r Result) Balance { return r.InHub })
	balance("around Run", func(r Result) Balance { return r.AfterRun })
}
