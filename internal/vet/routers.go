package vet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// No router is known by name. A method that is given an HTTP handler is taken to register
// it with its receiver, so whoever serves the receiver runs the handler.

// routes says what has been registered with each variable.
type routes struct {
	handlers   map[*types.Var][]ast.Expr
	shared     map[*types.Var][]*types.Var  // groups made from it, and parameters that it is passed to
	registrars map[*types.Var][]*types.Func // functions of other packages that it is passed to
	defaultMux *types.Var                   // nil unless http.Handle or http.HandleFunc is called
}

func (g *graph) indexRoutes() {
	g.routes = routes{
		handlers:   map[*types.Var][]ast.Expr{},
		shared:     map[*types.Var][]*types.Var{},
		registrars: map[*types.Var][]*types.Func{},
	}
	for _, v := range g.values.order {
		for _, value := range g.values.assigned[v] {
			if g.variable(value) == nil || isLocal(v) { // a field stands for that of every instance
				g.share(g.routerOf(value), v)
			}
		}
	}
	for c := range g.root.Preorder((*ast.CallExpr)(nil)) {
		call := c.Node().(*ast.CallExpr)
		if fn, ok := typeutil.Callee(g.info, call).(*types.Func); ok {
			g.indexRegistration(call, fn.Origin())
			g.indexSharing(call, fn.Origin())
		}
	}
}

// routerOf returns the variable at the start of a chain such as r.Group("/a").With(m).
func (g *graph) routerOf(expr ast.Expr) *types.Var {
	if call, ok := ast.Unparen(expr).(*ast.CallExpr); ok {
		return g.routerOf(g.receiver(call))
	}
	return g.variable(expr)
}

func (g *graph) share(router, with *types.Var) {
	if router != nil && with != nil {
		g.routes.shared[router] = append(g.routes.shared[router], with)
	}
}

func (g *graph) indexRegistration(call *ast.CallExpr, fn *types.Func) {
	router := g.routerOf(call)
	if defaultRoutes[key(fn)] {
		router = fn.Pkg().Scope().Lookup("DefaultServeMux").(*types.Var)
		g.routes.defaultMux = router
	}
	if router == nil {
		return
	}
	for _, arg := range call.Args {
		if t := g.info.TypeOf(arg); servesHTTP(t) || isMiddleware(t) {
			g.routes.handlers[router] = append(g.routes.handlers[router], arg)
		} else if setUp, ok := underlying(t).(*types.Signature); ok { // as in r.Route("/a", func(r Router) {...})
			if param := parameter(setUp, 0); param != nil && hasMethods(param.Type(), "ServeHTTP") {
				g.share(router, param)
			}
		}
	}
}

func (g *graph) indexSharing(call *ast.CallExpr, fn *types.Func) {
	if fn.Pkg() == g.pass.Pkg {
		g.share(g.routerOf(call), fn.Signature().Recv())
	}
	for i, arg := range g.arguments(call) {
		if router := g.routerOf(arg); fn.Pkg() == g.pass.Pkg {
			g.share(router, parameter(fn.Signature(), i))
		} else if router != nil && g.summaryOf(fn).Routes != nil {
			g.routes.registrars[router] = append(g.routes.registrars[router], fn)
		}
	}
}

// registered adds the handlers of a router.
func (r *resolver) registered(router *types.Var) {
	type asRouter struct{ *types.Var } // this visit is counted apart from the one that follows its values
	noRoutes := len(r.routes.handlers) == 0 && len(r.routes.registrars) == 0
	if noRoutes || !r.firstVisit(asRouter{router}) {
		return
	}
	for _, handler := range r.routes.handlers[router] {
		if isMiddleware(r.info.TypeOf(handler)) {
			r.middleware(handler)
		} else {
			r.expr(handler)
		}
	}
	for _, fn := range r.routes.registrars[router] {
		r.targets = append(r.targets, target{registrar: fn})
	}
	for _, v := range r.routes.shared[router] {
		r.registered(v)
	}
}

// middleware adds the handlers that a middleware function returns.
func (r *resolver) middleware(expr ast.Expr) {
	before := len(r.targets)
	r.expr(expr)
	makers := slices.Clone(r.targets[before:])
	r.targets = r.targets[:before]
	for _, maker := range makers {
		switch {
		case maker.local != nil:
			r.returned(maker.local)
		case maker.foreign != nil:
			r.targets = append(r.targets, target{product: maker.foreign})
		case maker.product != nil:
			r.targets = append(r.targets, target{factory: maker.product})
		}
	}
}

// standIn adds a function that waits at a handler of the standard library, so that the
// report points at the route and not at the server.
func (r *resolver) standIn(handler ast.Expr, w wait) {
	f := r.standIns[handler]
	if f == nil {
		f = &function{signature: types.NewSignatureType(nil, nil, nil, nil, nil, false)}
		r.addStall(f, stall{at: handler, wait: w})
		r.standIns[handler] = f
		r.functions = append(r.functions, f)
	}
	r.targets = append(r.targets, target{local: f})
}

// servesHTTP reports whether t is an http.Handler, or a function that takes a request,
// bare or in a framework's context.
func servesHTTP(t types.Type) bool {
	if signature, ok := underlying(t).(*types.Signature); ok {
		return slices.ContainsFunc(slices.Collect(signature.Params().Variables()), carriesRequest)
	}
	return hasMethods(t, "ServeHTTP")
}

func carriesRequest(param *types.Var) bool {
	isRequest := func(v *types.Var) bool { return typeKey(v.Type()) == "net/http.Request" }
	t := param.Type()
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	fields, ok := t.Underlying().(*types.Struct)
	hasRequestField := ok && slices.ContainsFunc(slices.Collect(fields.Fields()), isRequest)
	return isRequest(param) || hasRequestField || hasMethods(param.Type(), "Request")
}

func isMiddleware(t types.Type) bool {
	signature, ok := underlying(t).(*types.Signature)
	oneToOne := ok && signature.Params().Len() == 1 && signature.Results().Len() == 1
	return oneToOne && servesHTTP(signature.Params().At(0).Type()) && servesHTTP(signature.Results().At(0).Type())
}

// isResponse matches http.ResponseWriter, the interfaces that extend it, and what flushes it.
func isResponse(t types.Type) bool {
	isWriter := t != nil && types.IsInterface(t) && hasMethods(t, "Write", "WriteHeader", "Header")
	return isWriter || flushers[typeKey(t)]
}

func hasMethods(t types.Type, names ...string) bool {
	return t != nil && !slices.ContainsFunc(names, func(name string) bool {
		obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		_, isMethod := obj.(*types.Func)
		return !isMethod
	})
}
