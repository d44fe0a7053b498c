package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// A fix that lets a cancellation end a wait makes a function fail where it never did.
// That is safe only if every caller is ready for it.

// ifCallersStop withholds a fix unless the callers of its function stop when that fails.
func (g *graph) ifCallersStop(fix fixer) fixer {
	return func(c inspector.Cursor) []analysis.SuggestedFix {
		if !g.callersStop(g.enclosing(c), map[*function]bool{}) {
			return nil
		}
		return fix(c)
	}
}

func (g *graph) callersStop(f *function, seen map[*function]bool) bool {
	if seen[f] {
		return true
	}
	seen[f] = true
	if f.cleansUp || g.hasUnseenCallers(f) || g.hidesFailure(f) {
		return false
	}
	for _, caller := range g.functions {
		for _, e := range caller.edges {
			if e.local != f || caller.spawns != nil {
				continue
			}
			call := g.callAt(e.at)
			if shields[g.callee(call)] {
				continue
			}
			// A timeout's caller expects it to fail.
			checked := call != nil && g.leavesOnFailure(g.cursor(call))
			handled := checked || timeouts[g.callee(call)]
			if !handled || !g.callersStop(caller, seen) {
				return false
			}
		}
	}
	return true
}

// hasUnseenCallers reports whether clean-up may call f from another package, or through an
// interface or a stored value.
func (g *graph) hasUnseenCallers(f *function) bool {
	decl, ok := f.cursor.Node().(*ast.FuncDecl)
	if !ok || servesHTTP(f.signature) {
		return false
	}
	inTest := strings.HasSuffix(g.pass.Fset.File(decl.Pos()).Name(), "_test.go")
	importable := decl.Name.IsExported() && g.pass.Pkg.Name() != "main" && !inTest
	return importable || g.isCalledThroughInterface(f) || g.isStored(g.info.Defs[decl.Name])
}

// isStored reports whether a function is used other than by calling it, or by giving it to a scope.
func (g *graph) isStored(fn types.Object) bool {
	for name, obj := range g.info.Uses {
		if used, ok := obj.(*types.Func); ok && used.Origin() == fn {
			use := withQualifier(g.cursor(name))
			isScope := func(scope *function) bool { return scope.spawns == use.Node() }
			if use.ParentEdgeKind() != astedge.CallExpr_Fun && !slices.ContainsFunc(g.scopes, isScope) {
				return true
			}
		}
	}
	return false
}

func (g *graph) isCalledThroughInterface(f *function) bool {
	decl, ok := f.cursor.Node().(*ast.FuncDecl)
	if !ok || decl.Recv == nil {
		return false
	}
	for selector, selection := range g.info.Selections {
		if selector.Sel.Name == decl.Name.Name && types.IsInterface(selection.Recv()) {
			return true
		}
	}
	return false
}

// hidesFailure reports whether a timeout runs f and gets no error from it. A handler
// that returned early there would answer with an empty 200.
func (g *graph) hidesFailure(f *function) bool {
	if f.signature == nil || f.signature.Results().Len() > 0 {
		return false
	}
	return slices.ContainsFunc(g.scopes, func(scope *function) bool {
		startsGreenlet := g.entries[scope.spawns] != nil
		return !startsGreenlet && slices.ContainsFunc(scope.reached, func(e edge) bool { return e.local == f })
	})
}

// leavesOnFailure reports whether the outcome of a call is looked at, and ends any loop around it.
// A loop that goes on would spin once its greenlet was cancelled.
func (g *graph) leavesOnFailure(call inspector.Cursor) bool {
	for call.ParentEdgeKind() == astedge.SelectorExpr_X && call.Parent().ParentEdgeKind() == astedge.CallExpr_Fun {
		call = call.Parent().Parent() // as in Get(ctx).Err()
	}
	parent := call.Parent()
	switch n := parent.Node().(type) {
	case *ast.ExprStmt, *ast.DeferStmt:
		return false
	case *ast.ReturnStmt:
		return true
	case *ast.AssignStmt:
		if last, ok := n.Lhs[len(n.Lhs)-1].(*ast.Ident); ok && last.Name == "_" {
			return false
		}
		return enclosingLoop(call) == nil || g.isFollowedByReturn(parent)
	}
	return enclosingLoop(call) == nil
}

// isFollowedByReturn reports whether an assignment is checked at once by "if err != nil { ...; return }".
func (g *graph) isFollowedByReturn(assignment inspector.Cursor) bool {
	next := assignment.Parent()
	if assignment.ParentEdgeKind() != astedge.IfStmt_Init {
		var ok bool
		next, ok = assignment.NextSibling()
		if !ok {
			return false
		}
	}
	check, ok := next.Node().(*ast.IfStmt)
	return ok && g.leavesOnError(check)
}

// isInErrorBranch reports whether c runs because something failed, as clean-up that is not deferred does.
func (g *graph) isInErrorBranch(c inspector.Cursor) bool {
	for outer := range c.Enclosing((*ast.BlockStmt)(nil)) {
		if outer.ParentEdgeKind() == astedge.IfStmt_Body && g.comparesError(outer.Parent().Node().(*ast.IfStmt).Cond, token.NEQ) {
			return true
		}
	}
	return false
}
