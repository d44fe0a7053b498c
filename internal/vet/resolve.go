package vet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// A target is something that a call may run. Exactly one field is set.
type target struct {
	local     *function
	foreign   *types.Func // of another package
	product   *types.Func // of another package: the target is what it returns
	factory   *types.Func // of another package: the target is the handler made by the middleware that it returns
	registrar *types.Func // of another package: the target is what it registers with the routers it is given
	variable  *types.Var  // a parameter, field or global: what it holds depends on others
}

// resolve returns what calling expr may run. For an HTTP handler, that is what serving runs.
func (g *graph) resolve(expr ast.Expr) []target {
	r := resolver{graph: g, seen: map[any]bool{}}
	r.expr(expr)
	return r.targets
}

type resolver struct {
	*graph
	seen    map[any]bool // variables and functions, against cycles
	targets []target
}

func (r *resolver) firstVisit(v any) bool {
	first := !r.seen[v]
	r.seen[v] = true
	return first
}

func (r *resolver) exprs(exprs []ast.Expr) {
	for _, expr := range exprs {
		r.expr(expr)
	}
}

func (r *resolver) expr(expr ast.Expr) {
	if expr == nil {
		return
	}
	if method := r.serveMethod(r.info.TypeOf(expr)); method != nil {
		if w, stalls := stallingHandlers[key(method)]; stalls {
			r.standIn(expr, w)
			return
		}
		r.function(method) // and go on, since a router also runs what is registered with it
	}
	switch e := ast.Unparen(expr).(type) {
	case *ast.FuncLit:
		r.targets = append(r.targets, target{local: r.bySyntax[e]})
	case *ast.Ident:
		switch obj := r.info.Uses[e].(type) {
		case *types.Func:
			r.function(obj)
		case *types.Var:
			r.variable(obj.Origin())
		case *types.Nil:
			if call, ok := r.cursor(e).Parent().Node().(*ast.CallExpr); ok && r.callee(call) == bridgeKey {
				r.registered(r.routes.defaultMux)
			}
		}
	case *ast.SelectorExpr:
		selection := r.info.Selections[e]
		isMethodValue := selection != nil && selection.Kind() == types.MethodVal
		if isMethodValue && e.Sel.Name == "ServeHTTP" {
			r.expr(e.X)
		}
		r.expr(e.Sel)
	case *ast.IndexExpr: // an element or an instantiation
		r.expr(e.X)
	case *ast.IndexListExpr:
		r.expr(e.X)
	case *ast.UnaryExpr:
		if v := r.graph.variable(e); v != nil {
			r.variable(v)
		}
	case *ast.KeyValueExpr:
		r.expr(e.Value)
	case *ast.CompositeLit:
		if _, isStruct := underlying(r.info.TypeOf(e)).(*types.Struct); !isStruct {
			r.exprs(e.Elts)
		}
	case *ast.CallExpr:
		r.result(e)
	}
}

// serveMethod returns the ServeHTTP method of a concrete type from outside net/http.
func (r *resolver) serveMethod(t types.Type) *types.Func {
	if t == nil || types.IsInterface(t) || typeKey(t) == "" {
		return nil
	}
	obj, _, _ := types.LookupFieldOrMethod(t, true, r.pass.Pkg, "ServeHTTP")
	if method, ok := obj.(*types.Func); ok && method.Pkg().Path() != "net/http" {
		return method
	}
	return nil
}

func (r *resolver) function(fn *types.Func) {
	if f := r.byObject[fn.Origin()]; f != nil {
		r.targets = append(r.targets, target{local: f})
	} else if fn.Pkg() != nil {
		r.targets = append(r.targets, target{foreign: fn.Origin()})
	}
}

func (r *resolver) variable(v *types.Var) {
	if !r.firstVisit(v) {
		return
	}
	r.registered(v)
	values := r.values.assigned[v]
	switch {
	case r.values.params[v]:
		r.targets = append(r.targets, target{variable: v})
	case isLocal(v):
		r.exprs(values)
	default:
		// A field or global serves many callers, so only a sole, known value is sure to be this one's.
		before := len(r.targets)
		if len(values) == 1 && !v.Exported() {
			r.exprs(values)
		}
		found := r.targets[before:]
		dependsOnOthers := slices.ContainsFunc(found, func(t target) bool { return t.variable != nil })
		if len(found) == 0 || dependsOnOthers {
			r.targets = append(r.targets[:before], target{variable: v})
		}
	}
}

// result resolves what a call returns.
func (r *resolver) result(call *ast.CallExpr) {
	if r.info.Types[call.Fun].IsType() || r.builtin(call, "append") != nil {
		r.exprs(call.Args)
		return
	}
	if w, stalls := stallingHandlers[r.callee(call)]; stalls {
		r.standIn(call, w)
		return
	}
	if recv := r.receiver(call); servesHTTP(r.info.TypeOf(recv)) && servesHTTP(r.info.TypeOf(call)) {
		r.registered(r.routerOf(recv)) // as in engine.Handler()
	}
	fn := typeutil.StaticCallee(r.info, call)
	if fn == nil && isMiddleware(r.info.TypeOf(call.Fun)) { // as in Throttle(10)(h)
		r.middleware(call.Fun)
	}
	if fn == nil || roles[key(fn)] == offHub {
		return
	}
	fn = fn.Origin()
	f := r.byObject[fn]
	if f == nil {
		r.targets = append(r.targets, target{product: fn})
	} else {
		r.returned(f)
	}
	// A wrapper's result runs what it wraps. Another package's middleware is assumed to do so.
	for i, arg := range r.arguments(call) {
		param := parameter(fn.Signature(), i)
		runsParam := func(t target) bool {
			invokesParam := t.local != nil && t.local != f && slices.Contains(t.local.invokes, param)
			return t.variable == param || invokesParam
		}
		foreignMiddleware := f == nil && servesHTTP(param.Type()) && returnsHandler(fn)
		if foreignMiddleware || slices.ContainsFunc(r.targets, runsParam) {
			r.expr(arg)
		}
	}
}

func (r *resolver) returned(f *function) {
	if r.firstVisit(f) {
		for _, stmt := range f.returns {
			r.expr(nth(stmt.Results, 0))
		}
	}
}

func isHandler(t types.Type) bool {
	return typeKey(t) == "net/http.Handler" || typeKey(t) == "net/http.HandlerFunc"
}

func returnsHandler(fn *types.Func) bool {
	results := fn.Signature().Results()
	return results.Len() > 0 && servesHTTP(results.At(0).Type())
}
