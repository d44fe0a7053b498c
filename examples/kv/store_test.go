package main

import (
	"bytes"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// expectReply runs a command with no connection, so the clock can be a fake.
func expectReply(t *testing.T, db *store, command, want string) {
	t.Helper()
	c := newClient(nil, db)
	if err := c.execute(bytes.Fields([]byte(command))); err != nil || string(c.out) != want {
		t.Fatalf("%s: got %q, %v; want %q", command, c.out, err, want)
	}
}

func sleep(t *testing.T, d time.Duration) {
	t.Helper()
	if err := timeshim.Sleep(d); err != nil {
		t.Fatal(err)
	}
}

func TestKeysExpireOnTime(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		db := newStore()
		expectReply(t, db, "SET n 1 EX 60", "+OK\r\n")
		expectReply(t, db, "SET unread v px 60001", "+OK\r\n")
		sleep(t, time.Minute-1)
		expectReply(t, db, "INCR n", ":2\r\n") // keeps the expiry
		sleep(t, 1)
		expectReply(t, db, "GET n", "$-1\r\n")
		if len(db.entries) != 1 {
			t.Errorf("%d keys are left, want 1", len(db.entries))
		}
		sleep(t, 2*time.Millisecond)
		if len(db.entries) != 0 {
			t.Error("a key that nobody reads outlives its expiry")
		}
	})
}

func TestOldExpiryDoesNotTouchANewValue(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		db := newStore()
		for _, key := range []string{"kept", "extended", "deleted"} {
			expectReply(t, db, "SET "+key+" old EX 1", "+OK\r\n")
		}
		expectReply(t, db, "SET kept 1", "+OK\r\n")
		expectReply(t, db, "SET extended 1 EX 3", "+OK\r\n")
		expectReply(t, db, "DEL deleted", ":1\r\n")
		expectReply(t, db, "INCR deleted", ":1\r\n")
		sleep(t, 2*time.Second)
		for _, key := range []string{"kept", "extended", "deleted"} {
			expectReply(t, db, "GET "+key, "$1\r\n1\r\n")
		}
	})
}

func TestExpiryThatHasFiredButNotRun(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		db := newStore()
		// Due at the same instant as the expiries, and ahead of them.
		timeshim.AfterFunc(time.Second, func() {
			expectReply(t, db, "GET read", "$-1\r\n")
			expectReply(t, db, "SET written new", "+OK\r\n")
		})
		expectReply(t, db, "SET read old EX 1", "+OK\r\n")
		expectReply(t, db, "SET written old EX 1", "+OK\r\n")
		sleep(t, 2*time.Second)
		expectReply(t, db, "GET written", "$3\r\nnew\r\n")
	})
}
