package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

func (g *graph) declareFunctions() {
	for c := range g.root.Preorder((*ast.File)(nil), (*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		f := &function{cursor: c}
		switch n := c.Node().(type) {
		case *ast.FuncDecl:
			fn := g.info.Defs[n.Name].(*types.Func)
			f.name = strings.TrimPrefix(shortName(fn), fn.Pkg().Name()+".")
			f.body = n.Body
			f.signature = fn.Signature()
			g.byObject[fn] = f
		case *ast.FuncLit:
			f.body = n.Body
			f.signature = g.info.TypeOf(n).(*types.Signature)
		}
		g.functions = append(g.functions, f)
		g.bySyntax[c.Node()] = f
	}
}

// walk visits f's own code, which leaves out the functions within it.
func (g *graph) walk(f *function, visit func(inspector.Cursor)) {
	f.cursor.Inspect(nil, func(c inspector.Cursor) bool {
		if inner := g.bySyntax[c.Node()]; inner != nil && inner != f {
			return false
		}
		visit(c)
		return true
	})
}

// scan finds f's calls and results, and the waits that are written in it.
func (g *graph) scan(f *function) {
	g.walk(f, func(c inspector.Cursor) {
		if c.ParentEdgeKind() == astedge.IfStmt_Cond || c.ParentEdgeKind() == astedge.IfStmt_Init {
			f.checksForHub = f.checksForHub || g.calls(c.Node(), hubChecks...)
		}
	})
	g.walk(f, func(c inspector.Cursor) {
		switch n := c.Node().(type) {
		case *ast.ReturnStmt:
			f.returns = append(f.returns, n)
		case *ast.CallExpr:
			detached := c.ParentEdgeKind() == astedge.GoStmt_Call
			f.calls = append(f.calls, call{n, detached})
			if !detached {
				g.scanCall(f, c, n)
			}
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				g.scanReceive(f, c, n)
			}
		case *ast.SendStmt:
			g.scanSend(f, c, n)
		case *ast.SelectStmt:
			g.scanSelect(f, n)
		case *ast.RangeStmt:
			g.scanRange(f, c, n)
		}
	})
}

func (g *graph) scanCall(f *function, c inspector.Cursor, call *ast.CallExpr) {
	fn, ok := typeutil.Callee(g.info, call).(*types.Func)
	if !ok || fn.Pkg() == nil {
		return
	}
	switch name := key(fn); {
	case needsHub[name] && !f.checksForHub && f.body != nil:
		f.hubPath = []string{"it calls " + shortName(fn)}
	case listeners[name]:
		g.scanListen(f, c, fn)
	case cures[name] != "":
		s := stall{at: call, wait: nativeCall(fn)}
		if s.Cure == anyClient {
			s.Needs = g.clientNeeds(g.receiver(call))
		}
		if name == "time.Sleep" {
			s.fix = g.fixSleep
		} else if hasNetshimVersion[name] {
			s.fix = g.fixNet
		}
		g.addStall(f, s)
	default:
		g.scanSocketCall(f, call, fn)
	}
}

// nativeCall describes a call of a function in cures.
func nativeCall(fn *types.Func) wait {
	w := stalling(shortName(fn), cures[key(fn)])
	switch {
	case hasNetshimVersion[key(fn)]:
		w.Cure = "use netshim." + fn.Name()
	case w.Cure == defaultClient:
		w.Needs = patchedClient
	case w.Cure == anyClient:
		w.Needs = eitherPatch
	}
	return w
}

func stalling(what, cure string) wait { return wait{Cause: what + " stalls the hub", Cure: cure} }
