package report

import (
	"fmt"
	"math"
	"strings"
)

// Results holds the tables of a run by name.
type Results map[string]*Table

// A Target is the most that a contender may cost in a case.
type Target struct {
	Case, Contender string
	Unit            Unit
	Against         string // whose cost the limit is a multiple of; if empty, it is in Unit
	Limit           float64
}

// Measured gives the values that a target limits, or none if they were not taken.
func (r Results) Measured(t Target) Series {
	table := r[t.Case]
	switch {
	case table == nil:
		return nil
	case t.Against == "":
		return table.Values(t.Contender, t.Unit)
	}
	return table.Ratios(t.Contender, t.Against, t.Unit)
}

// judge gives a verdict only if the rounds agree well enough for it to repeat:
// all of up to 8, all but one of 9 to 11, 22 of 31. It is a sign test. A
// contender that is exactly on its limit would pass it once in 32 runs at most,
// given five rounds or more.
func judge(within, rounds int) string {
	dissent := min(within, rounds-within)
	chance := 0.0               // that tosses of a coin would show so little dissent
	logTerm := -float64(rounds) // the base-2 logarithm of the chance that exactly k dissent
	for k := 0; k <= dissent; k++ {
		chance += math.Exp2(logTerm)
		logTerm += math.Log2(float64(rounds-k) / float64(k+1))
	}
	switch {
	case dissent > 0 && chance > 1.0/32:
		return "tie"
	case within > dissent:
		return "met"
	}
	return "**missed**"
}

// Verdicts gives a Markdown table of the targets that were measured, or nothing
// if none was.
func (r Results) Verdicts(targets []Target) string {
	var rows strings.Builder
	for _, t := range targets {
		values := r.Measured(t)
		if len(values) == 0 {
			continue
		}
		quantity := string(t.Unit)
		within := 0
		if t.Against != "" {
			quantity += " against " + t.Against
		}
		for _, value := range values {
			if value <= t.Limit {
				within++
			}
		}
		verdict := judge(within, len(values))
		if r[t.Case].loadBound(t.Contender, t.Unit) || r[t.Case].loadBound(t.Against, t.Unit) {
			verdict += ", load-limited"
		}
		fmt.Fprintf(&rows, "| %s | %s | %s | %s | %v | %s | %d of %d |\n",
			t.Case, t.Contender, quantity, Rounded(t.Limit), values, verdict, within, len(values))
	}
	if rows.Len() == 0 {
		return ""
	}
	return "| case | contender | quantity | at most | measured | verdict | rounds within |\n" +
		"|---|---|---|---|---|---|---|\n" + rows.String()
}
