package sim_test

import (
	"errors"
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/network"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
)

func machineOf(t *testing.T, h *sim.Host) (machine *network.Host) {
	t.Helper()
	expect(t, h.Spawn(func() error { machine = core.Current().Site().Value.(*network.Host); return nil }).Join(), nil)
	return machine
}

func TestAKilledProcessEndsItsStreamsAfterWhatItWrote(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db, near, far := connected(t)
		machine := machineOf(t, db)
		expect(t, send(far), nil)
		machine.Kill()
		got, err := io.ReadAll(near)
		expect(t, err, nil)
		if string(got) != "ping" || db.Up() || !machine.Powered() {
			t.Errorf("read %q; up: %v; powered: %v", got, db.Up(), machine.Powered())
		}
	})
}

func TestAKilledProcessResetsWhatItHadNotReadOrAccepted(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db, unread, far := connected(t)
		unaccepted := dial(t, "tcp", "db:7")
		expect(t, errors.Join(send(unread), netshim.WaitReadable(far)), nil)
		machineOf(t, db).Kill()
		expect(t, receive(unread), syscall.ECONNRESET)
		expect(t, receive(unaccepted), syscall.ECONNRESET)
	})
}

func TestAKilledHostRefusesUntilItsPowerIsCut(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db := sim.NewHost("db", serveEcho)
		machine := machineOf(t, db)
		expect(t, ping(dial(t, "tcp", "db:7")), nil)
		machine.Kill()
		_, err := netshim.DialTimeout("tcp", "db:7", time.Second)
		expect(t, err, syscall.ECONNREFUSED)
		expect(t, ping(dial(t, "udp", "db:7")), syscall.ECONNREFUSED)

		machine.Crash()
		_, err = netshim.Dial("tcp", "db:7")
		expect(t, err, syscall.ETIMEDOUT)
		expect(t, ping(dial(t, "udp", "db:7")), greenlet.ErrTimeout)

		db.Restart()
		sleep(t, time.Second)
		expect(t, ping(dial(t, "tcp", "db:7")), nil)
	})
}
