package vet

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	astedge "golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// A contextUse is what becomes of a context.
type contextUse struct {
	Waiter     string // something that waits on it, if anything does
	Kept       bool   // it may outlive the function, as greenlet.Context does not
	CleansUp   bool   // clean-up is given it
	MustNotEnd bool   // some code that is given it is not ready for it to end
}

func (u *contextUse) add(other contextUse) {
	u.Waiter = cmp.Or(u.Waiter, other.Waiter)
	u.Kept = u.Kept || other.Kept
	u.CleansUp = u.CleansUp || other.CleansUp
	u.MustNotEnd = u.MustNotEnd || other.MustNotEnd
}

// keeperVerbs are the first words of the usual names of library functions whose work outlives the call.
var keeperVerbs = set(`go init listen new open register serve setup start with`)

// handleMethods mark a result that is still at work, and so may end with the context of the call.
var handleMethods = []string{"Close", "Commit", "Context", "Next", "Recv", "Scan", "Stop", "Wait"}

// A flow follows a context forwards, along with the contexts and handles that are made from it.
type flow struct {
	*graph
	contextUse
	within *function
	seen   map[*types.Var]bool
}

// followContext says what a function does with the context at c.
func (g *graph) followContext(within *function, c inspector.Cursor) contextUse {
	fl := flow{graph: g, within: within, seen: map[*types.Var]bool{}}
	fl.value(c)
	return fl.contextUse
}

// followParameter says what f does with its argument i, if that is a context.
func (g *graph) followParameter(f *function, i int) contextUse {
	param := parameter(f.signature, i)
	if param == nil || !isContext(param.Type()) {
		return contextUse{}
	}
	if use, known := g.contextUses[param]; known {
		return use
	}
	g.contextUses[param] = contextUse{} // against recursion
	fl := flow{graph: g, within: f, seen: map[*types.Var]bool{}}
	if isDependency(g.pass) {
		fl.Kept = slices.ContainsFunc(g.values.uses[param], func(use *ast.Ident) bool { return g.visiblyKeeps(f, g.cursor(use)) })
	} else {
		fl.uses(param)
	}
	g.contextUses[param] = fl.contextUse
	return fl.contextUse
}

// visiblyKeeps reports whether a use hands a context to a goroutine, or stores it in the receiver.
// A library may store it in much else that ends with the call, such as a command.
func (g *graph) visiblyKeeps(f *function, use inspector.Cursor) bool {
	for range use.Enclosing((*ast.GoStmt)(nil)) {
		return true
	}
	if use.ParentEdgeKind() != astedge.AssignStmt_Rhs {
		return false
	}
	field, ok := use.Parent().Node().(*ast.AssignStmt).Lhs[use.ParentEdgeIndex()].(*ast.SelectorExpr)
	return ok && f.signature.Recv() != nil && g.variable(field.X) == f.signature.Recv()
}

// uses follows a variable to everywhere it is read.
func (fl *flow) uses(v *types.Var) {
	if fl.seen[v] {
		return
	}
	fl.seen[v] = true
	for _, use := range fl.values.uses[v] {
		c := fl.cursor(use)
		switch f := fl.enclosing(c); {
		case c.ParentEdgeKind() == astedge.AssignStmt_Lhs:
		case fl.home(f) == fl.home(fl.within):
			fl.value(c)
		case fl.isJoined(f):
			fl.MustNotEnd = true // its goroutine's callers are out of sight
			fl.value(c)
		case f.cleansUp:
			fl.CleansUp = fl.CleansUp || isContext(v.Type())
		case shields[fl.givenTo(f)]: // a shield ends before its caller, but must not be cancelled with it
			fl.MustNotEnd = true
		default: // a goroutine or a greenlet has it, or a timeout, where it is reported
			fl.Kept = true
		}
	}
}

// isJoined reports whether f is a literal that runs on a goroutine which its starter waits for.
func (fl *flow) isJoined(f *function) bool {
	return joinedStarts[fl.givenTo(f)] && fl.home(fl.enclosing(f.cursor.Parent())) == fl.home(fl.within)
}

// value follows an expression that is the context, or holds it.
func (fl *flow) value(c inspector.Cursor) {
	parent := c.Parent()
	switch c.ParentEdgeKind() {
	case astedge.ParenExpr_X:
		fl.value(parent)
	case astedge.CallExpr_Args:
		fl.argument(c)
	case astedge.SelectorExpr_X:
		fl.selection(parent)
	case astedge.AssignStmt_Rhs, astedge.ValueSpec_Values:
		fl.assigned(c, 0)
	case astedge.ExprStmt_X, astedge.BinaryExpr_X, astedge.BinaryExpr_Y, astedge.RangeStmt_X, astedge.DeferStmt_Call:
	case astedge.UnaryExpr_X:
		fl.Kept = fl.Kept || parent.Node().(*ast.UnaryExpr).Op != token.ARROW
	default:
		fl.Kept = true
	}
}

// assigned follows result i of the expression at c into its variable.
func (fl *flow) assigned(c inspector.Cursor, i int) {
	name, ok := assignee(c, i).(*ast.Ident)
	if ok && name.Name == "_" {
		return
	}
	if !ok || !fl.within.contains(fl.variable(name).Pos()) {
		fl.Kept = true
		return
	}
	v := fl.variable(name)
	if isContext(v.Type()) && !fl.seen[v] && fl.hasOtherValue(v, c.Node()) {
		fl.Kept = true // as a fallback for a context that is nil
	}
	fl.uses(v)
}

// assignee returns what result i of the expression at c is assigned to, if anything.
func assignee(c inspector.Cursor, i int) ast.Expr {
	switch c.ParentEdgeKind() {
	case astedge.AssignStmt_Rhs:
		return nth(c.Parent().Node().(*ast.AssignStmt).Lhs, c.ParentEdgeIndex()+i)
	case astedge.ValueSpec_Values:
		return c.Parent().Node().(*ast.ValueSpec).Names[c.ParentEdgeIndex()+i]
	}
	return nil
}

// hasOtherValue reports whether v may hold a context that is made neither from value nor from v.
func (fl *flow) hasOtherValue(v *types.Var, value ast.Node) bool {
	values := fl.values.assigned[v]
	if fl.values.params[v] {
		return true
	}
	return len(values) > 1 && slices.ContainsFunc(values, func(other ast.Expr) bool {
		within := func(use *ast.Ident) bool { return other.Pos() <= use.Pos() && use.End() <= other.End() }
		derived := other != nil && slices.ContainsFunc(fl.values.uses[v], within)
		return other != value && !derived
	})
}

// selection follows a field or a method of the context or of a handle.
func (fl *flow) selection(c inspector.Cursor) {
	selector := c.Node().(*ast.SelectorExpr)
	if c.ParentEdgeKind() != astedge.CallExpr_Fun {
		if isHandle(fl.info.TypeOf(selector)) && c.ParentEdgeKind() != astedge.AssignStmt_Lhs {
			fl.value(c)
		}
		return
	}
	call := c.Parent()
	switch {
	case isContext(fl.info.TypeOf(selector.X)):
		if selector.Sel.Name == "Done" && !fl.hasOtherDone(call) {
			fl.waitsForDone(call)
		}
	case call.ParentEdgeKind() == astedge.GoStmt_Call || selector.Sel.Name == "Start":
		fl.Kept = true
	default:
		fl.results(call)
	}
}

// hasOtherDone reports whether a call of Done is a case of a select that something else may end.
func (fl *flow) hasOtherDone(done inspector.Cursor) bool {
	if done.ParentEdgeKind() != astedge.UnaryExpr_X || !isSelectCase(done.Parent()) {
		return false
	}
	for outer := range done.Enclosing((*ast.SelectStmt)(nil)) {
		return slices.ContainsFunc(outer.Node().(*ast.SelectStmt).Body.List, func(s ast.Stmt) bool {
			clause := s.(*ast.CommClause)
			return receivedFrom(clause.Comm) != done.Node() && fl.endsSelect(outer, clause)
		})
	}
	return false
}

// waitsForDone allows no fix, since the code that follows would take a kill for the context's own end.
func (fl *flow) waitsForDone(c inspector.Cursor) {
	if !fl.isCleanUp(c) {
		fl.add(contextUse{Waiter: "a receive from Done", MustNotEnd: true})
	}
}

// argument follows the context, or a handle, into a call.
func (fl *flow) argument(arg inspector.Cursor) {
	c := arg.Parent()
	call := c.Node().(*ast.CallExpr)
	fn, _ := typeutil.Callee(fl.info, call).(*types.Func)
	switch {
	case c.ParentEdgeKind() == astedge.GoStmt_Call || fl.builtin(call, "append") != nil:
		fl.Kept = true
	case !isContext(fl.info.TypeOf(arg.Node().(ast.Expr))):
		mightKeepHandle := fn == nil || fn.Pkg() == fl.pass.Pkg
		fl.MustNotEnd = fl.MustNotEnd || mightKeepHandle
		fl.results(c)
	case fl.isCleanUp(c):
		fl.CleansUp = true
	case fn == nil || fn.Pkg() == nil:
		fl.MustNotEnd = true
	case key(fn) == "context.WithoutCancel" || fl.onlyQueues(call, fn):
	default:
		fl.called(c, fn.Origin(), slices.Index(fl.arguments(call), arg.Node().(ast.Expr)))
		fl.results(c)
	}
}

// onlyQueues matches a command of a pipeline, such as go-redis's, which only Exec sends.
func (g *graph) onlyQueues(call *ast.CallExpr, fn *types.Func) bool {
	return hasMethods(g.info.TypeOf(g.receiver(call)), "Exec", "Discard") && fn.Name() != "Exec"
}

// called notes what fn does with the context, which is its argument i.
func (fl *flow) called(c inspector.Cursor, fn *types.Func, i int) {
	use := fl.useBy(fn, max(i, 0))
	readyForFailure := fl.leavesOnFailure(c) && !fl.isInErrorBranch(c)
	if use.Waiter != "" && !readyForFailure {
		use.MustNotEnd = true
	}
	fl.add(use)
}

// useBy reads a function of the user's own, and judges any other by its name and results.
func (g *graph) useBy(fn *types.Func, i int) (use contextUse) {
	if f := g.byObject[fn]; f != nil {
		return g.followParameter(f, i)
	}
	summary := g.summaryOf(fn)
	if i < len(summary.Contexts) {
		use = summary.Contexts[i]
	}
	results := slices.Collect(fn.Signature().Results().Variables())
	derives := slices.ContainsFunc(results, func(v *types.Var) bool { return isContext(v.Type()) })
	switch {
	case summary.Read:
	case key(fn) == "os/exec.CommandContext":
		use.Waiter = "the command"
	case derives || cancelledAnyway[key(fn)] || isLibrary(fn.Pkg().Path()):
	case keeperVerbs[firstWord(fn.Name())] || key(fn) == "context.AfterFunc":
		use.Kept = true
	case slices.ContainsFunc(results, reportsFailure):
		use.Waiter = publicName(fn)
	}
	return use
}

// publicName is shortName without a receiver that the user cannot name.
func publicName(fn *types.Func) string {
	parts := strings.Split(shortName(fn), ".")
	if len(parts) == 3 && !token.IsExported(parts[1]) {
		return parts[0] + "'s " + parts[2]
	}
	return shortName(fn)
}

// reportsFailure matches an error, and a reply or a row that holds one.
func reportsFailure(result *types.Var) bool {
	return isError(result.Type()) || hasMethods(result.Type(), "Err") || hasMethods(result.Type(), "Scan")
}

// results follows those results of a call that may hold the context.
func (fl *flow) results(c inspector.Cursor) {
	t := fl.info.TypeOf(c.Node().(ast.Expr))
	tuple, ok := t.(*types.Tuple)
	if !ok {
		if isHandle(t) {
			fl.value(c)
		}
		return
	}
	for i := range tuple.Len() {
		switch t := tuple.At(i).Type(); {
		case c.ParentEdgeKind() == astedge.ExprStmt_X || c.ParentEdgeKind() == astedge.DeferStmt_Call:
		case cancelFuncs[typeKey(t)]:
			fl.Kept = fl.Kept || !fl.isOnlyCalled(assignee(c, i))
		case isHandle(t):
			fl.assigned(c, i)
		}
	}
}

// isOnlyCalled reports whether a cancel function stays with its maker. Otherwise someone
// else decides when the context ends.
func (fl *flow) isOnlyCalled(cancel ast.Expr) bool {
	v := fl.variable(cancel)
	return v != nil && isLocal(v) && !slices.ContainsFunc(fl.values.uses[v], func(use *ast.Ident) bool {
		c := fl.cursor(use)
		f := fl.enclosing(c)
		isCalled := c.ParentEdgeKind() == astedge.CallExpr_Fun
		byMaker := fl.home(f) == fl.home(fl.within) || f.cleansUp
		return !isCalled || !byMaker
	})
}

// isHandle reports whether a value may go on using the context that it was made with.
func isHandle(t types.Type) bool {
	switch underlying(t).(type) {
	case nil:
		return false
	case *types.Chan, *types.Signature:
		return true
	}
	isAtWork := slices.ContainsFunc(handleMethods, func(name string) bool { return hasMethods(t, name) })
	return isAtWork || isContext(t) || typeKey(t) == "net/http.Response"
}
