package explore

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Faults are some of the faults in a run's schedule, by their numbers, which count from 1.
// They are in rising order.
type Faults []int

// Allow reports whether the fault with a number may happen. A nil f allows all.
func (f *Faults) Allow(number int) bool {
	if f == nil {
		return true
	}
	_, found := slices.BinarySearch(*f, number)
	return found
}

const noFaultsText = "none"

// String returns f as in "2,5-7".
func (f Faults) String() string {
	if len(f) == 0 {
		return noFaultsText
	}
	var ranges []string
	for first := 0; first < len(f); {
		last := first
		for last+1 < len(f) && f[last+1] == f[last]+1 {
			last++
		}
		text := strconv.Itoa(f[first])
		if last > first {
			text += "-" + strconv.Itoa(f[last])
		}
		ranges = append(ranges, text)
		first = last + 1
	}
	return strings.Join(ranges, ",")
}

// parseFaults undoes Faults.String.
func parseFaults(text string) (f Faults, ok bool) {
	if text == noFaultsText {
		return Faults{}, true
	}
	const numberBits = 24 // so that a mistyped range cannot fill the memory
	for word := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(word, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, numberBits)
		last, lastErr := strconv.ParseUint(to, 10, numberBits)
		rises := len(f) == 0 || int(first) > f[len(f)-1]
		if firstErr != nil || lastErr != nil || !rises {
			return nil, false
		}
		for number := first; number <= last; number++ {
			f = append(f, int(number))
		}
	}
	return f, f.String() == text
}

// ShrinkFaults leaves faults out of a failed run's, for as long as the failure stays. fails makes a
// run that allows only some, and if that fails in the same way it returns those that happened.
// Unless time runs out, no single one of the result can go.
func ShrinkFaults(faults Faults, limit time.Duration, fails func(allowed Faults) (happened Faults, same bool)) Faults {
	deadline := time.Now().Add(limit)
	try := func(allowed Faults) bool {
		happened, same := fails(allowed)
		if same {
			faults = happened
		}
		return same
	}
	for dropRuns(&faults, try, deadline) {
		// What has gone may have been all that some other fault was needed for.
	}
	return faults
}
