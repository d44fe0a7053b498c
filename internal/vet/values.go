package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// values says what each variable may hold, regardless of the order of
// statements. A field stands for that field of every instance, and a slice or
// map for its elements. A nil expression is a value that cannot be named.
type values struct {
	assigned map[*types.Var][]ast.Expr
	order    []*types.Var               // assigned's keys, so that results do not vary
	params   map[*types.Var]bool        // every parameter
	private  map[*types.Var]*types.Func // a parameter's function, if only this package can name it
	escaped  map[*types.Func]bool       // used as a value, so not all its calls are known
	passed   map[*types.Var][]ast.Expr  // to a parameter, by this package's static calls
	uses     map[*types.Var][]*ast.Ident
}

func (g *graph) indexValues() {
	g.values = values{
		assigned: map[*types.Var][]ast.Expr{},
		params:   map[*types.Var]bool{},
		private:  map[*types.Var]*types.Func{},
		escaped:  map[*types.Func]bool{},
		passed:   map[*types.Var][]ast.Expr{},
		uses:     map[*types.Var][]*ast.Ident{},
	}
	for c := range g.root.Preorder() {
		switch n := c.Node().(type) {
		case *ast.Ident:
			g.indexUse(c, n)
		case *ast.FuncDecl:
			if fn := g.info.Defs[n.Name].(*types.Func); !fn.Exported() {
				for param := range fn.Signature().Params().Variables() {
					g.values.private[param] = fn
				}
			}
		case *ast.FuncType:
			for _, field := range n.Params.List {
				for _, name := range field.Names {
					g.values.params[g.variable(name)] = true
				}
			}
		case *ast.AssignStmt:
			for i, left := range n.Lhs {
				g.assign(g.container(left), nth(n.Rhs, i))
			}
		case *ast.ValueSpec:
			for i := 0; i < len(n.Names) && n.Values != nil; i++ {
				g.assign(g.variable(n.Names[i]), nth(n.Values, i))
			}
		case *ast.RangeStmt:
			g.assign(g.variable(n.Value), n.X)
		case *ast.CompositeLit:
			g.indexFields(n)
		case *ast.CallExpr:
			g.indexArguments(n)
		}
	}
	delete(g.values.params, nil)
}

func (g *graph) indexUse(c inspector.Cursor, name *ast.Ident) {
	switch obj := g.info.Uses[name].(type) {
	case *types.Var:
		g.values.uses[obj.Origin()] = append(g.values.uses[obj.Origin()], name)
	case *types.Func:
		if withQualifier(c).ParentEdgeKind() != astedge.CallExpr_Fun {
			g.values.escaped[obj.Origin()] = true
		}
	}
}

// withQualifier widens the y of x.y to the whole.
func withQualifier(name inspector.Cursor) inspector.Cursor {
	if name.ParentEdgeKind() == astedge.SelectorExpr_Sel {
		return name.Parent()
	}
	return name
}

func nth(exprs []ast.Expr, i int) ast.Expr {
	if i < len(exprs) {
		return exprs[i]
	}
	return nil
}

func (g *graph) assign(v *types.Var, value ast.Expr) {
	if v == nil || g.info.Types[value].IsNil() {
		return
	}
	if g.values.assigned[v] == nil {
		g.values.order = append(g.values.order, v)
	}
	g.values.assigned[v] = append(g.values.assigned[v], value)
}

func (g *graph) indexFields(literal *ast.CompositeLit) {
	t := underlying(g.info.TypeOf(literal))
	if pointer, ok := t.(*types.Pointer); ok { // the & is elided
		t = pointer.Elem().Underlying()
	}
	fields, ok := t.(*types.Struct)
	if !ok {
		return
	}
	for i, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			g.assign(g.variable(pair.Key), pair.Value)
		} else {
			g.assign(fields.Field(i).Origin(), element)
		}
	}
}

func (g *graph) indexArguments(call *ast.CallExpr) {
	fn := typeutil.StaticCallee(g.info, call)
	if fn == nil || fn.Pkg() != g.pass.Pkg {
		return
	}
	for i, arg := range g.arguments(call) {
		param := parameter(fn.Origin().Signature(), i)
		g.values.passed[param] = append(g.values.passed[param], arg)
	}
}

// arguments leaves out the receiver of a call T.Method(receiver, ...).
func (g *graph) arguments(call *ast.CallExpr) []ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := g.info.Selections[selector]; selection != nil && selection.Kind() == types.MethodExpr {
			return call.Args[1:]
		}
	}
	return call.Args
}

// parameter returns the parameter that takes argument i, if there is any.
func parameter(signature *types.Signature, i int) *types.Var {
	if n := signature.Params().Len(); n > 0 {
		return signature.Params().At(min(i, n-1))
	}
	return nil
}

// variable returns the variable or field that expr names or takes the address of.
func (g *graph) variable(expr ast.Expr) *types.Var {
	switch e := ast.Unparen(expr).(type) {
	case *ast.Ident:
		if v, ok := g.info.ObjectOf(e).(*types.Var); ok {
			return v.Origin()
		}
	case *ast.SelectorExpr:
		return g.variable(e.Sel)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return g.variable(e.X)
		}
	}
	return nil
}

// container is variable, and for an element its slice or map.
func (g *graph) container(expr ast.Expr) *types.Var {
	if index, ok := ast.Unparen(expr).(*ast.IndexExpr); ok {
		return g.container(index.X)
	}
	return g.variable(expr)
}

// sources follows expr back through variables, to the expressions that it may
// have come from. A nil among them stands for others that are out of sight.
func (g *graph) sources(expr ast.Expr) (sources []ast.Expr) {
	seen := map[*types.Var]bool{}
	var follow func(ast.Expr)
	follow = func(expr ast.Expr) {
		v := g.container(expr)
		if v == nil {
			sources = append(sources, ast.Unparen(expr))
			return
		}
		if seen[v] {
			return
		}
		seen[v] = true
		assigned := g.values.assigned[v]
		passed := g.values.passed[v]
		if len(assigned)+len(passed) == 0 || g.isOpen(v) {
			sources = append(sources, nil)
		}
		for _, value := range assigned {
			follow(value)
		}
		for _, value := range passed {
			follow(value)
		}
	}
	follow(expr)
	return sources
}

// comesOnlyFrom reports whether every source of expr is in sight, and matches.
func (g *graph) comesOnlyFrom(expr ast.Expr, matches func(ast.Expr) bool) bool {
	sources := g.sources(expr)
	return len(sources) > 0 && !slices.ContainsFunc(sources, func(source ast.Expr) bool { return !matches(source) })
}

// isOpen reports whether code out of sight may give v a value.
func (g *graph) isOpen(v *types.Var) bool {
	if !g.values.params[v] {
		return v.Exported() && !isLocal(v)
	}
	fn := g.values.private[v]
	return fn == nil || g.values.escaped[fn] || g.values.passed[v] == nil
}

func isLocal(v *types.Var) bool { return !v.IsField() && v.Parent() != v.Pkg().Scope() }

func isError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

func underlying(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	return t.Underlying()
}
