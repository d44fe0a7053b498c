package main

import (
	"math/rand/v2"
	"time"
)

// A Role is one end of every connection, and the process that holds those ends.
type Role int

const (
	clientRole Role = iota
	serverRole
	roles
)

func (r Role) String() string { return [roles]string{"client", "server"}[r] }
func (r Role) peer() Role     { return 1 - r }

// An ending is the way in which one role, the ender, finishes a connection.
type ending int

const (
	endClose          ending = iota // right after a message, so that data and FIN can share an event
	endHalfClose                    // and the peer still sends a message
	endCloseUnderRead               // from another greenlet, while the ender's own Read is parked
	endResetReader                  // while the peer reads
	endResetWriter                  // while the peer writes without end
	endKill                         // at any moment; endClose if the script runs out first
	endings
)

func (e ending) String() string {
	return [endings]string{"close", "half close", "close under a read", "reset of a reader", "reset of a writer", "kill"}[e]
}

const (
	maxRounds   = 32
	smallSize   = 2 << 10
	bulkSize    = 256 << 10 // more than the kernel buffers, so that a Write parks half done
	writeBuffer = 16 << 10

	// roundInterval paces all connections together. It caps the rate of new
	// connections near 1,200 a second, and so the number in TIME_WAIT.
	roundInterval = 50 * time.Microsecond
)

// A round is a request and its reply. Nothing else is sent until both have
// arrived, so no later traffic can make up for a lost wake-up.
type round struct {
	size   [roles]int    // what each role sends
	think  time.Duration // before the request
	slow   bool          // readers sleep between reads
	duplex bool          // both roles write while they read
}

// A script is the life of one connection. Both ends derive it from the seed and
// the connection's number, so each knows which errors the other may cause.
type script struct {
	keys      [roles]uint64 // of the pattern that each role sends
	rounds    []round
	rough     bool // calls are interrupted; otherwise only the peer can end a wait
	solo      bool // one greenlet makes every call, and asks for batched Writes
	protocol  Protocol
	finale    finale // takes the place of the ending over HTTP
	ending    ending
	ender     Role
	tail      int           // the size of the ending's messages
	killAfter time.Duration // for endKill
}

func newScript(c Config, id uint64) script {
	r := rand.New(rand.NewPCG(c.Seed, id))
	s := script{
		keys:     [roles]uint64{r.Uint64(), r.Uint64()},
		rounds:   make([]round, 1+r.IntN(maxRounds)),
		rough:    r.IntN(2) == 0,
		solo:     r.IntN(2) == 0,
		protocol: c.protocol(id),
		finale:   finale(r.IntN(int(finales))),
		ending:   ending(r.IntN(int(endings))),
		ender:    Role(r.IntN(int(roles))),
		tail:     1 + r.IntN(smallSize),
	}
	if s.ending == endKill && id < uint64(c.Connections) {
		s.ending = endClose // the first connections must all be open at once
	}
	think := time.Duration(c.Connections) * roundInterval
	for i := range s.rounds {
		s.rounds[i] = newRound(r, think)
		s.rounds[i].duplex = s.rounds[i].duplex && !s.solo
	}
	s.killAfter = upTo(r, time.Duration(len(s.rounds))*think)
	return s
}

func newRound(r *rand.Rand, meanThink time.Duration) round {
	next := round{think: upTo(r, 2*meanThink), duplex: r.IntN(8) == 0}
	limit := smallSize
	if r.IntN(32) == 0 {
		limit = bulkSize
		next.slow = r.IntN(2) == 0
	}
	next.size = [roles]int{1 + r.IntN(limit), 1 + r.IntN(limit)}
	return next
}

func upTo(r *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(r.Int64N(int64(limit) + 1))
}

const longestMoment = 32 * time.Millisecond

// moment returns a time that is spread over the orders of magnitude, so that a
// timer races the event that it waits for on a busy hub and an idle one alike.
func moment(r *rand.Rand) time.Duration { return upTo(r, longestMoment>>r.IntN(10)) }
