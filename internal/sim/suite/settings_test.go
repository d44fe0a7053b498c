package suite

import (
	"slices"
	"testing"
	"time"
)

func TestShardsAreDisjointAndComplete(t *testing.T) {
	for shards := uint64(1); shards < 9; shards++ {
		s := Settings{Seeds: 23, FirstSeed: 100, Shards: 1}
		want := slices.Collect(s.seeds(time.Time{}))
		var got []uint64
		s.Shards = shards
		for s.Shard = range shards {
			got = slices.AppendSeq(got, s.seeds(time.Time{}))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) || want[0] != 100 || want[22] != 122 {
			t.Errorf("%d shards have %v, and one has %v", shards, got, want)
		}
	}
}

func TestATestGetsOneSeedHoweverLate(t *testing.T) {
	s := Settings{FirstSeed: 1, Shards: 1}
	if got := slices.Collect(s.seeds(time.Unix(0, 0))); !slices.Equal(got, []uint64{1}) {
		t.Errorf("got %v", got)
	}
}

func TestUnusedTimeGoesToLaterTests(t *testing.T) {
	b := budget{time.Minute, 3}
	first := b.share()
	b.spend(2 * time.Second)
	if second := b.share(); first != 20*time.Second || second != 29*time.Second {
		t.Errorf("the shares are %v and %v", first, second)
	}
}

func TestReplayKeepsTheChoiceOfSubtests(t *testing.T) {
	for pattern, want := range map[string]string{
		"": "^TestA$", "A|B": "^TestA$", "Test/x/y": "^TestA$/x/y", "A/x|B/y": "A/x|B/y", "[/A]": "[/A]",
	} {
		if got := narrow(pattern, "TestA"); got != want {
			t.Errorf("%q became %q, want %q", pattern, got, want)
		}
	}
}
