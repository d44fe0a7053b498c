package suite

import (
	"fmt"
	"strings"

	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/process"
)

// A bug is the failures of one test that have the same symptom.
type bug struct {
	shortest result
	seeds    int
	shrunk   *explore.Shrunk[result] // nil until it is known
}

func (b *bug) add(r result) {
	b.seeds++
	if len(r.Plan) < len(b.shortest.Plan) {
		b.shortest = r
	}
}

// report prints b, shrunk, with the command that replays it.
func (s *search) report(b *bug) {
	if b.shrunk == nil {
		b.shrunk = new(s.shrink(b.shortest))
	}
	r := b.shrunk.Run
	heading := fmt.Sprintf("seed %d: %s", r.seed, r.Symptom)
	if s.KeepGoing {
		heading += fmt.Sprintf(" (%d of %d seeds)", b.seeds, s.entry.Seeds)
	}
	command := s.replayCommand(explore.Replay{Seed: r.seed, Plan: b.shrunk.Plan})
	s.t.Attr("symptom", r.Symptom)
	s.t.Attr("replay", command)
	s.print(heading)
	s.print(r.output)
	s.print(r.Failure)
	if !r.crashed {
		s.print(b.shrunk.Account())
	}
	s.print("replay it with:\n  " + command)
}

func (s *search) shrink(r result) explore.Shrunk[result] {
	if r.crashed {
		return explore.Shrunk[result]{Run: r}
	}
	return explore.Shrink(r, explore.ShrinkTime, func(plan explore.Plan) result {
		return s.start(s.t.Context(), s.t.Name(), explore.Replay{Seed: r.seed, Plan: &plan})
	})
}

func (s *search) replayCommand(replay explore.Replay) string {
	words := []string{process.PatchedCommand("explore")}
	for _, flag := range s.ReplayFlags {
		words = append(words, process.Quote(flag))
	}
	pattern := narrow(runFlag(), s.t.Name())
	return strings.Join(append(words, "-seed", replay.String(), process.Selection(pattern)), " ")
}

// narrow returns a pattern for -run that selects the same subtests of test, and if it can no other test.
func narrow(pattern, test string) string {
	first, subtests, hasSubtests := strings.Cut(pattern, "/")
	switch {
	case !hasSubtests:
		return process.RunPattern(test)
	case strings.Contains(pattern, "|") || strings.ContainsAny(first, `[(\`): // that slash may not end the first level
		return pattern
	}
	return process.RunPattern(test) + "/" + subtests
}
