package suite

import "time"

// A budget is what is left of the command's time, and of the tests that share it.
type budget struct {
	time  time.Duration
	tests int
}

// spend takes off what the search of one test has used.
func (b *budget) spend(took time.Duration) {
	b.time -= took
	b.tests--
}

// share returns the next test's even share, which grows by what earlier ones have left.
func (b budget) share() time.Duration { return b.time / time.Duration(max(b.tests, 1)) }
