package sim_test

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

// These hold the network to what Linux does, where a difference would hide a
// user's bug or invent one.

func listenDeafly() error {
	_, err := netshim.Listen("tcp", ":7")
	return err
}

// connected returns both ends of a connection from main to a new host.
func connected(t *testing.T) (db *sim.Host, near, far *netshim.TCPConn) {
	t.Helper()
	db = sim.NewHost("db", nil)
	accepting := db.Spawn(func() error {
		listener, err := netshim.Listen("tcp", ":7")
		expect(t, err, nil)
		conn, err := listener.Accept()
		far, _ = conn.(*netshim.TCPConn)
		return err
	})
	near = dial(t, "tcp", "db:7").(*netshim.TCPConn)
	expect(t, accepting.Join(), nil)
	return db, near, far
}

func TestALongPartitionBreaksAConnection(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*netshim.TCPConn) error
		after   time.Duration
	}{
		"idle":      {func(*netshim.TCPConn) error { return nil }, 150 * time.Second},
		"with data": {func(conn *netshim.TCPConn) error { return send(conn) }, 15 * time.Minute},
		"own probes": {func(conn *netshim.TCPConn) error {
			return conn.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: time.Second, Interval: 2 * time.Second, Count: 3})
		}, 7 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T) {
				db, near, far := connected(t)
				expect(t, far.SetKeepAlive(false), nil)
				sim.Isolate(db)
				start := timeshim.Now()
				expect(t, c.prepare(near), nil)
				_, err := io.ReadAll(near)
				expect(t, err, syscall.ETIMEDOUT)
				if timeshim.Since(start).Round(time.Second) != c.after {
					t.Errorf("it broke after %v, want %v", timeshim.Since(start), c.after)
				}
				sim.HealAll()
				expect(t, ping(far), syscall.ECONNRESET)
			})
		})
	}
}

func TestKeepAliveSparesAHealedConnectionAndHidesNoDeadlock(t *testing.T) {
	expect(t, sim.Run(1, func() error {
		db, near, far := connected(t)
		for range 20 {
			sim.Isolate(db)
			expect(t, send(near), nil)
			sleep(t, time.Minute)
			sim.HealAll()
			expect(t, receive(far), nil)
			sleep(t, time.Minute)
		}
		_, err := io.ReadAll(near)
		return err
	}), hub.ErrDeadlock)
}

func TestAnAbandonedDialIsNeverAccepted(t *testing.T) {
	scenario(t, func(t *testing.T) {
		listener, err := netshim.Listen("tcp", ":7")
		expect(t, err, nil)
		client := sim.NewHost("client", nil)
		sim.Isolate(client)
		expect(t, client.Spawn(func() error {
			_, err := netshim.DialTimeout("tcp", "main:7", time.Second)
			return err
		}).Join(), os.ErrDeadlineExceeded)
		sim.HealAll()
		expect(t, greenlet.Timeout(time.Hour, func() error { _, err := listener.Accept(); return err }), greenlet.ErrTimeout)
	})
}

func TestClosingOnUnreadDataCanLoseTheReply(t *testing.T) {
	outcomes := map[string]bool{}
	search(t, func() error {
		_, near, far := connected(t)
		expect(t, errors.Join(send(near), netshim.WaitReadable(far), send(far), far.Close()), nil)
		reply, err := io.ReadAll(near)
		expect(t, err, syscall.ECONNRESET)
		outcomes[string(reply)] = true
		return nil
	}, sim.WithSeeds(30))
	if !outcomes[""] || !outcomes["ping"] {
		t.Errorf("the replies were only %v", outcomes)
	}
}

func TestWritingToAClosedPeerBreaksThePipe(t *testing.T) {
	scenario(t, func(t *testing.T) {
		_, near, far := connected(t)
		expect(t, errors.Join(far.Close(), netshim.WaitHangup(near), send(near)), nil)
		sleep(t, time.Second)
		expect(t, send(near), syscall.EPIPE)
	})
}

func TestAClosedPortRefusesConnectedDatagrams(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db := sim.NewHost("db", nil)
		conn := dial(t, "udp", "db:7")
		expect(t, ping(conn), syscall.ECONNREFUSED)
		expect(t, send(conn), nil)
		sleep(t, time.Second)
		expect(t, send(conn), syscall.ECONNREFUSED)
		db.Crash()
		expect(t, ping(conn), greenlet.ErrTimeout)
	})
}

func TestAMissingUnixSocketDoesNotExist(t *testing.T) {
	scenario(t, func(t *testing.T) {
		_, err := netshim.Dial("unix", "/run/db.sock")
		expect(t, err, os.ErrNotExist)
	})
}

func TestAWriteThatNeedNotWaitMaySwitchOnlyIfBatched(t *testing.T) {
	for _, batched := range []bool{false, true} {
		switched := false
		for seed := range uint64(100) {
			expect(t, sim.Run(seed, func() error {
				_, near, _ := connected(t)
				if batched {
					expect(t, netshim.BatchWrites(near, true), nil)
				}
				before := hub.Current().Stats().Switches
				err := send(near)
				switched = switched || hub.Current().Stats().Switches > before
				return err
			}), nil)
		}
		if switched != batched {
			t.Errorf("batched: %v; a Write switched: %v", batched, switched)
		}
	}
}

func TestRetryingADialIsALivelockNotAStall(t *testing.T) {
	for _, address := range []string{"nowhere:7", "10.9.9.9:7"} {
		expect(t, sim.Run(1, func() error {
			for range 10_000 {
				if _, err := netshim.Dial("tcp", address); errors.Is(err, greenlet.ErrKilled) {
					return err
				}
			}
			return nil
		}, sim.WithStepLimit(20)), sim.ErrStepLimit)
	}
}

func TestALargerBufferWakesAWriter(t *testing.T) {
	scenario(t, func(t *testing.T) {
		sim.SetDefaultLink(sim.Link{Buffer: 2})
		_, near, _ := connected(t)
		timeshim.AfterFunc(time.Second, func() { sim.SetDefaultLink(sim.Link{}) })
		expect(t, send(near), nil)
	})
}

func TestALinkKeepsTheLatencyThatItLeavesUnset(t *testing.T) {
	scenario(t, func(t *testing.T) {
		sim.SetDefaultLink(sim.Link{Loss: 0.1})
		_, near, far := connected(t)
		start := timeshim.Now()
		expect(t, errors.Join(send(near), receive(far)), nil)
		if took := timeshim.Since(start); took < time.Millisecond || took > 10*time.Millisecond {
			t.Errorf("the data took %v, want 1 to 10 ms", took)
		}
	})
}

func TestAHostIsNeverPartedFromItself(t *testing.T) {
	scenario(t, func(t *testing.T) {
		greenlet.Spawn(serveEcho)
		sim.Partition(sim.CurrentHost(), sim.CurrentHost())
		expect(t, ping(dial(t, "tcp", "localhost:7")), nil)
	})
}
