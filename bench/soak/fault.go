package main

import "slices"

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
	readEndedAtPark
	writeEndedAtPark
	soloRound
	outOfDescriptors

	// The rest are HTTP's.
	slowBodyRead
	bodyReadTimedOut
	pipelined
	closeRequested
	requestHalfClosed
	uploadCut
	downloadCut
	waitCut
	handlerKilled
	handlerTimedOut
	faults
)

var lastRequestFaults = [finales]fault{closeRequested, requestHalfClosed, uploadCut, downloadCut, waitCut, handlerKilled, handlerTimedOut}

// expected reports whether a role can see f in a soak of those protocols.
func (f fault) expected(role Role, chosenProtocols []Protocol) bool {
	switch {
	case f == pipelined && role == serverRole:
		return false
	case f == bodyReadTimedOut && role == clientRole:
		return false
	case f == outOfDescriptors && role == clientRole:
		return true
	case f == resetUngreeted && role == serverRole: // the other servers hide it from their handlers
		return slices.Contains(chosenProtocols, overTCP)
	}
	ofHTTP := f >= slowBodyRead
	return slices.ContainsFunc(chosenProtocols, func(p Protocol) bool { return p.web() == ofHTTP })
}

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
		readEndedAtPark:    "Read ended as it parked",
		writeEndedAtPark:   "Write ended as it parked",
		soloRound:          "round by one greenlet alone",
		slowBodyRead:       "HTTP: slow read",
		bodyReadTimedOut:   "HTTP: body Read ended by a Timeout",
		pipelined:          "HTTP: pipelined request",
		closeRequested:     "HTTP: Connection: close",
		requestHalfClosed:  "HTTP: half close",
		uploadCut:          "HTTP: hang-up in an upload",
		downloadCut:        "HTTP: hang-up in a reply",
		waitCut:            "HTTP: hang-up on a waiting handler",
		handlerKilled:      "HTTP: handler killed",
		handlerTimedOut:    "HTTP: reply ended by a Timeout",
		outOfDescriptors:   "out of descriptors",
	}[f]
}
