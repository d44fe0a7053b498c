package sim_test

import (
	"errors"
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
)

func TestAKilledProcessEndsItsStreamsAfterWhatItWrote(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db, near, far := connected(t)
		expect(t, send(far), nil)
		db.Kill()
		got, err := io.ReadAll(near)
		expect(t, err, nil)
		if string(got) != "ping" || db.Up() {
			t.Errorf("read %q; up: %v", got, db.Up())
		}
	})
}

func TestAKilledProcessResetsWhatItHadNotReadOrAccepted(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db, unread, far := connected(t)
		unaccepted := dial(t, "tcp", "db:7")
		expect(t, errors.Join(send(unread), netshim.WaitReadable(far)), nil)
		db.Kill()
		expect(t, receive(unread), syscall.ECONNRESET)
		expect(t, receive(unaccepted), syscall.ECONNRESET)
	})
}

func TestAKilledHostRefusesUntilItsPowerIsCut(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db := sim.NewHost("db", serveEcho)
		expect(t, ping(dial(t, "tcp", "db:7")), nil)
		db.Kill()
		_, err := netshim.DialTimeout("tcp", "db:7", time.Second)
		expect(t, err, syscall.ECONNREFUSED)
		expect(t, ping(dial(t, "udp", "db:7")), syscall.ECONNREFUSED)

		db.Crash()
		_, err = netshim.Dial("tcp", "db:7")
		expect(t, err, syscall.ETIMEDOUT)
		expect(t, ping(dial(t, "udp", "db:7")), greenlet.ErrTimeout)

		db.Restart()
		sleep(t, time.Second)
		expect(t, ping(dial(t, "tcp", "db:7")), nil)
	})
}
