package main

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/sim/suite"
)

func TestExploreTakesItsOwnFlags(t *testing.T) {
	for _, c := range []struct {
		args, rest string
		change     func(*suite.Settings)
	}{
		{"./...", "./...", func(*suite.Settings) {}},
		{"-seeds 5 -run -seeds . --from=9", "-run -seeds .", func(s *suite.Settings) { s.Seeds, s.FirstSeed = 5, 9 }},
		{"-keep-going . -v", ". -v", func(s *suite.Settings) { s.KeepGoing = true }},
		{"-time 1m", "", func(s *suite.Settings) { s.Budget, s.Seeds = time.Minute, 0 }},
		{"-time 1m -seeds 7", "", func(s *suite.Settings) { s.Budget, s.Seeds = time.Minute, 7 }},
		{"-shard 2/8", "", func(s *suite.Settings) { s.Shard, s.Shards = 1, 8 }},
		{"-seed 3", "", func(s *suite.Settings) { s.Replay = "3" }},
		{". -args -seeds 2", ". -args -seeds 2", func(*suite.Settings) {}},
		{"-C dir -timeout 0 -mod=vendor", "-mod=vendor", func(s *suite.Settings) {
			s.TimeLimit = 0
			s.ReplayFlags = []string{"-C=dir", "-timeout=0", "-mod=vendor"}
		}},
	} {
		want := suite.Settings{Seeds: 100, FirstSeed: 1, Shards: 1, TimeLimit: 10 * time.Minute, StepLimit: 1_000_000}
		c.change(&want)
		got, line, err := parseExplore(strings.Fields(c.args))
		if err != nil || !reflect.DeepEqual(got, want) || !slices.Equal(line.rest, strings.Fields(c.rest)) {
			t.Errorf("%s: got %+v and %q, %v; want %+v and %q", c.args, got, line.rest, err, want, c.rest)
		}
	}
}

func TestExploreNamesABadFlag(t *testing.T) {
	for args, want := range map[string]string{
		"-seeds 0":         "1 or more",
		"-steps -1":        "1 or more",
		"-seeds many":      "-seeds",
		"-seeds":           "needs an argument",
		"-from -1":         "-from",
		"-time 5":          "such as 10m",
		"-time 0":          "positive",
		"-timeout -1s":     "positive",
		"-shard 0/2":       "such as 2/8",
		"-shard 3/2":       "such as 2/8",
		"-shard 1/2x":      "such as 2/8",
		"-seed x":          "-seed",
		"-seed 1 -time 1s": "makes one run",
		"-bench .":         "no meaning",
		"-test.fuzz=.":     "no meaning",
	} {
		if _, _, err := parseExplore(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a mention of %q", args, err, want)
		}
	}
}
