// Package suite is what greenhub explore does inside a test binary. The one that go test starts
// searches: it starts itself again for each seed of each test, and that process is simulated whole.
package suite

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"
)

// SettingsVariable holds the Settings, as JSON, of a test binary that is to search.
const SettingsVariable = "GREENHUB_EXPLORE"

// seedsPerShare is how many seeds in a row go to one shard, so that each has every strategy.
const seedsPerShare = 4

// Settings is what the command tells each test binary.
type Settings struct {
	Seeds         int // for each test, or zero for as many as there is time for
	FirstSeed     uint64
	Shard, Shards uint64 // which share of the seeds this machine takes, from zero, and of how many
	Replay        string // if set, the one run to make
	KeepGoing     bool

	Budget    time.Duration // real time for all the tests of all packages, or zero
	Tests     int           // how many those are, or zero if there is only one package
	CountOnly bool          // put each test in the journal, and run none

	TimeLimit time.Duration // virtual time for one run, or zero
	StepLimit int

	ReplayFlags []string // those of the command's flags that a replay must repeat
	Journal     string   // the path of the file for Entry lines
}

// Encode returns the value for SettingsVariable.
func (s Settings) Encode() string {
	text, _ := json.Marshal(s) // It has only numbers and strings.
	return string(text)
}

func decodeSettings(text string) (s Settings, err error) {
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return s, fmt.Errorf("%s is for greenhub explore to set; unset it: %w", SettingsVariable, err)
	}
	return s, nil
}

// seeds yields this machine's seeds for one test. After the first, it stops at a deadline that is not zero.
func (s Settings) seeds(deadline time.Time) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := uint64(0); s.Seeds == 0 || i < uint64(s.Seeds); i++ {
			if i/seedsPerShare%s.Shards != s.Shard {
				continue
			}
			if !yield(s.FirstSeed + i) {
				return
			}
			if !deadline.IsZero() && time.Now().After(deadline) {
				return
			}
		}
	}
}
