package explore

import (
	"fmt"
	"time"
)

// longestStory is the most steps that are put into words, or into a replay command.
const longestStory = 100

// A Course is the way that one run went.
type Course struct {
	// Symptom is empty if the run passed. Otherwise it is the kind of failure and where that was, and
	// runs with the same symptom are taken to have the same bug.
	Symptom string
	Plan    Plan
	Story   []string // a line for each step, unless there are too many
}

// A record is a step that was taken, with what a reader needs to know of it.
type record struct {
	Step
	who     *thread
	site    Site
	atPoint bool // who could have gone on

	usual, chosen *thread       // for a switch
	delay         time.Duration // for a late timer
	fault         string
}

// Course returns the course so far of a run that has failed with symptom.
func (e *Explorer) Course(symptom string) Course {
	c := Course{Symptom: symptom}
	for _, r := range e.record {
		c.Plan = append(c.Plan, r.Step)
		if len(e.record) <= longestStory {
			c.Story = append(c.Story, r.String())
		}
	}
	return c
}

func (r record) String() string {
	switch {
	case r.Action == meetFault:
		return fmt.Sprintf("%s meets %s%s", r.who.label, r.fault, r.site.at())
	case r.Action == fireTimer:
		return fmt.Sprintf("a late timer: %v passes, and a timer fires, while %s", r.delay, r.lateness())
	case r.atPoint:
		return fmt.Sprintf("%s is paused %s, and %s runs", r.who.label, r.site, r.chosen.label)
	}
	return fmt.Sprintf("%s goes on%s ahead of %s", r.chosen.label, r.site.at(), r.usual.label)
}

func (r record) lateness() string {
	if r.atPoint {
		return fmt.Sprintf("%s is paused %s", r.who.label, r.site)
	}
	return "goroutines are ready to run"
}
