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
		if name != sleepKey && name != yieldKey || g.isIgnored(call) {
			continue
		}
		c := g.cursor(call.CallExpr)
		loop := enclosingLoop(c)
		if loop == nil || !isDropped(c) || g.isOffHub(c) || g.isShielded(c) || g.noticesCancellation(f, loop) {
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

// noticesCancellation reports whether a loop asks for it, or leaves on the error of
// another blocking call. A cancellation sticks, so either ends the loop a turn later.
func (g *graph) noticesCancellation(f *function, loop ast.Stmt) bool {
	if g.calls(loop, "greenhub/greenlet.Cancelled", "greenhub/greenlet.Context") {
		return true
	}
	var body *ast.BlockStmt
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		body = loop.Body
	case *ast.ForStmt:
		if body = loop.Body; g.parksIn(f, loop.Cond) {
			return true
		}
	}
	for i, stmt := range body.List {
		check, ok := stmt.(*ast.IfStmt)
		if !ok || !g.leavesOnError(check) {
			continue
		}
		if g.parksIn(f, check.Init) || g.parksIn(f, check.Cond) {
			return true
		}
		if i > 0 && check.Init == nil {
			if before, ok := body.List[i-1].(*ast.AssignStmt); ok && g.parksIn(f, before) {
				return true
			}
		}
	}
	return false
}

// leavesOnError matches "if x != nil { ...; return }", and likewise break.
func (g *graph) leavesOnError(check *ast.IfStmt) bool {
	test, ok := check.Cond.(*ast.BinaryExpr)
	return ok && test.Op == token.NEQ && g.info.Types[test.Y].IsNil() &&
		slices.ContainsFunc(check.Body.List, func(stmt ast.Stmt) bool {
			_, returns := stmt.(*ast.ReturnStmt)
			branch, branches := stmt.(*ast.BranchStmt)
			return returns || branches && branch.Tok == token.BREAK
		})
}

// parksIn reports whether a call within node, which may be nil, parks and has its result used.
func (g *graph) parksIn(f *function, node ast.Node) bool {
	return node != nil && slices.ContainsFunc(f.calls, func(c call) bool {
		return node.Pos() <= c.Pos() && c.End() <= node.End() &&
			g.parksAt(f, c.CallExpr) != "" && !isDropped(g.cursor(c.CallExpr))
	})
}
