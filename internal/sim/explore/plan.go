package explore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type action uint8

const (
	switchThread action = iota
	fireTimer
	meetFault
)

// A Step is one departure from the plain run.
type Step struct {
	Thread uint32 // the name of the goroutine that it happens to
	Count  uint32 // the number of that goroutine's moment, or for a fault which of its chances of one it is
	Action action
	Target uint32 // for a switch, the name of the goroutine that runs
}

// A Plan is the steps of a run, in order.
type Plan []Step

// In a Plan's text, names are in base 36 and lower case, so these cannot be taken for one.
const (
	nameBase  = 36
	timerText = "T"
	faultText = "F"
	emptyText = "plain"
)

// String returns p as in "1x3f.7.k2,1x3f.9.T".
func (p Plan) String() string {
	if len(p) == 0 {
		return emptyText
	}
	var steps []string
	for _, s := range p {
		steps = append(steps, s.text())
	}
	return strings.Join(steps, ",")
}

func (s Step) text() string {
	what := strconv.FormatUint(uint64(s.Target), nameBase)
	switch s.Action {
	case fireTimer:
		what = timerText
	case meetFault:
		what = faultText
	case switchThread:
	}
	return fmt.Sprintf("%s.%d.%s", strconv.FormatUint(uint64(s.Thread), nameBase), s.Count, what)
}

// parsePlan undoes Plan.String.
func parsePlan(text string) (plan Plan, ok bool) {
	if text == emptyText {
		return nil, true
	}
	for word := range strings.SplitSeq(text, ",") {
		step, ok := parseStep(word)
		if !ok {
			return nil, false
		}
		plan = append(plan, step)
	}
	return plan, true
}

func parseStep(text string) (s Step, ok bool) {
	fields := strings.Split(text, ".")
	if len(fields) != 3 {
		return s, false
	}
	// What does not parse reads as zero, and so fails the comparison below.
	number := func(field string, base int) uint32 {
		n, _ := strconv.ParseUint(field, base, 32)
		return uint32(n)
	}
	s.Thread = number(fields[0], nameBase)
	s.Count = number(fields[1], 10)
	switch fields[2] {
	case timerText:
		s.Action = fireTimer
	case faultText:
		s.Action = meetFault
	default:
		s.Target = number(fields[2], nameBase)
	}
	return s, s.text() == text
}

// A follower takes the steps of a plan wherever they are possible, and no others.
type follower map[Step]uint32 // from a step without its target, to that

func newFollower(plan Plan) follower {
	f := make(follower, len(plan))
	for _, step := range plan {
		target := step.Target
		step.Target = 0
		f[step] = target
	}
	return f
}

func (f follower) has(step Step) bool {
	_, planned := f[step]
	return planned
}

func (f follower) allows(step Step, _ bool) bool { return f.has(step) }
func (f follower) delays(step Step) bool         { return f.has(step) }
func (f follower) starves(*thread)               {}

func (f follower) chooses(c choice) *thread {
	target, planned := f[c.step]
	if !planned {
		return c.usual
	}
	// If the target is not ready, since some step has been left out, the pause may be all that mattered.
	i := slices.IndexFunc(c.candidates, func(th *thread) bool { return th.name == target })
	return c.candidates[max(i, 0)]
}
