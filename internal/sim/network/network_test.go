package network_test

import (
	"errors"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/sim/network"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

func simulate(t *testing.T, seeds uint64, body func(w *network.World)) {
	t.Helper()
	for seed := range seeds {
		expect(t, sim.Run(seed, func() error {
			body(world.Network(core.Current()).(*network.World))
			return nil
		}), nil)
	}
}

func expect(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func TestNoPortIsGivenOutTwice(t *testing.T) {
	simulate(t, 1, func(w *network.World) {
		_, err := netshim.Listen("tcp", ":7")
		expect(t, err, nil)
		conn, err := netshim.Dial("tcp", "main:7")
		expect(t, err, nil)
		dialledFrom := conn.LocalAddr().(*net.TCPAddr).AddrPort().Port()
		given := map[uint16]bool{dialledFrom: true}
		for range network.EphemeralPorts - 1 {
			b := w.NewBinding(transport.TCP)
			expect(t, b.Bind(transport.Addr{}), nil)
			given[b.Local().Port] = true
		}
		if len(given) != network.EphemeralPorts {
			t.Errorf("only %d ports differ", len(given))
		}
		_, err = netshim.Listen("tcp", ":0")
		expect(t, err, syscall.EADDRINUSE)
		_, err = netshim.Dial("tcp", "main:7")
		expect(t, err, syscall.EADDRNOTAVAIL)
		_, err = netshim.ListenPacket("udp", ":0")
		expect(t, err, nil)
		expect(t, conn.Close(), nil)
		_, err = netshim.Dial("tcp", "main:7")
		expect(t, err, nil)
	})
}

// chatter has connections with the host peer at every stage, until its life ends.
func chatter(w *network.World, peer string) error {
	_ = w.NewBinding(transport.TCP).Bind(transport.Addr{Port: 8}) // only bound
	listener, err := netshim.Listen("tcp", ":7")
	for err == nil {
		greenlet.Spawn(func() error {
			if conn, err := netshim.Dial("tcp", peer+":7"); err == nil {
				_, _ = conn.Write([]byte("x"))
				_ = timeshim.Sleep(time.Duration(sim.Rand().IntN(20)) * time.Millisecond)
				_ = conn.Close()
			}
			return nil
		})
		_ = greenlet.Timeout(5*time.Millisecond, func() error { _, err := listener.Accept(); return err })
		err = timeshim.Sleep(time.Millisecond)
	}
	return err
}

func TestNothingIsKeptOfALifeThatHasEnded(t *testing.T) {
	simulate(t, 30, func(w *network.World) {
		a := sim.NewHost("a", func() error { return chatter(w, "b") })
		b := sim.NewHost("b", func() error { return chatter(w, "a") })
		faults := []func(){
			a.Restart, b.Restart,
			func() { a.Kill(); a.Restart() },
			func() { sim.ResetConnections(a, b) },
			func() { sim.Partition(a, b) },
			sim.HealAll,
		}
		for range 20 {
			expect(t, timeshim.Sleep(time.Duration(sim.Rand().IntN(30))*time.Millisecond), nil)
			faults[sim.Rand().IntN(len(faults))]()
		}
		a.Crash()
		b.Kill()
		expect(t, timeshim.Sleep(time.Hour), nil) // b's kernel gives up on what it had to send
		if n := w.Kept(); n != 0 {
			t.Errorf("%d things are kept", n)
		}
	})
}
