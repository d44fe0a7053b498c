package vet

import (
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

// ignoredErrors reports f's loops that drop the error of Sleep or Yield. They need not be
// known as greenlet code: the call itself says what they were written for.
func (g *graph) ignoredErrors(f *function) (reports []analysis.Diagnostic) {
	for _, call := range f.calls {
		name := g.callee(call.CallExpr)
		sleepsOrYields := name == sleepKey || name == yieldKey
		if !sleepsOrYields || g.isIgnored(call) {
			continue
		}
		c := g.cursor(call.CallExpr)
		loop := enclosingLoop(c)
		if loop == nil || !isDropped(c) {
			continue
		}
		cannotFail := g.isOffHub(c) || g.isShielded(c)
		if cannotFail || g.noticesCancellation(f, loop) {
			continue
		}
		reports = append(reports, analysis.Diagnostic{
			Pos: call.Pos(),
			End: call.End(),
			Message: "this loop ignores the error of " + name[len("greenhub/"):] +
				", so a kill or timeout cannot end it and the 100th failure panics; return the error",
			SuggestedFixes: g.fixDropped(c),
		})
	}
	return reports
}

// enclosingLoop returns the innermost loop around c in its own function.
func enclosingLoop(c inspector.Cursor) ast.Stmt {
	for outer := range c.Enclosing() {
		switch n := outer.Node().(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			return n.(ast.Stmt)
		case *ast.FuncLit:
			return nil
		}
	}
	return nil
}

func isDropped(call inspector.Cursor) bool {
	switch n := call.Parent().Node().(type) {
	case *ast.ExprStmt:
		return true
	case *ast.AssignStmt:
		name, ok := n.Lhs[0].(*ast.Ident)
		return ok && name.Name == "_" && len(n.Lhs) == 1
	}
	return false
}

// isShielded reports whether c is directly under Shield, where nothing can fail.
func (g *graph) isShielded(c inspector.Cursor) bool {
	call, ok := g.enclosing(c).cursor.Parent().Node().(*ast.CallExpr)
	return ok && g.callee(call) == "greenhub/greenlet.Shield"
}

// noticesCancellation reports whether a loop asks for it, or leaves when another
// blocking call fails. A cancellation sticks, so either ends the loop a turn later.
// A loop that leaves when such a call succeeds is a retry, which would never end.
func (g *graph) noticesCancellation(f *function, loop ast.Stmt) bool {
	if slices.ContainsFunc(f.callsIn(loop), g.asksIfCancelled) {
		return true
	}
	var body *ast.BlockStmt
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		body = loop.Body
	case *ast.ForStmt:
		_, isCall := loop.Cond.(*ast.CallExpr) // such as scanner.Scan()
		body = loop.Body
		endsOnFailure := isCall || g.comparesError(loop.Cond, token.EQL)
		if endsOnFailure && g.mayBeCancelled(f, loop.Cond) {
			return true
		}
	}
	for i, stmt := range body.List {
		check, ok := stmt.(*ast.IfStmt)
		if !ok || !g.leavesOnError(check) {
			continue
		}
		if g.mayBeCancelled(f, check.Init) || g.mayBeCancelled(f, check.Cond) {
			return true
		}
		if i > 0 && check.Init == nil {
			if before, ok := body.List[i-1].(*ast.AssignStmt); ok && g.mayBeCancelled(f, before) {
				return true
			}
		}
	}
	return false
}

// callsIn returns f's own calls within node, which may be nil.
func (f *function) callsIn(node ast.Node) []call {
	return slices.DeleteFunc(slices.Clone(f.calls), func(c call) bool {
		return node == nil || c.Pos() < node.Pos() || node.End() < c.End()
	})
}

func (g *graph) asksIfCancelled(c call) bool {
	switch g.callee(c.CallExpr) {
	case cancelledKey:
		return true
	case "context.Context.Err", "context.Context.Done":
		return g.isOwnContext(g.receiver(c.CallExpr))
	}
	return false
}

func (g *graph) isOwnContext(expr ast.Expr) bool {
	return slices.ContainsFunc(g.sources(expr), func(source ast.Expr) bool { return g.callee(source) == "greenhub/greenlet.Context" })
}

// comparesError matches "err == nil" or "err != nil", as op says.
func (g *graph) comparesError(expr ast.Expr, op token.Token) bool {
	test, ok := expr.(*ast.BinaryExpr)
	return ok && test.Op == op && g.info.Types[test.Y].IsNil() && isError(g.info.TypeOf(test.X))
}

// leavesOnError matches "if err != nil { ...; return }", and likewise break.
func (g *graph) leavesOnError(check *ast.IfStmt) bool {
	return g.comparesError(check.Cond, token.NEQ) &&
		slices.ContainsFunc(check.Body.List, func(stmt ast.Stmt) bool {
			_, returns := stmt.(*ast.ReturnStmt)
			branch, branches := stmt.(*ast.BranchStmt)
			breaks := branches && branch.Tok == token.BREAK
			return returns || breaks
		})
}

// mayBeCancelled reports whether a call within node parks or takes the greenlet's
// context, and has its result used.
func (g *graph) mayBeCancelled(f *function, node ast.Node) bool {
	return slices.ContainsFunc(f.callsIn(node), func(c call) bool {
		mayFail := g.parksAt(f, c.CallExpr) != "" || slices.ContainsFunc(c.Args, g.isOwnContext)
		return mayFail && !isDropped(g.cursor(c.CallExpr))
	})
}
