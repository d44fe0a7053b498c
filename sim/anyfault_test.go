package sim_test

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

// With no deadline anywhere, a lost wake-up shows as a deadlock.
func TestUnderAnyFaultsAStreamEndsAndIsNeverGarbled(t *testing.T) {
	message := []byte("the quick brown fox jumps over the lazy dog")
	pause := func() error {
		scale := []time.Duration{5 * time.Millisecond, 50 * time.Millisecond, 20 * time.Minute}[sim.Rand().IntN(3)]
		return timeshim.Sleep(time.Duration(sim.Rand().Int64N(int64(scale))))
	}
	client := func() error {
		for range 5 {
			if err := pause(); err != nil {
				return err
			}
			conn, err := netshim.Dial("tcp", "db:7")
			if err != nil {
				continue
			}
			writer := greenlet.Spawn(func() error {
				_, _ = conn.Write(message)
				return conn.(*netshim.TCPConn).CloseWrite()
			})
			if got, _ := io.ReadAll(conn); !bytes.HasPrefix(message, got) {
				t.Errorf("the echo was %q", got)
			}
			if err := writer.Join(); err != nil {
				return err
			}
			_ = conn.Close()
		}
		return nil
	}
	onBothBatons(t, func(t *testing.T, baton sim.Option) {
		sim.Explore(t, func() error {
			sim.SetDefaultLink(sim.Link{Buffer: 1 + sim.Rand().IntN(60)})
			db, app := sim.NewHost("db", serveEcho), sim.NewHost("app", nil)
			clients := []*greenlet.Greenlet{greenlet.Spawn(client), app.Spawn(client), app.Spawn(client)}
			faults := []func(){
				db.Crash, db.Restart, db.Restart, app.Restart, sim.HealAll, sim.HealAll,
				func() { sim.Isolate(db) }, func() { sim.ResetConnections(db, app) },
			}
			for range 10 {
				if err := pause(); err != nil {
					return err
				}
				faults[sim.Rand().IntN(len(faults))]()
			}
			return greenlet.JoinAll(clients...)
		}, baton, sim.WithSeeds(50), sim.WithDoubleRun())
	})
}
