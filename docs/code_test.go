package docs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A block of Go is a whole file, or declarations without their imports. A comment
// before it may declare what it leaves to the reader:
//
//	<!-- given: func serve() error { return nil } -->
var block = regexp.MustCompile("(?s)(?:<!-- given:([^>]*)-->\\s*)?```go\n(.*?)```")

var standard = []string{
	"bufio", "context", "database/sql", "errors", "fmt", "io", "log", "log/slog", "math/rand/v2", "net", "net/http",
	"os", "os/signal", "strings", "sync", "syscall", "testing", "time",
}

func TestCodeCompiles(t *testing.T) {
	dir, overlay, args := t.TempDir(), map[string]string{}, []string(nil)
	for page, text := range pages(t) {
		if filepath.Base(page) == "tutorial.md" {
			continue // module compat runs its programs, with the libraries that they need
		}
		for _, at := range block.FindAllStringSubmatchIndex(text, -1) {
			// The blocks join this module through an overlay, each as a package.
			name := fmt.Sprint("block", len(args))
			line := strings.Count(text[:at[4]], "\n") + 1
			source := complete(fmt.Sprintf("//line %s:%d\n%s%s", page, line, text[at[4]:at[5]], text[max(at[2], 0):max(at[3], 0)]))
			virtual, err := filepath.Abs(filepath.Join(name, "block.go"))
			if err != nil {
				t.Fatal(err)
			}
			overlay[virtual], args = write(t, filepath.Join(dir, name+".go"), []byte(source)), append(args, "./"+name)
		}
	}
	if len(args) < 2 {
		t.Fatalf("found %d blocks of Go", len(args))
	}
	description, err := json.Marshal(struct{ Replace map[string]string }{overlay})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	args = append([]string{"build", "-overlay", write(t, filepath.Join(dir, "overlay.json"), description)}, args...)
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// complete gives declarations a package clause and the imports that they use.
func complete(source string) string {
	if strings.Contains(source, "\npackage ") {
		return source
	}
	head, withoutComments := "package block\n", regexp.MustCompile(`//.*`).ReplaceAllString(source, "")
	importIfUsed := func(importPath string) {
		if regexp.MustCompile(`[^\w.]` + path.Base(strings.TrimSuffix(importPath, "/v2")) + `\.[A-Z]`).MatchString(withoutComments) {
			head += fmt.Sprintf("import %q\n", importPath)
		}
	}
	for _, importPath := range standard {
		importIfUsed(importPath)
	}
	for _, folder := range library {
		importIfUsed(module + "/" + folder)
	}
	return head + source
}

func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(name, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}
