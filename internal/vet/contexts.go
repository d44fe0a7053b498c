package vet

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// A library's waits end with the context that it is given, so that must be one which
// ends with the greenlet. This file finds those that do not, and flow.go where they go.

func isContext(t types.Type) bool { return typeKey(t) == "context.Context" }

func (g *graph) isBackground(expr ast.Expr) bool { return backgrounds[g.callee(expr)] }

// wrongContextAt finds a context that does not follow f's cancellation, and that something waits on.
func (g *graph) wrongContextAt(f *function, c inspector.Cursor) (s stall, found bool) {
	expr, ok := c.Node().(ast.Expr)
	isContextValue := ok && isContext(g.info.TypeOf(expr)) && g.info.Types[expr].IsValue()
	if !isContextValue || c.ParentEdgeKind() == astedge.SelectorExpr_Sel {
		return stall{}, false
	}
	home := g.home(f)
	timeout := g.timeoutAround(f)
	holdsBackground := g.comesFromOutside(home, expr) && g.comesOnlyFrom(expr, g.isBackground)
	neverEnds := g.isBackground(expr) || holdsBackground
	ignoresTimeout := timeout != nil && g.comesFromOutside(timeout, expr)
	if !neverEnds && !ignoresTimeout {
		return stall{}, false
	}
	use := g.followContext(home, c)
	if use.Waiter == "" || use.Kept {
		return stall{}, false
	}

	name := types.ExprString(expr)
	switch {
	case g.isBackground(expr):
		s.wait = uncancellable(fmt.Sprintf("%s, on which %s waits", name, use.Waiter), "use greenlet.Context()")
	case neverEnds:
		s.wait = uncancellable(fmt.Sprintf("%s, a background context on which %s waits", name, use.Waiter), "use greenlet.Context()")
	default:
		s.wait = wait{
			Cause: fmt.Sprintf("%s waits on %s, which comes from outside this timeout and does not end with it", use.Waiter, name),
			Cure:  "use greenlet.Context(), with greenlet.WithContext around the timeout to heed both",
			Needs: ownContext,
		}
	}
	if use.CleansUp {
		s.Cure += ", but leave the clean-up its own context"
	}
	if neverEnds && !use.CleansUp && !use.MustNotEnd {
		s.fix = g.ifCallersStop(g.fixBackground)
	}
	return s, true
}

// comesFromOutside reports whether a context is, or is taken from, a variable that is declared
// outside f and that f does not assign. A parameter of f's own is up to its callers.
func (g *graph) comesFromOutside(f *function, expr ast.Expr) bool {
	ofRequest := g.callee(expr) == "net/http.Request.Context"
	if ofRequest {
		expr = g.receiver(ast.Unparen(expr).(*ast.CallExpr))
	}
	v := g.variable(expr)
	assignedWithin := func(value ast.Expr) bool { return value != nil && f.contains(value.Pos()) }
	if v == nil || f.contains(v.Pos()) || slices.ContainsFunc(g.values.assigned[v], assignedWithin) {
		return false
	}
	if selector, ok := expr.(*ast.SelectorExpr); ok && ofRequest { // as in a framework's c.Request
		return g.comesFromOutside(f, selector.X)
	}
	// A field may have been set by a function that f has called.
	return !v.IsField() || g.comesOnlyFrom(expr, g.isBackground)
}

// timeoutAround returns the literal of the nearest timeout that f is written in and cancelled with, if any.
func (g *graph) timeoutAround(f *function) *function {
	for {
		f = g.home(f)
		switch callee := g.givenTo(f); {
		case timeouts[callee]:
			return f
		case nestedScopes[callee] || groupSpawns[callee]:
			f = g.enclosing(f.cursor.Parent())
		default:
			return nil
		}
	}
}

// givenTo returns the key of the function that f, if it is a literal, is written as an argument of.
func (g *graph) givenTo(f *function) string {
	if f.cursor.ParentEdgeKind() != astedge.CallExpr_Args {
		return ""
	}
	return g.callee(f.cursor.Parent().Node().(*ast.CallExpr))
}

// fixBackground never offers a request's context, which also ends when the client leaves.
func (g *graph) fixBackground(c inspector.Cursor) []analysis.SuggestedFix {
	expr := c.Node().(ast.Expr)
	greenlet, imports := g.qualifier(c, "greenlet")
	replaceable := g.isBackground(expr) || g.staysInUse(expr)
	if greenlet == "" || !replaceable {
		return nil
	}
	return fix("Use greenlet.Context()", imports, replace(expr.Pos(), expr.End(), greenlet+".Context()"))
}

// staysInUse reports whether a variable still compiles once every other function has stopped naming it.
func (g *graph) staysInUse(expr ast.Expr) bool {
	name, ok := expr.(*ast.Ident)
	if !ok {
		return false
	}
	v := g.variable(name)
	if !isLocal(v) || g.values.params[v] {
		return true
	}
	for _, use := range g.values.uses[v] {
		c := g.cursor(use)
		if c.ParentEdgeKind() == astedge.CallExpr_Args && g.enclosing(c).contains(v.Pos()) {
			return true
		}
	}
	return false
}
