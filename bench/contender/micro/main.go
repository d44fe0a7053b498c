// Micro times one job that needs no network, and checks its result.
//
//	micro [-for DURATION] [-size GREENLETS] STYLE JOB
//
// For each stage of the job it prints a line: the stage, the operations done,
// and the nanoseconds that they took by the clock and of CPU.
package main

import (
	"flag"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

var (
	duration = flag.Duration("for", 100*time.Millisecond, "how long to repeat the job")
	size     = flag.Int("size", 100_000, "greenlets in the job crowd, and timers in the job timers")
)

func main() {
	flag.Parse()
	if err := run(flag.Arg(0), flag.Arg(1)); err != nil {
		log.Fatal(err)
	}
}

func run(style, name string) error {
	inHub := func() error {
		if name == "crowd" {
			return crowd(*size)
		}
		return repeat(greenletJobs, name)
	}
	// The monitor runs, as users have it, but its warnings must not mix with the results.
	slog.SetLogLoggerLevel(slog.LevelError)
	var opts []hub.Option
	if name == "crowd" { // spawning a million is a stall, and reporting it takes a million stacks
		opts = append(opts, hub.WithStallThreshold(0))
	}
	switch style {
	case "goroutines":
		return repeat(goroutineJobs, name)
	case "channel-baton":
		return hub.Run(inHub, append(opts, hub.WithBaton(hub.ChannelBaton))...)
	case "coroutine-baton":
		return hub.Run(inHub, append(opts, hub.WithBaton(hub.CoroutineBaton))...)
	case "patched":
		if !monkey.Patched() {
			return fmt.Errorf("the style %q needs a build made by greenhub", style)
		}
		return hub.Run(func() error { return repeat(goroutineJobs, name) })
	}
	return fmt.Errorf("no style is named %q; choose goroutines, channel-baton, coroutine-baton or patched", style)
}

// repeat runs a job in batches until the time is up, after one batch to warm up.
func repeat(jobs map[string]job, name string) error {
	work, ok := jobs[name]
	if !ok {
		return fmt.Errorf("this style has no job named %q", name)
	}
	batch := 10_000
	if name == "timers" {
		batch = *size
	}
	if err := work(batch); err != nil {
		return err
	}
	watch, err := startWatch()
	if err != nil {
		return err
	}
	ops := 0
	for ; ops == 0 || time.Since(watch.wall) < *duration; ops += batch {
		if err := work(batch); err != nil {
			return err
		}
	}
	return watch.lap(name, ops)
}
