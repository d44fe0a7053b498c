//go:build patched

package clients

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the moments of the timeouts")
	loops = flag.Int("loops", 300, "how many loops each client has timed out")
)

const (
	// atOnce is how many loops run together, and so how many connections a pool needs.
	atOnce = 4
	// longestLimit leaves time for several requests, so that timeouts fall at every stage of one.
	longestLimit = 10 * time.Millisecond
	// mostLateRequests is where a loop that its timeout has not stopped gives up.
	mostLateRequests = 10
)

var errNotStopped = errors.New("the loop went on after its time was up")

// A target is a client of a server that counts how often it has carried out each named command.
type target interface {
	// command has one carried out. It calls sending just before the request that takes effect.
	command(ctx context.Context, name string, sending func()) error
	// finish closes the client, waits until the server has done all that it will, and returns the counts.
	finish() (map[string]int, error)
}

// An attempt is what the client knows of one command.
type attempt struct {
	name    string
	cleanUp bool
	late    bool // it began once the time was up
	err     error
}

// A trial times loops of commands out, and keeps each attempt.
type trial struct {
	target   target
	attempts []attempt
}

// timeOutLoops holds a client to the rule for cancelled greenlets.
func timeOutLoops(t *testing.T, client target) error {
	tr, started := &trial{target: client}, 0
	err := together(atOnce, func() error {
		for started < *loops {
			started++
			if err := tr.timeOutLoop(started); err != nil {
				return err
			}
		}
		return nil
	})
	counts, finishErr := client.finish()
	if err := errors.Join(err, finishErr); err != nil {
		return err
	}
	tr.judge(t, counts)
	return nil
}

func (tr *trial) timeOutLoop(number int) error {
	random := rand.New(rand.NewPCG(*seed, uint64(number)))
	limit := time.Duration(random.Int64N(int64(longestLimit)))
	err := greenlet.Timeout(limit, func() error {
		deadline := time.Now().Add(limit) // no sooner than the Timeout's own
		ctx := context.Background()
		if random.IntN(2) == 0 {
			ctx = greenlet.Context()
		}
		defer tr.cleanUp(context.WithoutCancel(ctx), fmt.Sprint(number, " clean-up"))
		return tr.loop(ctx, number, random, deadline)
	})
	if errors.Is(err, errNotStopped) {
		return fmt.Errorf("loop %d: %w", number, err)
	}
	return nil
}

func (tr *trial) loop(ctx context.Context, number int, random *rand.Rand, deadline time.Time) error {
	for step, late := 0, 0; late < mostLateRequests; step++ {
		a := attempt{name: fmt.Sprint(number, " step ", step)}
		a.late = time.Now().After(deadline)
		a.err = tr.target.command(ctx, a.name, func() {
			pause(random)
			a.late = time.Now().After(deadline)
		})
		tr.attempts = append(tr.attempts, a)
		if a.err != nil {
			return a.err
		}
		if a.late {
			late++
		}
	}
	return errNotStopped
}

func (tr *trial) cleanUp(ctx context.Context, name string) {
	err := tr.target.command(ctx, name, func() {})
	tr.attempts = append(tr.attempts, attempt{name: name, cleanUp: true, err: err})
}

// pause lets time pass where no timeout can end it: in a sleep, or with the baton held.
func pause(random *rand.Rand) {
	d := time.Duration(random.Int64N(int64(longestLimit / 10)))
	switch random.IntN(3) {
	case 0:
		time.Sleep(d)
	case 1:
		for start := time.Now(); time.Since(start) < d; { //nolint:revive // it computes
		}
	}
}

func (tr *trial) judge(t *testing.T, counts map[string]int) {
	refused, interrupted := 0, 0
	for _, a := range tr.attempts {
		done := counts[a.name]
		switch {
		case done > 1:
			t.Errorf("%s was carried out %d times", a.name, done)
		case a.cleanUp && a.err != nil:
			t.Errorf("%s failed: %v", a.name, a.err)
		case a.err == nil && done == 0:
			t.Errorf("%s succeeded, and was not carried out", a.name)
		case a.err != nil && a.late && done == 1:
			t.Errorf("%s began late, was carried out, and returned %v", a.name, a.err)
		case a.err != nil && a.late:
			refused++
		case a.err != nil:
			interrupted++
		}
	}
	if refused == 0 || interrupted == 0 {
		t.Error("the timeouts did not fall both before commands and during them")
	}
	t.Logf("seed %d: %d timeouts, %d commands; %d refused, %d interrupted", *seed, *loops, len(tr.attempts), refused, interrupted)
}
