package explore

import (
	"fmt"
	"strings"
)

// Account says in a few lines which steps s needs.
func (s Shrunk[R]) Account() string {
	course := s.Run.Went()
	usual := "each goroutine runs until it waits"
	if course.Slices > 0 {
		usual += " or has used up its time slice"
	}
	switch {
	case !s.Repeats:
		return "it did not fail in that way a second time; look for something that comes from outside the simulation"
	case s.Plan == nil:
		return fmt.Sprintf("its %d switches and faults were not shrunk to %d or fewer", len(course.Plan), longestStory)
	case len(course.Plan) == 0:
		return "it needs no switch or fault: it fails if " + usual
	}
	var account strings.Builder
	account.WriteString(usual + ", except that:")
	for i, line := range course.Story {
		fmt.Fprintf(&account, "\n  %d. %s", i+1, line)
	}
	return account.String()
}
