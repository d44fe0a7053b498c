package offhub_test

import (
	"bytes"
	"io"
	"net"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

func pipe(t *testing.T) (near, far *offhub.Conn) {
	a, b := net.Pipe()
	t.Cleanup(func() {
		_ = a.Close()
		_ = b.Close()
	})
	return offhub.NewConn(a), offhub.NewConn(b)
}

func TestNextReadInheritsAKilledOne(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		near, far := pipe(t)
		abandoned := make([]byte, 4)
		killWhenParked(t, func() error {
			_, err := near.Read(abandoned)
			return err
		})
		_, err := far.Write([]byte("late")) // a pipe takes it only because the read has gone on
		check(t, err)
		check(t, far.Close())
		got, err := io.ReadAll(near)
		check(t, err)
		if string(got) != "late" || abandoned[0] != 0 {
			t.Fatalf("the next Read got %q and the killed one %q", got, abandoned)
		}
	})
}

func TestCloseSendsWhatTheOutboxHolds(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		near, far := pipe(t)
		near.BatchWrites(false)
		want := bytes.Repeat([]byte("several pieces "), 10_000)
		_, err := near.Write(want)
		check(t, err)
		check(t, near.Close())
		got, err := io.ReadAll(far)
		check(t, err)
		if !bytes.Equal(got, want) {
			t.Fatalf("the %d bytes read differ from the %d written", len(got), len(want))
		}
	})
}

// A wrapper has a NetConn method, and hides all else that its connection has beyond net.Conn.
type wrapper struct{ net.Conn }

func (w *wrapper) NetConn() net.Conn { return w.Conn }

func TestServedFollowsAHundredWrappers(t *testing.T) {
	testkit.Plain(t, func(t *testing.T) {
		inner, _ := pipe(t)
		var c net.Conn = inner
		for range 100 {
			c = &wrapper{c}
		}
		if got := offhub.Served(c); got != inner {
			t.Errorf("under 100 wrappers, Served found %v", got)
		}
		if got := offhub.Served(&wrapper{c}); got != nil {
			t.Errorf("under 101 wrappers, Served found %v", got)
		}
		circle := new(wrapper)
		circle.Conn = circle
		if offhub.Served(circle) != nil {
			t.Error("Served found a connection in a circle of wrappers")
		}
	})
}
