package vet

import (
	"go/ast"
	"go/types"
	"slices"

	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// The ways in which a fix that compiles would still break a program.

// releasers are the usual names of calls that must not be skipped.
var releasers = set(`close Close Done Release Rollback RUnlock Stop TaskDone Unlock`)

// mayHoldLock reports whether the function has taken a native lock ahead of c, and not
// released it. A park there would turn a stall into a hub that is frozen for good.
func (g *graph) mayHoldLock(c inspector.Cursor) bool {
	depth := 0
	for _, call := range g.enclosing(c).calls {
		if call.Pos() > c.Node().Pos() || !g.isLockCall(call) {
			continue
		}
		if lockCalls[g.callee(call.CallExpr)] {
			depth++
			continue
		}
		block := g.cursor(call.CallExpr).Parent().Parent()
		if !g.isDeferred(call.CallExpr) && block.Contains(c) {
			depth--
		}
	}
	return depth > 0
}

// mayCleanUpAfter reports whether a return at c might skip clean-up: the rest of a
// deferred function, which runs after a kill, or a release that is not deferred.
func (g *graph) mayCleanUpAfter(c inspector.Cursor) bool {
	f := g.enclosing(c)
	for _, caller := range g.functions {
		if slices.ContainsFunc(caller.edges, func(e edge) bool { return e.local == f && g.isDeferred(e.at) }) {
			return true
		}
	}
	return slices.ContainsFunc(f.calls, func(call call) bool {
		callee := typeutil.Callee(g.info, call.CallExpr)
		releases := callee != nil && releasers[callee.Name()] && key(callee) != "context.Context.Done"
		return releases && call.Pos() >= c.Node().End() && !g.isDeferred(call.CallExpr)
	})
}

func (g *graph) isDeferred(call ast.Node) bool {
	return g.cursor(call).ParentEdgeKind() == astedge.DeferStmt_Call
}

// onlyHubCalls reports whether f is run by a hub and by nothing else, so that no caller
// goes on as if f had finished.
func (g *graph) onlyHubCalls(f *function) (only bool) {
	for _, caller := range g.functions {
		if slices.ContainsFunc(caller.edges, func(e edge) bool { return e.local == f }) {
			if caller.spawns == nil {
				return false
			}
			only = true
		}
	}
	return only
}

// isFrameworkHandler matches a handler that takes a framework's context. When one of those
// returns, the framework may go on to the next, which an early return would leave unguarded.
func isFrameworkHandler(signature *types.Signature) bool {
	return servesHTTP(signature) && signature.Params().Len() == 1
}
