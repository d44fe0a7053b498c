package main

import (
	"slices"
	"strings"
	"testing"
)

// A target whose case or contender was renamed would vanish from the report.
func TestTargetsAndChartsNameRealCases(t *testing.T) {
	entrants := map[string][]string{}
	for _, c := range allCases() {
		for _, e := range c.service.entrants() {
			entrants[c.service.name()] = append(entrants[c.service.name()], e.name)
		}
	}
	for _, target := range targets() {
		names := entrants[target.Case[:strings.LastIndex(target.Case, "/")]]
		if !slices.Contains(names, target.Contender) || target.Against != "" && !slices.Contains(names, target.Against) {
			t.Errorf("%+v is not measured among %v", target, names)
		}
	}
	for _, g := range grids() {
		for _, row := range g.rows {
			for _, who := range g.contenders {
				if headings[who] == "" || !slices.Contains(entrants[row.workload], who) {
					t.Errorf("table %s: %+v is not measured for %s, or that has no heading", g.name, row, who)
				}
			}
		}
	}
	for _, f := range figures() {
		for _, g := range f.groups {
			if !slices.Contains(entrants[g.workload], coroutine+g.suffix) {
				t.Errorf("chart %s: %+v is not measured", f.file, g)
			}
		}
	}
}
