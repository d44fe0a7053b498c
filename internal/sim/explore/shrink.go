package explore

import (
	"slices"
	"time"
)

const (
	// ShrinkTime is the usual limit on shrinking, in real time. After it, that settles for what it has.
	ShrinkTime = 30 * time.Second
	// mostPaired is the longest plan from which every pair of steps is left out in turn.
	mostPaired = 12
	// searchRuns is how many runs may go to plans with steps that the failed run did not have.
	searchRuns = 300
)

// A Run is the result of one run, however that was made.
type Run interface{ Went() Course }

// Went makes a Course, and whatever embeds one, a Run.
func (c Course) Went() Course { return c }

// A Shrunk is the shortest form that was found of a failure.
type Shrunk[R Run] struct {
	Run R
	// Plan gives Run again. It is nil if that is still the seed's own run, since no short one was found.
	Plan *Plan
	// Repeats is false if the failure's own plan did not give the failure again.
	Repeats bool
}

// Shrink leaves steps out of a failed run, or puts fewer in their place, for as long as the symptom
// stays. run follows a plan. Unless time runs out, no single step of the result can go, nor any two
// if it is short. In a run small enough for every shorter plan to be tried, it has the fewest.
func Shrink[R Run](failed R, limit time.Duration, run func(Plan) R) Shrunk[R] {
	s := shrinker[R]{run: run, best: failed, plan: failed.Went().Plan, deadline: time.Now().Add(limit), searchRunsLeft: searchRuns}
	if run(s.plan).Went().Symptom != failed.Went().Symptom {
		return Shrunk[R]{Run: failed}
	}
	for dropRuns(&s.plan, s.try, s.deadline) || s.dropPair() || s.mergePair() || s.moveStep() || s.replaceSteps() {
		// What has gone may have been all that some other step was needed for.
	}
	if len(s.plan) > longestStory {
		return Shrunk[R]{Run: failed, Repeats: true}
	}
	return Shrunk[R]{Run: s.best, Plan: &s.plan, Repeats: true}
}

type shrinker[R Run] struct {
	run      func(Plan) R
	best     R
	plan     Plan // best's
	deadline time.Time

	searchRunsLeft int
}

// try keeps the run of plan, and reports true, if it fails in the same way and is simpler.
func (s *shrinker[R]) try(plan Plan) bool {
	if time.Now().After(s.deadline) {
		return false
	}
	r := s.run(plan)
	better := r.Went().Symptom == s.best.Went().Symptom && r.Went().simpler(s.best.Went())
	if better {
		s.best = r
		s.plan = r.Went().Plan
	}
	return better
}

// dropRuns leaves runs of items out of *best, halving their length down to one, and reports whether any
// went. try sets *best if it keeps what is left. It works from the end, since what comes after the
// failure is never needed.
func dropRuns[S ~[]T, T any](best *S, try func(S) bool, deadline time.Time) (dropped bool) {
	for length := len(*best); length > 0; length /= 2 {
		for end := len(*best); end > 0 && time.Now().Before(deadline); {
			start := max(end-length, 0)
			dropped = try(slices.Concat((*best)[:start], (*best)[end:])) || dropped
			end = min(start, len(*best))
		}
	}
	return dropped
}

// moveStep takes a step at some other moment, without those that led up to it, and reports whether it
// could. So a timer that was late while a bystander ran is late without the switches to the bystander.
func (s *shrinker[R]) moveStep() bool {
	plan := s.plan
	if len(plan) > mostPaired {
		return false
	}
	fewestLeftOut := 1
	if s.best.Went().Obscure > 0 {
		fewestLeftOut = 0
	}
	for first := 0; first+fewestLeftOut < len(plan) && s.spendRun(); first++ {
		options := s.run(plan[:first]).Went().Options
		for moved := len(plan) - 1; moved >= first+fewestLeftOut; moved-- {
			for _, option := range options {
				alike := option.Action == plan[moved].Action && option.Target == plan[moved].Target
				if alike && s.insert(slices.Concat(plan[:first], Plan{option}), 0, plan[moved+1:]) {
					return true
				}
			}
		}
	}
	return false
}

// replaceSteps searches for fewer steps that do the work of several, and reports whether it found any.
// A seed often reaches its failure by a detour, of which no part can be left out.
func (s *shrinker[R]) replaceSteps() bool {
	plan := s.plan
	if len(plan) < 2 || len(plan) > mostPaired {
		return false
	}
	if s.insert(nil, 1, nil) {
		return true
	}
	for i := 0; len(plan) > 2 && i+2 <= len(plan); i++ {
		if s.insert(plan[:i], 1, plan[i+2:]) {
			return true
		}
	}
	for count := 2; count < len(plan); count++ {
		if s.insert(nil, count, nil) {
			return true
		}
	}
	return false
}

// insert tries every way to take count steps between before and after, and reports whether one was kept.
func (s *shrinker[R]) insert(before Plan, count int, after Plan) bool {
	if !s.spendRun() {
		return false
	}
	if count == 0 {
		return s.try(slices.Concat(before, after))
	}
	return slices.ContainsFunc(s.run(before).Went().Options, func(option Step) bool {
		return s.insert(slices.Concat(before, Plan{option}), count-1, after)
	})
}

// spendRun reports whether the search may make another run.
func (s *shrinker[R]) spendRun() bool {
	s.searchRunsLeft--
	return s.searchRunsLeft >= 0 && time.Now().Before(s.deadline)
}

// mergePair takes a step at the moment of the one before, and in its place, and reports whether it could.
// A switch is often there only to get to a moment at which the next can be taken.
func (s *shrinker[R]) mergePair() bool {
	plan := s.plan
	for i := 1; i < len(plan) && len(plan) <= longestStory; i++ {
		merged := plan[i-1]
		if merged.Action == meetFault || plan[i].Action == meetFault { // faults have no moments
			continue
		}
		merged.Action = plan[i].Action
		merged.Target = plan[i].Target
		if s.try(slices.Concat(plan[:i-1], Plan{merged}, plan[i+1:])) {
			return true
		}
	}
	return false
}

// dropPair leaves out two steps, such as a switch away and the switch back, and reports whether it could.
func (s *shrinker[R]) dropPair() bool {
	plan := s.plan
	if len(plan) > mostPaired {
		return false
	}
	for second := range plan {
		for first := range second {
			if s.try(slices.Concat(plan[:first], plan[first+1:second], plan[second+1:])) {
				return true
			}
		}
	}
	return false
}
