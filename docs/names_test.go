package docs_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var qualifiedName = regexp.MustCompile(`(?:^|[^\w.])([a-z]+)\.([A-Z]\w*)`)

func TestNamesExist(t *testing.T) {
	declared := map[string]map[string]bool{}
	for name, folder := range library {
		declared[name] = declarations(t, folder)
	}
	for page, text := range pages(t) {
		for _, span := range code.FindAllString(text, -1) {
			for _, match := range qualifiedName.FindAllStringSubmatch(span, -1) {
				if names, ours := declared[match[1]]; ours && !names[match[2]] && !strings.HasPrefix(span, "```") {
					t.Errorf("%s: there is no %s.%s", page, match[1], match[2])
				}
			}
		}
	}
}

// declarations returns the top-level names of a package.
func declarations(t *testing.T, folder string) map[string]bool {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, folder, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.File, *ast.GenDecl:
				return true
			case *ast.FuncDecl:
				names[node.Name.Name] = names[node.Name.Name] || node.Recv == nil
			case *ast.TypeSpec:
				names[node.Name.Name] = true
			case *ast.ValueSpec:
				for _, name := range node.Names {
					names[name.Name] = true
				}
			}
			return false
		})
	}
	return names
}
