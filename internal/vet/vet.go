// Package vet finds code that stalls a hub or outlives its cancellation.
//
// It works on one package at a time, in five steps:
//
//  1. Index what is assigned to each variable (values.go), and registered with it (routers.go).
//  2. Scan each function for its calls and its native waits (scan.go).
//  3. Link calls to functions, and mark what a hub runs (link.go).
//  4. Mark what a kill or timeout reaches (reach.go), and find the waits that outlast it (uncancellable.go).
//  5. Summarise each function as a fact for its importers (facts.go).
//
// The standard library and greenhub are never read. The tables in std.go and
// api.go stand in for them, and whatever they omit is taken to be harmless.
package vet

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// New returns the analyser. Its one flag is "patched".
func New() *analysis.Analyzer {
	analyzer := &analysis.Analyzer{
		Name:     "greenhub",
		Doc:      "report waits that stall a hub or outlast a cancellation, and clients that hubs must not share",
		Requires: []*analysis.Analyzer{graphAnalyzer},
	}
	patched := analyzer.Flags.Bool("patched", false, "the greenhub command builds this code, so greenlets may wait natively")
	analyzer.Run = func(pass *analysis.Pass) (any, error) {
		if g := pass.ResultOf[graphAnalyzer].(*graph); g != nil {
			for _, report := range g.reports(*patched) {
				pass.Report(report)
			}
		}
		return nil, nil
	}
	return analyzer
}

// graphAnalyzer has no flags, so the facts that it exports hold for every build.
var graphAnalyzer = &analysis.Analyzer{
	Name:       "greenhubgraph",
	Doc:        "work out what each function waits for, and which ones a hub runs",
	FactTypes:  []analysis.Fact{new(summary), new(spawnedVar), new(cancellableVar), new(patches)},
	ResultType: reflect.TypeFor[*graph](),
	Run: func(pass *analysis.Pass) (any, error) {
		if isStandard(pass) || isLibrary(pass.Pkg.Path()) {
			return (*graph)(nil), nil
		}
		return newGraph(pass), nil
	},
}

// reports returns the package's diagnostics in source order.
func (g *graph) reports(patched bool) (reports []analysis.Diagnostic) {
	patched = patched || g.patches.Runtime
	for _, f := range g.functions {
		reports = append(reports, g.ignoredErrors(f)...)
		if f.hubPath == nil {
			continue
		}
		// A patched build runs the error handler as a greenlet, but no other callback.
		runsAsGreenlet := !f.callback || f.hubPath[0] == "hub.WithErrorHandler"
		if patched && runsAsGreenlet {
			continue
		}
		for _, s := range f.stalls {
			// Curing the dial cures the calls on its socket.
			if s.opened != nil && g.isReported(s.opened) {
				continue
			}
			var fixes []analysis.SuggestedFix
			if f.callback { // a shim would only fail there
				s.Cure = "a callback cannot wait, so spawn a greenlet, and there " + s.Cure
			} else if s.fix != nil {
				fixes = s.fix(g.cursor(s.at))
			}
			reports = append(reports, analysis.Diagnostic{
				Pos:            s.at.Pos(),
				End:            s.at.End(),
				Message:        fmt.Sprintf("%v (greenlet code: %s)", s.wait, arrows(f.hubPath)),
				SuggestedFixes: fixes,
			})
		}
	}
	if patched {
		reports = slices.Concat(reports, g.uncancellableReports(), g.sharedClients())
	}
	slices.SortStableFunc(reports, func(a, b analysis.Diagnostic) int { return cmp.Compare(a.Pos, b.Pos) })
	return slices.CompactFunc(reports, func(a, b analysis.Diagnostic) bool { return a.Pos == b.Pos && a.End == b.End })
}

func (g *graph) uncancellableReports() (reports []analysis.Diagnostic) {
	for _, f := range slices.Concat(g.functions, g.scopes) {
		if f.cancelPath == nil {
			continue
		}
		for _, s := range f.uncancellable {
			report := analysis.Diagnostic{
				Pos:     s.at.Pos(),
				End:     s.at.End(),
				Message: fmt.Sprintf("%v (cancellable code: %s)", s.wait, arrows(f.cancelPath)),
			}
			if s.fix != nil {
				report.SuggestedFixes = s.fix(g.cursor(s.at))
			}
			reports = append(reports, report)
		}
	}
	return reports
}

func arrows(names []string) string { return strings.Join(names, " → ") }
