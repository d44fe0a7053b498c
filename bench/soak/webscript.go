package main

import "math/rand/v2"

// A finale is what befalls the last request of an HTTP connection.
type finale int

const (
	lastCloses      finale = iota // it says "Connection: close"
	lastHalfCloses                // and is still answered
	lastUploadCut                 // the client hangs up before the body's last byte
	lastDownloadCut               // the client hangs up on an endless reply
	lastWaitCut                   // the client hangs up while the handler waits
	lastKilled                    // the handler is killed in mid-reply
	lastTimedOut                  // a Timeout ends an endless reply
	finales
)

// maxPipeline keeps the requests that are sent ahead within the kernel's buffers.
const maxPipeline = 4

// A request is how a round travels over HTTP.
type request struct {
	round
	keys      [roles]uint64 // of its two bodies, so that a reply to another request is wrong
	chunked   [roles]bool
	pipelined bool // it is sent before the previous reply is read
	pauses    bool // the client stops for a while in mid-request
}

// request gives round n. Number len(s.rounds) is the last, which meets the finale.
func (s script) request(n int) request {
	r := rand.New(rand.NewPCG(s.keys[clientRole], uint64(n)))
	q := request{keys: [roles]uint64{r.Uint64(), r.Uint64()}, chunked: [roles]bool{r.IntN(4) == 0, r.IntN(4) == 0}}
	if n == len(s.rounds) {
		q.size = [roles]int{s.tail, s.tail}
		return q
	}
	q.round = s.rounds[n]
	pipelineHasRoom := n > 1 && n%maxPipeline != 0
	small := q.size[clientRole] <= smallSize
	q.pipelined = pipelineHasRoom && small && r.IntN(3) == 0
	q.pauses = r.IntN(4) == 0
	return q
}
