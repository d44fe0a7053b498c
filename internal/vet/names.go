package vet

import (
	"go/ast"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

const module = "github.com/greenhub/greenhub"

// isLibrary reports whether a package is greenhub itself, and not one of the
// programs in its repository that use it as anyone would.
func isLibrary(pkg string) bool {
	rest, ok := strings.CutPrefix(pkg, module+"/")
	top, _, _ := strings.Cut(rest, "/")
	return ok && !slices.Contains([]string{"examples", "bench", "compat", "docs"}, top)
}

func isStandard(pass *analysis.Pass) bool {
	if pass.Module != nil && pass.Module.Path != "" {
		return pass.Module.Path == "std" || pass.Module.Path == "cmd"
	}
	top, _, _ := strings.Cut(pass.Pkg.Path(), "/")
	return !strings.Contains(top, ".") && top != "command-line-arguments"
}

// isDependency reports whether a package is of a module that the user only requires.
func isDependency(pass *analysis.Pass) bool { return pass.Module != nil && pass.Module.Version != "" }

// key names a function, method, type or global as the tables do:
// "net/http.Client.Do", or for greenhub's own "greenhub/hub.Run".
func key(obj types.Object) string {
	if obj == nil || obj.Pkg() == nil {
		return ""
	}
	if fn, ok := obj.(*types.Func); ok && fn.Signature().Recv() != nil {
		return typeKey(fn.Signature().Recv().Type()) + "." + fn.Name()
	}
	return strings.TrimPrefix(obj.Pkg().Path(), path.Dir(module)+"/") + "." + obj.Name()
}

// typeKey is the key of a named type or a pointer to one, and otherwise empty.
func typeKey(t types.Type) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return key(named.Obj())
	}
	return ""
}

// shortName names a function for a message: "http.Client.Do".
func shortName(fn *types.Func) string {
	if recv := fn.Signature().Recv(); recv != nil {
		name := typeKey(recv.Type())
		return fn.Pkg().Name() + "." + name[strings.LastIndex(name, ".")+1:] + "." + fn.Name()
	}
	return fn.Pkg().Name() + "." + fn.Name()
}

// callee returns the key of the function or method that expr calls, if it is a call.
func (g *graph) callee(expr ast.Expr) string {
	if call, ok := ast.Unparen(expr).(*ast.CallExpr); ok {
		if fn, ok := typeutil.Callee(g.info, call).(*types.Func); ok {
			return key(fn)
		}
	}
	return ""
}

// builtin returns the arguments of expr, if it calls the named built-in function.
func (g *graph) builtin(expr ast.Expr, name string) []ast.Expr {
	if call, ok := ast.Unparen(expr).(*ast.CallExpr); ok && typeutil.Callee(g.info, call) == types.Universe.Lookup(name) {
		return call.Args
	}
	return nil
}

// receiver returns the x of a call x.Method().
func (g *graph) receiver(call *ast.CallExpr) ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := g.info.Selections[selector]; selection != nil && selection.Kind() == types.MethodVal {
			return selector.X
		}
	}
	return nil
}

// calls reports whether anything within node calls one of the functions with these keys.
func (g *graph) calls(node ast.Node, keys ...string) bool {
	for n := range ast.Preorder(node) {
		if call, ok := n.(*ast.CallExpr); ok && slices.Contains(keys, g.callee(call)) {
			return true
		}
	}
	return false
}

// table gives every key in each list that list's value. An entry such as
// "net.{Dial,Listen}" stands for two keys.
func table[V comparable](lists map[V]string) map[string]V {
	values := map[string]V{}
	for value, list := range lists {
		for entry := range strings.FieldsSeq(list) {
			prefix, names, _ := strings.Cut(strings.TrimSuffix(entry, "}"), "{")
			for name := range strings.SplitSeq(names, ",") {
				values[prefix+name] = value
			}
		}
	}
	return values
}

func set(list string) map[string]bool { return table(map[bool]string{true: list}) }
