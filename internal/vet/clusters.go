package vet

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// In a patched build the goroutines of a client are greenlets of the hub that started them,
// so a client that a cluster shares makes every hub wait for that one.

// oneHubClients start goroutines that their callers then wait for.
var oneHubClients = set(`
	database/sql.DB net/rpc.Client
	github.com/jackc/pgx/v5/pgxpool.Pool github.com/jackc/pgx/v4/pgxpool.Pool
	github.com/redis/go-redis/v9.{Client,ClusterClient,Ring,UniversalClient}
	github.com/go-redis/redis/v8.{Client,ClusterClient,Ring,UniversalClient}
	google.golang.org/grpc.ClientConn`)

// passiveMethods of such a client serve no request.
var passiveMethods = set(`Close PoolStats Stat Stats`)

// sharedClients reports each client that is made outside a cluster's main and used within it.
func (g *graph) sharedClients() (reports []analysis.Diagnostic) {
	perHub := map[*function]bool{}
	for _, main := range g.argumentsOf(clusterRunKey, 1) {
		g.addRunBy(main, perHub)
	}
	report := func(at ast.Node, problem string) {
		const cure = ", so a busy hub holds up the rest; make one on each hub, in the function given to Cluster.Run"
		if !g.isIgnored(at) {
			reports = append(reports, analysis.Diagnostic{Pos: at.Pos(), End: at.End(), Message: problem + cure})
		}
	}
	for c := range g.root.Preorder((*ast.Ident)(nil)) {
		name := c.Node().(*ast.Ident)
		if !perHub[g.enclosing(c)] || g.isIgnored(name) {
			continue
		}
		if made, client := g.madeOutside(c, perHub); made != nil {
			report(made, fmt.Sprintf("this %s belongs to one hub, but every hub of the cluster uses it, as at %s", client, g.where(name.Pos())))
		} else if global := g.globalClientAt(c); global != "" {
			report(name, global+" belongs to one hub, but every hub of the cluster uses it here")
		}
	}
	return reports
}

// addRunBy adds the functions that a value may call, spawn or serve, directly or not.
func (g *graph) addRunBy(value ast.Expr, run map[*function]bool) {
	for _, source := range append(g.sources(value), value) {
		for _, t := range g.resolve(source) {
			g.addRunWithin(t.local, run)
		}
	}
}

func (g *graph) addRunWithin(f *function, run map[*function]bool) {
	if f == nil || f.body == nil || run[f] {
		return
	}
	run[f] = true
	for c := range f.cursor.Preorder() {
		if expr, ok := c.Node().(ast.Expr); ok && g.info.Types[expr].IsValue() && isRunnable(g.info.TypeOf(expr)) {
			g.addRunBy(expr, run)
		}
	}
}

// globalClientAt describes the global client that a name stands for, or that the function
// of another package which it names uses. Wherever it is made, there is one for all hubs.
func (g *graph) globalClientAt(c inspector.Cursor) string {
	switch obj := g.info.Uses[c.Node().(*ast.Ident)].(type) {
	case *types.Func:
		return g.summaryOf(obj.Origin()).GlobalClient
	case *types.Var:
		if obj.IsField() || isLocal(obj) || !g.isActiveUse(c) {
			return ""
		}
		if client := g.clientIn(obj.Type(), map[types.Type]bool{}); client != "" {
			return fmt.Sprintf("the global %s %s.%s", client, obj.Pkg().Name(), obj.Name())
		}
	}
	return ""
}

// findGlobalClients notes the first global client that each function names.
func (g *graph) findGlobalClients() {
	if isDependency(g.pass) {
		return
	}
	for c := range g.root.Preorder((*ast.Ident)(nil)) {
		if global := g.globalClientAt(c); global != "" && !g.isIgnored(c.Node()) {
			f := g.enclosing(c)
			g.globalClients[f] = cmp.Or(g.globalClients[f], global)
		}
	}
}

// globalClientOf describes a global client that f uses, directly or not.
func (g *graph) globalClientOf(f *function) string {
	if len(g.globalClients) == 0 {
		return ""
	}
	run := map[*function]bool{}
	g.addRunWithin(f, run)
	for _, other := range g.functions {
		if run[other] && g.globalClients[other] != "" {
			return g.globalClients[other]
		}
	}
	return ""
}

// argumentsOf returns argument i of each call of a function.
func (g *graph) argumentsOf(name string, i int) (args []ast.Expr) {
	for _, f := range g.functions {
		for _, c := range f.calls {
			if g.callee(c.CallExpr) == name {
				args = append(args, nth(g.arguments(c.CallExpr), i))
			}
		}
	}
	return args
}

// isActiveUse reports whether a name reads a variable or field, other than for one of passiveMethods.
func (g *graph) isActiveUse(c inspector.Cursor) bool {
	if _, ok := g.info.Uses[c.Node().(*ast.Ident)].(*types.Var); !ok {
		return false
	}
	c = withQualifier(c)
	switch c.ParentEdgeKind() {
	case astedge.AssignStmt_Lhs, astedge.KeyValueExpr_Key, astedge.BinaryExpr_X:
		return false
	case astedge.SelectorExpr_X:
		return !passiveMethods[c.Parent().Node().(*ast.SelectorExpr).Sel.Name]
	}
	return true
}

// madeOutside returns where the client that a variable holds is made, and its type, unless
// a hub may have made it.
func (g *graph) madeOutside(c inspector.Cursor, perHub map[*function]bool) (made ast.Expr, client string) {
	if !g.isActiveUse(c) {
		return nil, ""
	}
	name := c.Node().(*ast.Ident)
	sources := g.sources(name)
	if key(g.variable(name)) == clusterStateKey {
		sources = append(sources, g.firstStates()...)
	}
	for _, source := range sources {
		if source == nil {
			continue
		}
		if maker := g.enclosing(g.cursor(source)); perHub[maker] || g.isCalledThroughInterface(maker) {
			return nil, ""
		}
		if found := g.clientFrom(source); found != "" && made == nil {
			made, client = source, found
		}
	}
	return made, client
}

// firstStates returns what the functions given to cluster.New return. They run on its caller.
func (g *graph) firstStates() (states []ast.Expr) {
	for _, newState := range g.argumentsOf(clusterNewKey, 1) {
		for _, t := range g.resolve(newState) {
			if t.local == nil {
				continue
			}
			for _, stmt := range t.local.returns {
				states = append(states, g.sources(nth(stmt.Results, 0))...)
			}
		}
	}
	return states
}

// clientFrom names the client that a call returns, bare or wrapped.
func (g *graph) clientFrom(source ast.Expr) string {
	call, ok := source.(*ast.CallExpr)
	if !ok {
		return ""
	}
	result := g.info.TypeOf(call)
	if tuple, ok := result.(*types.Tuple); ok {
		result = tuple.At(0).Type()
	}
	if client := g.clientIn(result, map[types.Type]bool{}); client != "" {
		return client
	}
	// An interface hides what it wraps, as that of a generated gRPC client does.
	fn := typeutil.StaticCallee(g.info, call)
	if fn == nil || firstWord(fn.Name()) != "new" || !types.IsInterface(result) {
		return ""
	}
	for _, arg := range call.Args {
		if client := g.clientIn(g.info.TypeOf(arg), map[types.Type]bool{}); client != "" {
			return "wrapper of a " + client
		}
	}
	return ""
}

// clientIn names a type that is a client, or another package's struct that holds one.
// This package's own structs are judged by the fields that are used.
func (g *graph) clientIn(t types.Type, seen map[types.Type]bool) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || seen[named] || named.Obj().Pkg() == nil {
		return ""
	}
	seen[named] = true
	pkg := named.Obj().Pkg()
	name := pkg.Name() + "." + named.Obj().Name()
	if oneHubClients[typeKey(named)] {
		return name
	}
	fields, ok := named.Underlying().(*types.Struct)
	if !ok || pkg == g.pass.Pkg || isLibrary(pkg.Path()) {
		return ""
	}
	holds := func(field *types.Var) bool { return g.clientIn(field.Type(), seen) != "" }
	if slices.ContainsFunc(slices.Collect(fields.Fields()), holds) {
		return name
	}
	return ""
}
