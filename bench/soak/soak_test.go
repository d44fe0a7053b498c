//go:build linux

package main

import (
	"io"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
)

// shortSoak lasts until every fault has happened.
func shortSoak(d defect) Config {
	return Config{
		Duration: time.Millisecond, Overtime: longestOvertime, HangLimit: hangLimit,
		Connections: 50, Protocols: []Protocol{overTCP}, Seed: uint64(d),
	}
}

// soakUntilCaught ends at its first failure, so its length costs nothing. A short
// soak could be over before a defect that needs a rare case has had one.
func soakUntilCaught(d defect) Config {
	c := shortSoak(d)
	c.Duration = time.Minute
	return c
}

func wantFailure(t *testing.T, err error, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if err == nil || !regexp.MustCompile(pattern).MatchString(err.Error()) {
			t.Errorf("got %v\nwant a match for %q", err, pattern)
		}
	}
}

func TestBothBatonsPass(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	if err := run(options{duration: time.Second, connections: 100, baton: "both", protocol: "all", seed: uint64(sound)}, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, baton := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
		if !strings.Contains(out.String(), baton.String()+" baton: passed") {
			t.Errorf("no verdict on the %v baton in\n%s", baton, &out)
		}
	}
}

func TestDefectsAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		defect defect
		want   string
	}{
		"flipped byte":         {flipsByte, `server: wrong byte at offset \d+`},
		"repeated byte":        {forgetsPartialWrite, `client: wrong byte at offset \d+`},
		"unexpected error":     {inventsError, `server: .*bad file descriptor`},
		"early deadline":       {expiresEarly, `server: .* early: .*timeout`},
		"cancelled write sent": {sendsCancelledWrite, `client: (wrong byte|\d+ bytes more)`},
		"ended hub":            {endsHub, `server: .*the hub ended early`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantFailure(t, soak(soakUntilCaught(test.defect), io.Discard), test.want)
		})
	}
}

func TestLostWakeUpIsCaught(t *testing.T) {
	t.Parallel()
	c := soakUntilCaught(losesWakeUp)
	c.HangLimit = 2 * time.Second
	wantFailure(t, soak(c, io.Discard), `hang: no byte has moved`, `now at the server: connection \d+ \(`)
}

func TestFrozenHubIsCaught(t *testing.T) {
	t.Parallel()
	c := soakUntilCaught(freezesHub)
	c.HangLimit = 2 * time.Second
	wantFailure(t, soak(c, io.Discard), `hang: the hub does not answer`)
}

func TestWaitingForTheOthersToOpenIsNoHang(t *testing.T) {
	for _, c := range []struct{ opening, greeted, hang bool }{{true, true, false}, {true, false, true}, {false, true, true}} {
		s := &side{Config: Config{HangLimit: tick}, endpoints: map[*endpoint]struct{}{{greeted: c.greeted}: {}}}
		s.look(c.opening)
		if failure := s.look(c.opening).Failure; (failure != "") != c.hang {
			t.Errorf("%+v: the failure is %q", c, failure)
		}
	}
}

func TestLeaksAreCaught(t *testing.T) {
	t.Parallel()
	const all = `leak: goroutines.*\nleak: descriptors.*\nleak: heap`
	const ofTheHub = `.*\nleak: greenlets.*\nleak: timers.*\nleak: poller registrations`
	wantFailure(t, soak(shortSoak(leaks), io.Discard), `while the hub runs: `+all+ofTheHub, `after Run: `+all)
}

func TestMissingFaultsAreCaught(t *testing.T) {
	t.Parallel()
	c := shortSoak(ignoresWriteDeadline)
	c.Connections, c.Overtime = 1, 3*time.Second
	wantFailure(t, soak(c, io.Discard), `server: never happened: Write ended by a deadline`)
}

func TestBadOptionsNameTheFlag(t *testing.T) {
	for flag, o := range map[string]options{
		"-duration":            {0, 1, "both", 1, "all"},
		"-connections is 0":    {time.Second, 0, "both", 1, "all"},
		"-connections is 1000": {time.Second, 100_000, "both", 1, "all"},
		"-protocol":            {time.Second, 1, "both", 1, "udp"},
		"-baton":               {time.Second, 1, "thread", 1, "all"},
	} {
		wantFailure(t, run(o, io.Discard), flag)
	}
}

func TestLowDescriptorLimitIsExplained(t *testing.T) {
	wantFailure(t, checkSystem(math.MaxInt), `ulimit -Hn`)
}
