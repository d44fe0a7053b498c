package main

import (
	"errors"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
)

func TestBLPOPServesInOrderOfArrival(t *testing.T) {
	withServer(t, func(_ *testing.T, f fixture) {
		var waiting [3]peer
		for i := range waiting {
			waiting[i] = f.dial()
			waiting[i].send("BLPOP q 0\r\n")
			f.awaitBlocked("q", i+1)
		}
		pusher := f.dial()
		pusher.send("LPUSH q a b\r\nBLPOP q 0\r\n") // too late for its own items
		pusher.expect(":2\r\n")
		waiting[0].expect(encode("q", "b"))
		waiting[1].expect(encode("q", "a"))
		f.awaitBlocked("q", 2)
		waiting[0].call("LPUSH q c d", ":2\r\n")
		waiting[2].expect(encode("q", "d"))
		pusher.expect(encode("q", "c"))
	})
}

func TestBLPOPOnSeveralKeysTakesOneItem(t *testing.T) {
	withServer(t, func(_ *testing.T, f fixture) {
		p, pusher := f.dial(), f.dial()
		p.send("BLPOP a b b 60\r\n")
		f.awaitBlocked("b", 1)
		pusher.send("LPUSH b 1 2\r\nLPUSH a 3\r\nDEL a b\r\n")
		pusher.expect(":2\r\n:1\r\n:2\r\n")
		p.expect(encode("b", "2"))
		f.awaitBlocked("a", 0)
	})
}

func TestBLPOPTimesOut(t *testing.T) {
	withServer(t, func(_ *testing.T, f fixture) {
		p := f.dial()
		p.call("BLPOP q 0.01", "*-1\r\n")
		p.call("BLPOP q 1e-12", "*-1\r\n") // rounds to nothing, which is not for ever
		f.awaitBlocked("q", 0)
		p.call("LPUSH q a", ":1\r\n")
		p.call("BLPOP q 0.01", encode("q", "a"))
	})
}

func TestBLPOPInAPipeline(t *testing.T) {
	withServer(t, func(_ *testing.T, f fixture) {
		p := f.dial()
		p.send("INCR n\r\nBLPOP q 0\r\nINCR n\r\n")
		p.expect(":1\r\n")
		f.awaitBlocked("q", 1)
		p.send("INCR n\r\n") // more input is no hangup, and must not be eaten
		f.dial().call("LPUSH q a", ":1\r\n")
		p.expect(encode("q", "a") + ":2\r\n:3\r\n")
	})
}

func TestVanishedClientTakesNoItem(t *testing.T) {
	for name, last := range map[string]func(p peer){
		"close":             func(peer) {},
		"close after input": func(p peer) { p.send("PING\r\n") },
		"reset": func(p peer) {
			if err := p.Conn.(interface{ SetLinger(int) error }).SetLinger(0); err != nil {
				p.t.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, func(_ *testing.T, f fixture) {
				gone, patient := f.dial(), f.dial()
				gone.send("BLPOP q 0\r\n")
				f.awaitBlocked("q", 1)
				patient.send("BLPOP q 0\r\n")
				f.awaitBlocked("q", 2)
				last(gone)
				gone.Close()
				f.awaitBlocked("q", 1)
				f.dial().call("LPUSH q a", ":1\r\n")
				patient.expect(encode("q", "a"))
			})
		})
	}
}

func TestPushSkipsAClientCancelledInTheSameTurn(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		db := newStore()
		blocked := greenlet.Spawn(func() error {
			_, _, err := db.awaitPush([][]byte{[]byte("q")})
			return err
		})
		if err := greenlet.Yield(); err != nil {
			t.Fatal(err)
		}
		blocked.Kill() // still queued: it has not run since
		expectReply(t, db, "LPUSH q a", ":1\r\n")
		if err := blocked.Join(); !errors.Is(err, greenlet.ErrKilled) {
			t.Errorf("the wait ended with %v, want ErrKilled", err)
		}
		expectReply(t, db, "BLPOP q 0", encode("q", "a"))
	})
}
