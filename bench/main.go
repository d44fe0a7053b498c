// Bench compares greenhub with goroutines and with a bare epoll loop.
//
//	go -C bench run .
//	go -C bench run . -run 'echo.*/pinned' -repeats 9 -duration 2s -o results.txt
//
// Every sample comes from a fresh process, pinned to one core or free to use
// all. Load comes from a second process, on the last core, which checks every
// reply. Pinning needs Linux and two cores; otherwise nothing is pinned.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

type options struct {
	filter   string
	repeats  int
	duration time.Duration
	output   string
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	child.Main(new(Worker))

	var o options
	flag.StringVar(&o.filter, "run", "", "run only the cases that match this `regexp`")
	flag.IntVar(&o.repeats, "repeats", 5, "samples for each case and contender")
	flag.DurationVar(&o.duration, "duration", 500*time.Millisecond, "length of one sample")
	flag.StringVar(&o.output, "o", "", "also write every sample to this `file`, for benchstat")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; choose cases with -run", flag.Arg(0))
	}
	if err := run(o, os.Stdout, os.Stderr); err != nil {
		log.Fatal(err)
	}
}

func run(o options, out, progress io.Writer) error {
	if o.repeats < 1 || o.duration <= 0 {
		return errors.New("-repeats and -duration must be positive")
	}
	filter, err := regexp.Compile(o.filter)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	all := allCases()
	cases := slices.DeleteFunc(slices.Clone(all), func(c benchCase) bool { return !filter.MatchString(c.name) })
	if len(cases) == 0 {
		return fmt.Errorf("-run %q matches none of %v", o.filter, all)
	}

	fmt.Fprintf(out, "%s %s/%s, %d cores; median (min..max) of %d samples of %v\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.repeats, o.duration)
	var samples bytes.Buffer
	for _, c := range cases {
		table, err := c.collect(o.repeats, o.duration, progress)
		if err != nil {
			return err
		}
		fmt.Fprint(out, "\n", table.Summary(contender.Baseline, report.CPUPerOp))
		samples.WriteString(table.Benchstat())
	}
	if o.output == "" {
		return nil
	}
	return os.WriteFile(o.output, samples.Bytes(), 0o644)
}
