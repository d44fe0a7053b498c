package explore

import "cmp"

const (
	// longestStory is the most steps that are put into words, or into a replay command.
	longestStory = 100
	// mostOptions is the most steps that a run offers to the shrinker, which makes a run for each.
	mostOptions = 200
)

// A Course is the way that one run went.
type Course struct {
	// Symptom is empty if the run passed. Otherwise it is the kind of failure and where that was, and
	// runs with the same symptom are taken to have the same bug.
	Symptom string
	Plan    Plan     // nil if the run passed
	Story   []string // a line for each step, unless there are too many
	// Obscure counts the lines of Story that name a place in the standard library, and none in the program.
	Obscure int
	// Slices counts the switches that no plan can leave out, from a goroutine that has run too long.
	Slices int

	// Options are the steps that a run which followed a plan could have taken after its last one.
	// There are none if there would be too many.
	Options []Step
}

// simpler reports whether c has fewer steps than other, or as many that are easier to read.
func (c Course) simpler(other Course) bool {
	return cmp.Or(cmp.Compare(len(c.Plan), len(other.Plan)), cmp.Compare(c.Obscure, other.Obscure)) < 0
}

// Course returns the course so far of a run that has failed with symptom, or passed if that is empty.
func (e *Explorer) Course(symptom string) Course {
	c := Course{Symptom: symptom}
	if !e.log.overflows() {
		c.Options = e.log.options
	}
	if symptom == "" {
		return c
	}
	c.Plan = e.log.plan
	c.Slices = e.log.slices
	if len(c.Plan) <= longestStory {
		for _, r := range e.log.records {
			c.Story = append(c.Story, r.String())
			if r.site.obscure() {
				c.Obscure++
			}
		}
	}
	return c
}

// A log is the steps of a run so far. Only its plan grows with the run.
type log struct {
	plan         Plan
	records      []record // of the first steps
	options      []Step
	listsOptions bool
	slices       int
}

func (l *log) take(r record) {
	l.plan = append(l.plan, r.Step)
	if len(l.plan) <= longestStory {
		l.records = append(l.records, r)
	}
	l.options = l.options[:0]
}

func (l *log) overflows() bool { return len(l.options) > mostOptions }

// decline notes a step that was possible, and not taken.
func (l *log) decline(step Step) {
	if l.listsOptions && !l.overflows() {
		l.options = append(l.options, step)
	}
}

func (l *log) declineSwitches(step Step, usual *thread, candidates []*thread) {
	for _, th := range candidates {
		if th != usual {
			step.Target = th.name
			l.decline(step)
		}
	}
}
