// Bench compares greenhub with goroutines, net/http, fasthttp, gnet, gevent and a
// bare epoll loop.
//
//	go -C bench run .         # the main cases, in a minute or two
//	go -C bench run . -full   # every case, in more and longer rounds
//	go -C bench run . -check  # every case once, tiny, for correctness only
//	go -C bench run . -run 'echo.*/pinned' -repeats 31 -o results.txt -charts charts
//	go -C bench run . -run http/get -contenders 'goroutines|channel' -cpuprofile profiles
//
// Every contender is a process, pinned to one core or free to use all. Load comes
// from another process, on the last core, and replies are checked. The servers of
// a case all stay up and connected, and take short rounds in turn; a ratio is the
// median of the ratios within each round, so that drift in the machine's speed
// cancels out. A target that lies within the spread of the rounds is a tie.
//
// The contender "goroutines" is package net or net/http, and ratios need it. A
// network case gives the server's and the load generator's use of a core, and
// names the servers that the generator could not keep busy.
//
// Pinning needs Linux and two cores; otherwise nothing is pinned. Network cases
// need Linux, and the largest need 10,100 descriptors and about 3 GB of memory.
// Whatever needs gevent, redis-py, redis-benchmark, redis-server or wrk is skipped
// if that is missing, except that -check then fails if CI=true.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	child.Main(new(Worker))

	var o options
	flag.BoolVar(&o.full, "full", false, "run every case, in more and longer rounds")
	flag.BoolVar(&o.check, "check", false, "run every case once, tiny, for correctness only")
	flag.StringVar(&o.filter, "run", "", "run only the cases that match this `regexp`")
	flag.StringVar(&o.skip, "skip", "", "leave out the cases that match this `regexp`")
	flag.StringVar(&o.contenders, "contenders", "", "build and run only the contenders that match this `regexp`")
	flag.StringVar(&o.profiles, "cpuprofile", "", "write a CPU profile of each greenhub server to this `directory`; it slows them")
	flag.IntVar(&o.repeats, "repeats", 0, "rounds for each case, instead of the mode's")
	flag.DurationVar(&o.duration, "duration", 0, "length of a contender's round, instead of the mode's")
	flag.StringVar(&o.output, "o", "", "also write every sample to this `file`, for benchstat")
	charts := flag.String("charts", "", "also draw in this `directory` the SVG charts whose cases all ran")
	page := flag.String("page", "", "also fill the marked tables of this Markdown `file`, in the rows that ran")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; choose cases with -run", flag.Arg(0))
	}
	if *page != "" { // a wrong name should not cost a whole run
		if err := updatePage(*page, nil); err != nil {
			log.Fatal(err)
		}
	}
	results, err := run(o, os.Stdout, os.Stderr)
	if err == nil && *page != "" {
		err = updatePage(*page, results)
	}
	if err == nil && *charts != "" {
		err = saveCharts(*charts, results)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(o options, out, progress io.Writer) (report.Results, error) {
	p, err := o.plan()
	if err != nil {
		return nil, err
	}
	if p.profiles != "" {
		if err := os.MkdirAll(p.profiles, 0o755); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp("", "greenhub-bench")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	built := &programs{dir: dir, progress: progress, found: map[string][]string{"go": {"go"}}}
	r := &runner{plan: p, programs: built, out: out}

	fmt.Fprintf(out, "%s %s/%s, %d cores; median (min..max) of rounds of %v\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), p.duration)
	results := report.Results{}
	start := time.Now()
	var samples bytes.Buffer
	for i, c := range p.cases {
		fmt.Fprintf(progress, "[%d/%d, %v] %s\n", i+1, len(p.cases), time.Since(start).Round(time.Second), c.name)
		table, err := r.collect(c)
		if err != nil {
			return nil, err
		}
		if len(table.Contenders()) == 0 {
			continue
		}
		results[c.name] = table
		if !p.tiny { // such figures would mean nothing
			fmt.Fprint(out, "\n", table.Summary(contender.Baseline, c.compared()))
		}
		samples.WriteString(table.Benchstat())
		if o.output != "" { // after every case, so that a failure loses nothing
			if err := os.WriteFile(o.output, samples.Bytes(), 0o644); err != nil {
				return nil, err
			}
		}
	}
	fmt.Fprintf(out, "\n%d cases ran correctly in %v\n", len(results), time.Since(start).Round(time.Second))
	if !p.tiny {
		fmt.Fprint(out, "\n", results.Verdicts(targets()))
	}
	return results, nil
}
