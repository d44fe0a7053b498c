package report

import (
	"fmt"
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

// Verdicts gives a Markdown table of the targets that were measured, or nothing
// if none was. The median decides; the last column shows how firmly.
func (r Results) Verdicts(targets []Target) string {
	var rows strings.Builder
	for _, t := range targets {
		values := r.Measured(t)
		if len(values) == 0 {
			continue
		}
		quantity, verdict, within := string(t.Unit), "**missed**", 0
		if t.Against != "" {
			quantity += " against " + t.Against
		}
		if values.Median() <= t.Limit {
			verdict = "met"
		}
		for _, value := range values {
			if value <= t.Limit {
				within++
			}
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
