package vet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// Each function here returns no fix rather than one that might not compile or might do
// harm. Edits stay clear of operands, so that comments survive and nested fixes do not collide.

func fix(message string, edits ...[]analysis.TextEdit) []analysis.SuggestedFix {
	return []analysis.SuggestedFix{{Message: message, TextEdits: slices.Concat(edits...)}}
}

func replace(start, end token.Pos, text string) []analysis.TextEdit {
	return []analysis.TextEdit{{Pos: start, End: end, NewText: []byte(text)}}
}

// inBlock reports whether a statement is one of a list, and so may become an if statement.
func inBlock(stmt inspector.Cursor) bool {
	kind := stmt.ParentEdgeKind()
	return kind == astedge.BlockStmt_List || kind == astedge.CaseClause_Body || kind == astedge.CommClause_Body
}

// checked rewrites a statement as "if err := ...; err != nil { return err }". Its text up to
// start becomes head, and tail is added at its end. blanks stands for the results that come
// before the error, as in "_, _, ".
func (g *graph) checked(stmt inspector.Cursor, start token.Pos, blanks, head, tail string) []analysis.TextEdit {
	leave := g.returnWith(stmt, "err")
	if leave == "" || !inBlock(stmt) {
		return nil
	}
	n := stmt.Node()
	return slices.Concat(
		replace(n.Pos(), start, "if "+blanks+"err := "+head),
		replace(n.End(), n.End(), tail+"; err != nil {\n"+leave+"\n}"))
}

func (g *graph) fixDropped(call inspector.Cursor) []analysis.SuggestedFix {
	if edits := g.checked(call.Parent(), call.Node().Pos(), "", "", ""); edits != nil {
		return fix("Return the error", edits)
	}
	return nil
}

func (g *graph) fixSleep(c inspector.Cursor) []analysis.SuggestedFix {
	return g.sleepInstead(c, c.Node().(*ast.CallExpr))
}

// sleepInstead replaces the wait at c with a sleep that takes the arguments of call.
func (g *graph) sleepInstead(c inspector.Cursor, call *ast.CallExpr) []analysis.SuggestedFix {
	timeshim, imports := g.qualifier(c, "timeshim")
	if timeshim == "" || g.mayHoldLock(c) || c.ParentEdgeKind() != astedge.ExprStmt_X {
		return nil
	}
	if edits := g.checked(c.Parent(), call.Lparen, "", timeshim+".Sleep", ""); edits != nil {
		return fix("Use timeshim.Sleep", imports, edits)
	}
	return nil
}

func (g *graph) fixNet(c inspector.Cursor) []analysis.SuggestedFix {
	call := c.Node().(*ast.CallExpr)
	netshim, imports := g.qualifier(c, "netshim")
	needsPackageNet := g.assertsNativeSocket() || g.isRawNetwork(call.Args[0])
	if netshim == "" || needsPackageNet || g.mayHoldLock(c) {
		return nil
	}
	name := typeutil.Callee(g.info, call).Name()
	return fix("Use netshim."+name, imports, replace(call.Fun.Pos(), call.Fun.End(), netshim+"."+name))
}

// isRawNetwork matches "ip4:icmp" and the like, which netshim does not speak.
func (g *graph) isRawNetwork(network ast.Expr) bool {
	value := g.info.Types[network].Value
	return value != nil && strings.HasPrefix(constant.StringVal(value), "ip")
}

// assertsNativeSocket reports whether the package has a conn.(*net.TCPConn) or the like,
// which netshim's sockets would compile with and then fail.
func (g *graph) assertsNativeSocket() bool {
	for c := range g.root.Preorder((*ast.StarExpr)(nil)) {
		kind := c.ParentEdgeKind()
		asserted := kind == astedge.TypeAssertExpr_Type || kind == astedge.CaseClause_List
		if asserted && nativeSockets[typeKey(g.info.TypeOf(c.Node().(ast.Expr)))] {
			return true
		}
	}
	return false
}

func (g *graph) fixSend(c inspector.Cursor) []analysis.SuggestedFix {
	send := c.Node().(*ast.SendStmt)
	hub, imports := g.qualifier(c, "hub")
	channel, ok := underlying(g.info.TypeOf(send.Chan)).(*types.Chan)
	// Send infers its type from both operands, so they must agree exactly.
	typesAgree := ok && types.Identical(channel.Elem(), g.info.TypeOf(send.Value))
	if hub == "" || !typesAgree || g.mayHoldLock(c) {
		return nil
	}
	if edits := g.checked(c, send.Pos(), "", hub+".Send(", ")"); edits != nil {
		return fix("Use hub.Send", imports, edits, replace(send.Chan.End(), send.Value.Pos(), ", "))
	}
	return nil
}

func (g *graph) fixReceive(c inspector.Cursor) []analysis.SuggestedFix {
	receive := c.Node().(*ast.UnaryExpr)
	stmt := c.Parent()
	hub, imports := g.qualifier(c, "hub")
	if _, ok := underlying(g.info.TypeOf(receive.X)).(*types.Chan); !ok || hub == "" || g.mayHoldLock(c) {
		return nil
	}
	var edits []analysis.TextEdit
	switch n := stmt.Node().(type) {
	case *ast.ExprStmt:
		edits = g.checked(stmt, receive.X.Pos(), "_, _, ", hub+".Recv(", ")")
	case *ast.AssignStmt:
		leave := g.returnWith(stmt, "err")
		plainDeclaration := n.Tok == token.DEFINE && len(n.Rhs) == 1 && inBlock(stmt)
		if !plainDeclaration || leave == "" || !g.mayDeclare("err", n.Pos()) {
			return nil
		}
		more := ", err := "
		if len(n.Lhs) == 1 {
			more = ", _, err := "
		}
		edits = slices.Concat(
			replace(n.Lhs[len(n.Lhs)-1].End(), receive.X.Pos(), more+hub+".Recv("),
			replace(n.End(), n.End(), ")\nif err != nil {\n"+leave+"\n}"))
	}
	if edits == nil {
		return nil
	}
	return fix("Use hub.Recv", imports, edits)
}

// fixLock changes a lock's type, if all that the package does with it is call its methods.
func (g *graph) fixLock(lock *types.Var, kind string) []analysis.SuggestedFix {
	private := lock != nil && lock.Pkg() == g.pass.Pkg && !lock.Exported()
	givenAValue := g.values.params[lock] || g.values.assigned[lock] != nil
	if !private || givenAValue {
		return nil
	}
	for _, use := range g.values.uses[lock] {
		if withQualifier(g.cursor(use)).ParentEdgeKind() != astedge.SelectorExpr_X {
			return nil
		}
	}
	name, ok := g.root.FindByPos(lock.Pos(), lock.Pos()+token.Pos(len(lock.Name())))
	if !ok {
		return nil
	}
	var declared ast.Expr
	switch n := name.Parent().Node().(type) {
	case *ast.Field:
		if len(n.Names) == 1 && lock.IsField() {
			declared = n.Type
		}
	case *ast.ValueSpec:
		if len(n.Names) == 1 {
			declared = n.Type
		}
	}
	syncshim, imports := g.qualifier(name, "syncshim")
	if _, plain := declared.(*ast.SelectorExpr); !plain || syncshim == "" || typeKey(lock.Type()) != "sync."+kind {
		return nil
	}
	return fix("Use syncshim."+kind, imports, replace(declared.Pos(), declared.End(), syncshim+"."+kind))
}
