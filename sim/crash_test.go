package sim_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

func sleep(t *testing.T, d time.Duration) {
	t.Helper()
	expect(t, timeshim.Sleep(d), nil)
}

func TestNothingStartsOnACrashedHost(t *testing.T) {
	scenario(t, func(t *testing.T) {
		zombie := func() error { t.Error("a greenlet started after the crash"); return nil }
		db := sim.NewHost("db", func() error {
			greenlet.Current().Link(func(*greenlet.Greenlet) { _ = zombie() })
			defer func() {
				greenlet.Spawn(zombie)
				greenlet.SpawnLater(time.Second, zombie)
				timeshim.AfterFunc(time.Second, func() { _ = zombie() })
			}()
			return timeshim.Sleep(time.Hour)
		})
		sleep(t, time.Second)
		db.Crash()
		expect(t, db.Spawn(zombie).Join(), greenlet.ErrKilled)
		sleep(t, time.Minute)
		if db.Up() {
			t.Error("the host is up")
		}
	})
}

func TestTheErrorsOfACrashedHostFailNoRun(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db := sim.NewHost("db", func() error { return errors.New("gave up: " + timeshim.Sleep(time.Hour).Error()) })
		sleep(t, time.Second)
		db.Crash()
		sleep(t, time.Second)
	})
}

func TestACrashedHostRunsNoMoreCode(t *testing.T) {
	scenario(t, func(t *testing.T) {
		history := ""
		var lives []*greenlet.Greenlet
		db := sim.NewHost("db", func() error {
			history += "up "
			lives = append(lives, greenlet.Current())
			defer func() { history += "saved " }()
			if len(lives) == 3 {
				sim.CurrentHost().Restart()
			}
			return greenlet.Shield(func() error { return timeshim.Sleep(2 * time.Second) })
		})
		for range 2 {
			sleep(t, time.Second)
			db.Restart()
		}
		sleep(t, time.Second)
		db.Crash()
		for _, life := range lives {
			expect(t, life.Join(), greenlet.ErrKilled)
		}
		sleep(t, time.Minute)
		if history != "up up up up " {
			t.Errorf("the lives went %q", history)
		}
	})
}

func TestAWriteJustBeforeACrashMayOrMayNotArrive(t *testing.T) {
	outcomes := map[string]bool{}
	search(t, func() error {
		listener, err := netshim.Listen("tcp", ":7")
		expect(t, err, nil)
		sim.NewHost("db", func() error {
			defer sim.CurrentHost().Crash()
			_, err := dial(t, "tcp", "main:7").Write([]byte("x"))
			return err
		})
		conn, err := listener.Accept()
		expect(t, err, nil)
		got, err := io.ReadAll(conn)
		expect(t, err, syscall.ETIMEDOUT)
		outcomes[string(got)] = true
		return nil
	}, sim.WithSeeds(30))
	if !outcomes[""] || !outcomes["x"] {
		t.Errorf("the peer saw only %v", outcomes)
	}
}

func TestARestartResetsEveryKindOfWaiter(t *testing.T) {
	for name, wait := range map[string]func(*netshim.TCPConn) error{
		"an idle reader, by keep-alive": func(conn *netshim.TCPConn) error {
			_, err := io.ReadAll(conn)
			return err
		},
		"a writer with no room": func(conn *netshim.TCPConn) error {
			_ = conn.SetKeepAlive(false)
			_, err := conn.Write(make([]byte, 1000))
			return err
		},
		"a reader who has finished writing": func(conn *netshim.TCPConn) error {
			_ = errors.Join(conn.SetKeepAlive(false), timeshim.Sleep(time.Minute), conn.CloseWrite())
			_, err := io.ReadAll(conn)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T) {
				sim.SetDefaultLink(sim.Link{Buffer: 100})
				db := sim.NewHost("db", listenDeafly)
				conn := dial(t, "tcp", "db:7").(*netshim.TCPConn)
				timeshim.AfterFunc(time.Second, db.Restart)
				expect(t, wait(conn), syscall.ECONNRESET)
			})
		})
	}
}

func TestAHostServesOneRun(t *testing.T) {
	var stale *sim.Host
	expect(t, sim.Run(1, func() error { stale = sim.NewHost("db", nil); return nil }), nil)
	for name, use := range map[string]func(){
		"Host.Crash": stale.Crash,
		"Host.Spawn": func() { stale.Spawn(listenDeafly) },
		"Partition":  func() { sim.Partition(sim.CurrentHost(), nil) },
	} {
		err := sim.Run(1, func() error { use(); return nil })
		if !strings.Contains(fmt.Sprint(err), name+" was given a Host that is not of this run") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
