package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"unicode"

	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// Clean-up is code that is meant to finish although its greenlet is cancelled. Its waits are
// not reported, and greenlet.Context is of no use to it, being done already.

// cleanUpVerbs are the first words of the usual names of functions that clean up.
var cleanUpVerbs = set(`clean cleanup close disconnect graceful release rollback shutdown stop unlock`)

// firstWord returns "new" for NewClient and for newClient.
func firstWord(name string) string {
	if end := strings.IndexFunc(name[1:], unicode.IsUpper); end >= 0 {
		name = name[:end+1]
	}
	return strings.ToLower(name)
}

// markCleanUp marks the functions that clean-up runs, other than under a shield.
func (g *graph) markCleanUp() {
	var mark func(*function)
	mark = func(f *function) {
		if f == nil || f.cleansUp {
			return
		}
		f.cleansUp = true
		for _, e := range f.edges {
			if !shields[g.callee(g.callAt(e.at))] {
				mark(e.local)
			}
		}
	}
	for _, f := range g.functions {
		for _, e := range f.edges {
			call := g.callAt(e.at)
			if call != nil && g.isCleanUp(g.cursor(call)) && !shields[g.callee(call)] {
				mark(e.local)
			}
		}
	}
}

// callAt returns the call of an edge: the one that it is an argument of, if it is a
// function's value, and otherwise itself. It is nil for an iterator that a loop ranges over.
func (g *graph) callAt(at ast.Node) ast.Expr {
	c := g.cursor(at)
	if c.ParentEdgeKind() == astedge.CallExpr_Args && isRunnable(g.info.TypeOf(at.(ast.Expr))) {
		c = c.Parent()
	}
	if call, ok := c.Node().(*ast.CallExpr); ok {
		return call
	}
	return nil
}

// isCleanUp reports whether a node is clean-up by what it calls, or by its place in its function.
func (g *graph) isCleanUp(c inspector.Cursor) bool {
	if call, ok := c.Node().(*ast.CallExpr); ok {
		callee := typeutil.Callee(g.info, call)
		hasCleanUpName := callee != nil && cleanUpVerbs[firstWord(callee.Name())]
		if hasCleanUpName || g.isDeferred(call) || sharedWork[g.callee(call)] {
			return true
		}
	}
	for outer := range c.Enclosing() {
		if g.bySyntax[outer.Node()] != nil {
			break
		}
		if g.followsCancellation(outer) {
			return true
		}
	}
	return false
}

// followsCancellation reports whether a statement runs only once a context has ended or a server has stopped.
func (g *graph) followsCancellation(c inspector.Cursor) bool {
	switch c.ParentEdgeKind() {
	case astedge.IfStmt_Body:
		test, ok := c.Parent().Node().(*ast.IfStmt).Cond.(*ast.BinaryExpr)
		return ok && test.Op == token.NEQ && slices.ContainsFunc(g.sources(test.X), g.isCancellation)
	case astedge.CommClause_Body:
		if g.awaitsDone(c.Parent().Node().(*ast.CommClause).Comm) {
			return true
		}
	case astedge.BlockStmt_List, astedge.CaseClause_Body:
	default:
		return false
	}
	return g.firstStop(c.Parent()) < c.Node().Pos()
}

// firstStop returns where the first statement of a list that waits for the end stands, or else where the list ends.
func (g *graph) firstStop(list inspector.Cursor) token.Pos {
	stop, known := g.stops[list.Node()]
	if known {
		return stop
	}
	stop = list.Node().End()
	for child := range list.Children() {
		if stmt, ok := child.Node().(ast.Stmt); ok && (g.awaitsDone(stmt) || g.servesUntilStop(stmt)) {
			stop = stmt.Pos()
			break
		}
	}
	g.stops[list.Node()] = stop
	return stop
}

func (g *graph) isCancellation(expr ast.Expr) bool {
	return g.callee(expr) == "context.Context.Err" || g.callee(expr) == cancelledKey
}

// awaitsDone matches the statement "<-ctx.Done()".
func (g *graph) awaitsDone(stmt ast.Stmt) bool {
	channel := receivedFrom(stmt)
	return channel != nil && slices.ContainsFunc(g.sources(channel), g.isDone)
}

// isDone matches a call of any Done method that returns a channel.
func (g *graph) isDone(expr ast.Expr) bool {
	call, ok := expr.(*ast.CallExpr)
	if !ok {
		return false
	}
	method, ok := typeutil.Callee(g.info, call).(*types.Func)
	return ok && method.Name() == "Done"
}

func (g *graph) servesUntilStop(stmt ast.Stmt) bool {
	if check, ok := stmt.(*ast.IfStmt); ok {
		stmt = check.Init
	}
	return stopWaits[g.callee(soleExpression(stmt))]
}

// soleExpression returns what a statement such as "f()" or "x, y := f()" evaluates.
func soleExpression(stmt ast.Stmt) ast.Expr {
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		return ast.Unparen(stmt.X)
	case *ast.AssignStmt:
		return ast.Unparen(stmt.Rhs[0])
	}
	return nil
}

// receivedFrom returns the channel of a statement that is a receive.
func receivedFrom(stmt ast.Stmt) ast.Expr {
	if receive, ok := soleExpression(stmt).(*ast.UnaryExpr); ok && receive.Op == token.ARROW {
		return receive.X
	}
	return nil
}
