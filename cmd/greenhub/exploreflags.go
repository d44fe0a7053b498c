package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	simexplore "github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/suite"
)

const defaultSeeds = 100

// notExplored are the flags of go test that have no meaning under explore.
var notExplored = strings.Fields("bench fuzz c exec cpu parallel")

// replayedFlags are those that a replay must repeat, apart from the ones that a test binary knows itself.
var replayedFlags = strings.Fields("C overlay mod modfile gcflags ldflags trimpath timeout steps")

// parseExplore takes the flags of explore out of args. What is left is a command line of go test.
func parseExplore(args []string) (suite.Settings, commandLine, error) {
	s := suite.Settings{Shards: 1, TimeLimit: 10 * time.Minute}
	flags := exploreFlags(&s)
	ours, theirs, err := splitExploreArguments(flags, args, &s.ReplayFlags)
	if err == nil {
		err = flags.Parse(ours)
	}
	if err == nil {
		err = completeSettings(&s, flags)
	}
	if err != nil {
		return s, commandLine{}, fmt.Errorf("explore: %w", err)
	}
	line, err := parseCommandLine("test", theirs)
	return s, line, err
}

func exploreFlags(s *suite.Settings) *flag.FlagSet {
	flags := flag.NewFlagSet("explore", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&s.Seeds, "seeds", defaultSeeds, "")
	flags.Uint64Var(&s.FirstSeed, "from", 1, "")
	flags.Func("time", "", parseTimeInto(&s.Budget))
	flags.BoolVar(&s.KeepGoing, "keep-going", false, "")
	flags.Func("timeout", "", parseTimeInto(&s.TimeLimit))
	flags.IntVar(&s.StepLimit, "steps", 1_000_000, "")
	flags.Func("seed", "", func(text string) error {
		s.Replay = text
		_, err := simexplore.ParseReplay(text)
		return err
	})
	flags.Func("shard", "", func(text string) error {
		_, err := fmt.Sscanf(text+"\n", "%d/%d\n", &s.Shard, &s.Shards)
		if err != nil || s.Shard < 1 || s.Shard > s.Shards {
			return errors.New("give one such as 2/8, for the second of eight")
		}
		s.Shard--
		return nil
	})
	return flags
}

func parseTimeInto(d *time.Duration) func(string) error {
	return func(text string) (err error) {
		*d, err = time.ParseDuration(text)
		if err != nil {
			return errors.New("give a time with its unit, such as 10m")
		}
		return nil
	}
}

// splitExploreArguments parts the arguments that flags knows from the rest, and notes those to replay.
func splitExploreArguments(flags *flag.FlagSet, args []string, replayed *[]string) (ours, theirs []string, err error) {
	for len(args) > 0 {
		name, _, inline := splitFlag(args[0])
		if args[0] == "--" || name == "args" {
			break
		}
		if name == "h" || name == "help" {
			return nil, nil, flag.ErrHelp
		}
		if slices.Contains(notExplored, strings.TrimPrefix(name, "test.")) {
			return nil, nil, fmt.Errorf("-%s has no meaning here; leave it out, or use greenhub test", name)
		}
		isOurs := flags.Lookup(name) != nil
		width := 1
		if !inline && (takesValue(name) || isOurs && name != "keep-going") {
			width = min(2, len(args))
		}
		if slices.Contains(replayedFlags, name) {
			*replayed = append(*replayed, strings.Join(args[:width], "="))
		}
		if isOurs {
			ours = append(ours, args[:width]...)
		} else {
			theirs = append(theirs, args[:width]...)
		}
		args = args[width:]
	}
	return ours, append(theirs, args...), nil
}

// completeSettings checks the flags that were given, and draws what follows from them.
func completeSettings(s *suite.Settings, flags *flag.FlagSet) error {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	switch {
	case s.Seeds < 1 || s.StepLimit < 1:
		return errors.New("give -seeds and -steps a count of 1 or more")
	case s.TimeLimit < 0:
		return errors.New("give -timeout a positive time, or 0 for none")
	case given["time"] && s.Budget <= 0:
		return errors.New("give -time a positive time, such as 10m")
	case given["seed"] && (given["seeds"] || given["from"] || given["time"] || given["shard"]):
		return errors.New("-seed makes one run; leave out -seeds, -from, -time and -shard")
	case given["time"] && !given["seeds"]:
		s.Seeds = 0
	}
	return nil
}
