package main

// A fault is a kind of trouble that each role must meet at least once. It is
// counted where it takes effect, not where it is attempted.
type fault int

const (
	readTimedOut fault = iota
	readPastDeadline
	readKilled
	writeTimedOut
	writePastDeadline
	writeKilled
	partialWrite
	silenceInterrupted
	resetUngreeted
	connectionKilled
	closedUnderRead
	resetWhileReading
	resetWhileWriting
	halfClosed
	slowRead
	duplexRound
	outOfDescriptors
	faults
)

func (f fault) String() string {
	return [faults]string{
		readTimedOut:       "Read ended by a Timeout",
		readPastDeadline:   "Read ended by a deadline",
		readKilled:         "Read ended by a kill",
		writeTimedOut:      "Write ended by a Timeout",
		writePastDeadline:  "Write ended by a deadline",
		writeKilled:        "Write ended by a kill",
		partialWrite:       "partial Write resumed",
		silenceInterrupted: "wait on a silent peer ended",
		resetUngreeted:     "reset before the first byte",
		connectionKilled:   "connection's greenlet killed",
		closedUnderRead:    "Close under a Read",
		resetWhileReading:  "reset while reading",
		resetWhileWriting:  "reset while writing",
		halfClosed:         "half close",
		slowRead:           "slow read",
		duplexRound:        "Read beside a Write",
		outOfDescriptors:   "out of descriptors",
	}[f]
}
