package shortwait

import (
	"testing"
	"time"
)

func TestDetector(t *testing.T) {
	const (
		tick      = 20 * time.Millisecond
		windows   = 1000
		doublings = 9 // how often a spell of that many is sampled
	)
	for _, test := range []struct {
		name        string
		slow        bool
		gap, budget time.Duration // between ticks; the age at which a sample is affordable
		found       []string      // by successive samples
		want        string
		samples     int
	}{
		{"waits", true, tick, 0, []string{"a", "b", "", "b"}, "b", stacks},
		{"computes", true, tick, 0, []string{""}, "", doublings * stacks},
		{"waits a little", true, tick, 0, []string{"a", "", ""}, "", doublings * stacks},
		{"computes, then waits", true, tick, 0, append(make([]string, stacks), "a", "a", "a", "a"), "a", 2 * stacks},
		{"switches often", false, tick, 0, nil, "", 0},
		{"mostly rests", true, 3 * tick, 0, nil, "", 0},
		{"too large", true, tick, time.Hour, nil, "", 0},
	} {
		now, samples, got := time.Unix(0, 0), 0, ""
		d := Detector[string]{
			Tick:       tick,
			Now:        func() time.Time { return now },
			Affordable: func(age time.Duration) bool { return age >= test.budget },
			Sample: func() (string, string) {
				location := test.found[samples%len(test.found)]
				samples++
				return location, location
			},
		}
		for range windows * window {
			now = now.Add(test.gap)
			if report, _, proved := d.Observe(test.slow); proved {
				got += report
			}
		}
		if got != test.want || samples != test.samples {
			t.Errorf("%s: reported %q after %d samples, want %q after %d", test.name, got, samples, test.want, test.samples)
		}
	}
}
