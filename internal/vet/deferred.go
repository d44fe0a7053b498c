package vet

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// A deferred call's I/O finishes after a cancellation, unless it is given a context that
// the cancellation has ended. This file finds those contexts.

// closingVerbs are the first words of functions that close a connection if their context has
// ended, which serves as well.
var closingVerbs = set(`close rollback`)

// findEndedContexts looks in a defer statement of f's for waits on the greenlet's own context.
func (g *graph) findEndedContexts(f *function, statement inspector.Cursor) {
	for c := range statement.Preorder() {
		expr, ok := c.Node().(ast.Expr)
		if !ok || c.ParentEdgeKind() != astedge.CallExpr_Args || !g.endsWithGreenlet(expr) {
			continue
		}
		if shields[g.givenTo(g.home(g.enclosing(c)))] { // a shield has a context of its own
			continue
		}
		if waiter := g.deferredWaiter(f, c); waiter != "" {
			name := types.ExprString(expr)
			g.addUncancellable(f, stall{at: expr, wait: wait{
				Cause: fmt.Sprintf("%s is done after a kill or timeout, so the deferred %s then fails", name, waiter),
				Cure:  fmt.Sprintf("use context.WithoutCancel(%s)", name),
				Needs: ownContext,
			}})
		}
	}
}

func (g *graph) endsWithGreenlet(expr ast.Expr) bool {
	return isContext(g.info.TypeOf(expr)) && g.comesOnlyFrom(expr, func(source ast.Expr) bool {
		return g.callee(source) == "greenhub/greenlet.Context" || g.callee(source) == "net/http.Request.Context"
	})
}

// deferredWaiter returns what waits on the context at arg, if its failure would matter.
func (g *graph) deferredWaiter(f *function, arg inspector.Cursor) string {
	call := arg.Parent().Node().(*ast.CallExpr)
	fn, ok := typeutil.Callee(g.info, call).(*types.Func)
	if !ok || fn.Pkg() == nil {
		return ""
	}
	if fn.Pkg().Path() == "context" || closingVerbs[firstWord(fn.Name())] {
		return ""
	}
	fl := flow{graph: g, within: f, seen: map[*types.Var]bool{}}
	if !fl.onlyQueues(call, fn) {
		fl.called(arg.Parent(), fn.Origin(), slices.Index(g.arguments(call), arg.Node().(ast.Expr)))
	}
	return fl.Waiter
}
