package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// splice replaces the source between two positions.
type splice struct {
	from, to token.Pos
	text     string
}

// applyEdits returns source with the edits made, or an error unless each one
// finds its declaration exactly once.
func applyEdits(name string, source []byte, edits []edit) ([]byte, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil && !onlyNewerSyntax(err) {
		return nil, err
	}
	var splices []splice
	needsRuntime := false
	for _, e := range edits {
		if file.Name.Name == "runtime" {
			e.code = strings.ReplaceAll(e.code, "runtime.", "")
		}
		needsRuntime = needsRuntime || strings.Contains(e.code, "runtime.")
		found := e.locate(file)
		if e.how == redirect && len(found) == 0 {
			return nil, fmt.Errorf("%s has no call in %s for %s", name, e.decl, e.code)
		}
		if e.how != redirect && len(found) != 1 {
			return nil, fmt.Errorf("%s declares %s %d times, not once", name, e.decl, len(found))
		}
		if e.how == prepend {
			splices = append(found, splices...)
		} else {
			splices = append(splices, found...)
		}
	}
	splices = append(splices, staleLinknames(file, edits)...)
	if needsRuntime && !slices.ContainsFunc(file.Imports, importsRuntime) {
		splices = append(splices, splice{file.Name.End(), file.Name.End(), `; import "runtime"`})
	}
	return applySplices(source, files.File(file.Pos()), splices), nil
}

// staleLinknames returns the splices that drop Go 1.27's go:linknamestd from each wrapped function that has
// no body. It would apply to the function that takes the name, which gets a go:linkname of its own.
func staleLinknames(file *ast.File, edits []edit) (found []splice) {
	for _, decl := range file.Decls {
		fn, ok := decl.(*ast.FuncDecl)
		if !ok || fn.Body != nil || fn.Doc == nil {
			continue
		}
		wrapped := slices.ContainsFunc(edits, func(e edit) bool { return e.how == wrap && e.decl == fn.Name.Name })
		for _, comment := range fn.Doc.List {
			if wrapped && comment.Text == "//go:linknamestd "+fn.Name.Name {
				found = append(found, splice{comment.Pos(), comment.End(), "//"})
			}
		}
	}
	return found
}

// applySplices returns source with the splices made. Those at one position keep their order.
func applySplices(source []byte, file *token.File, splices []splice) []byte {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.from, b.from) })
	patched := slices.Clone(source)
	for _, s := range slices.Backward(splices) { // last first, so that the offsets of the rest hold
		patched = slices.Replace(patched, file.Offset(s.from), file.Offset(s.to), []byte(s.text)...)
	}
	return patched
}

// onlyNewerSyntax reports whether all that the parser refused is generic methods, which
// Go 1.27 has and 1.26, which may have built this, has not. The tree is whole all the same.
func onlyNewerSyntax(err error) bool {
	list, ok := errors.AsType[scanner.ErrorList](err)
	return ok && !slices.ContainsFunc(list, func(e *scanner.Error) bool { return !strings.Contains(e.Msg, "no type parameters") })
}

func importsRuntime(spec *ast.ImportSpec) bool {
	return spec.Name == nil && spec.Path.Value == `"runtime"`
}

// locate returns a splice for each place in file that e could apply to.
func (e edit) locate(file *ast.File) (found []splice) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			found = append(found, e.inFunc(decl)...)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					found = append(found, e.inType(spec)...)
				case *ast.ValueSpec:
					found = append(found, e.inValue(spec)...)
				}
			}
		}
	}
	return found
}

func (e edit) inFunc(fn *ast.FuncDecl) []splice {
	if qualifiedName(fn) != e.decl || fn.Body == nil && e.how != wrap {
		return nil
	}
	switch e.how {
	case prepend:
		return []splice{{fn.Body.Lbrace + 1, fn.Body.Lbrace + 1, " " + e.code + ";"}}
	case finish:
		return []splice{{fn.Body.Rbrace, fn.Body.Rbrace, e.code + "; "}}
	case wrap:
		return []splice{{fn.Name.End(), fn.Name.End(), "Unpatched"}}
	case redirect:
		return e.inCalls(fn.Body)
	}
	return nil
}

func (e edit) inCalls(body *ast.BlockStmt) (found []splice) {
	old, replacement, _ := strings.Cut(e.code, " -> ")
	for node := range ast.Preorder(body) {
		if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == old {
			found = append(found, splice{call.Fun.Pos(), call.Fun.End(), replacement})
		}
	}
	return found
}

func (e edit) inType(spec *ast.TypeSpec) (found []splice) {
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return nil
	}
	if e.how == addField && spec.Name.Name == e.decl {
		return []splice{{structure.Fields.Closing, structure.Fields.Closing, e.code + "; "}}
	}
	for _, field := range structure.Fields.List {
		if e.how == retype && len(field.Names) == 1 && spec.Name.Name+"."+field.Names[0].Name == e.decl {
			found = append(found, splice{field.Type.Pos(), field.Type.End(), e.code})
		}
	}
	return found
}

func (e edit) inValue(spec *ast.ValueSpec) []splice {
	if e.how != redefine || len(spec.Values) != 1 || spec.Names[0].Name != e.decl {
		return nil
	}
	return []splice{{spec.Values[0].Pos(), spec.Values[0].End(), e.code}}
}

// qualifiedName returns a function's name, or Type.method for a method.
func qualifiedName(fn *ast.FuncDecl) string {
	if fn.Recv == nil {
		return fn.Name.Name
	}
	return strings.TrimPrefix(types.ExprString(fn.Recv.List[0].Type), "*") + "." + fn.Name.Name
}
