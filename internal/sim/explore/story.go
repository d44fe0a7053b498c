package explore

import (
	"fmt"
	"time"
)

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

func (r record) String() string {
	switch {
	case r.Action == meetFault:
		return fmt.Sprintf("%s meets %s%s", r.who.label, r.fault, r.site.at())
	case r.Action == fireTimer:
		return fmt.Sprintf("a late timer: %v passes, and a timer fires, while %s", r.delay, r.lateness())
	case r.atPoint:
		return fmt.Sprintf("%s is paused %s, and %s runs", r.who.label, r.site, r.chosen.label)
	}
	if r.site.caller == nil {
		return fmt.Sprintf("%s runs ahead of %s", r.chosen.label, r.usual.label)
	}
	return fmt.Sprintf("%s, last seen%s, runs ahead of %s", r.chosen.label, r.site.at(), r.usual.label)
}

func (r record) lateness() string {
	if r.atPoint {
		return fmt.Sprintf("%s is paused %s", r.who.label, r.site)
	}
	return "goroutines are ready to run"
}
