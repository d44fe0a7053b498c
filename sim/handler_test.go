package sim_test

import (
	"errors"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestAGroupsFailureFailsTheSeedUnlessAJoinIsUnderWay(t *testing.T) {
	boom := errors.New("boom")
	for joinAfter, want := range map[time.Duration]error{0: nil, time.Second: boom} {
		err := sim.Run(1, func() error {
			var group greenlet.Group
			group.Spawn(func() error { return boom })
			group.Spawn(func() error { return timeshim.Sleep(time.Hour) })
			_ = timeshim.Sleep(joinAfter)
			_ = group.Join() // so that only the error handler can fail the seed
			return nil
		})
		if !errors.Is(err, want) {
			t.Errorf("with a Join after %v, Run = %v, want %v", joinAfter, err, want)
		}
	}
}
