package explore

import (
	"fmt"
	"strconv"
	"strings"
)

// A Replay names one run.
type Replay struct {
	Seed   uint64
	Ext4   bool    // the disks are the ext4-like ones, whichever the test has asked for
	Faults *Faults // nil for all of the schedule's
	Plan   *Plan   // nil for the run that the seed's own strategy makes
}

// In a Replay's text, these come before its parts.
const (
	ext4Mark   = "/ext4"
	faultsMark = "+"
	planMark   = ":"
)

// String returns r as one word that is safe in a shell, such as "42", "42+2,5-7" or "42:1x3f.7.k2".
func (r Replay) String() string {
	text := strconv.FormatUint(r.Seed, 10)
	if r.Ext4 {
		text += ext4Mark
	}
	if r.Faults != nil {
		text += faultsMark + r.Faults.String()
	}
	if r.Plan != nil {
		text += planMark + r.Plan.String()
	}
	return text
}

// ParseReplay undoes Replay.String.
func ParseReplay(text string) (Replay, error) {
	bad := fmt.Errorf("%q must be a seed, such as 42, or the whole word from a failure's replay command", text)
	rest, planText, hasPlan := strings.Cut(text, planMark)
	rest, faultsText, hasFaults := strings.Cut(rest, faultsMark)
	number, ext4 := strings.CutSuffix(rest, ext4Mark)
	seed, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return Replay{}, bad
	}
	r := Replay{Seed: seed, Ext4: ext4}
	if hasFaults {
		faults, ok := parseFaults(faultsText)
		if !ok {
			return Replay{}, bad
		}
		r.Faults = &faults
	}
	if hasPlan {
		plan, ok := parsePlan(planText)
		if !ok {
			return Replay{}, bad
		}
		r.Plan = &plan
	}
	return r, nil
}
