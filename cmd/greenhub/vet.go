package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/greenhub/greenhub/internal/vet"
)

// runVet reports, or fixes what it can and reports the rest, of which go vet would say nothing.
func runVet(args []string) error {
	if err := runGoVet(args); err != nil || !slices.ContainsFunc(args, isFixFlag) {
		return err
	}
	return runGoVet(slices.DeleteFunc(args, isFixFlag))
}

func isFixFlag(arg string) bool {
	name, _, _ := splitFlag(arg)
	return name == "fix" || name == "diff"
}

// runGoVet runs go vet with this program as its tool, which brings go's package
// patterns, build flags and cache. It starts a child, since Windows has no exec.
func runGoVet(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("finding this program to give to go vet: %w", err)
	}
	return runChild(exec.Command("go", vetArguments(self, args)...))
}

// vetArguments keeps a leading -C ahead of -vettool, as go insists.
func vetArguments(tool string, args []string) []string {
	lead := 0
	if len(args) > 0 {
		if name, _, inline := splitFlag(args[0]); name == "C" && inline {
			lead = 1
		} else if name == "C" {
			lead = min(2, len(args))
		}
	}
	return slices.Concat([]string{"vet"}, args[:lead], []string{"-vettool=" + tool}, args[lead:])
}

// calledByGoVet recognises the three things that go vet asks of its tool: its flags,
// its version, and to check the package that a file describes.
func calledByGoVet(args []string) bool {
	if len(args) == 0 {
		return false
	}
	first, last := args[0], args[len(args)-1]
	isFlag := strings.HasPrefix(first, "-")
	describesPackage := strings.HasSuffix(last, ".cfg") && (isFlag || len(args) == 1)
	return first == "-flags" || first == "-V=full" || describesPackage
}

// serveGoVet does not return.
func serveGoVet() {
	analyzer := vet.New()
	// unitchecker would offer only -greenhub.patched.
	analyzer.Flags.VisitAll(func(f *flag.Flag) { flag.Var(f.Value, f.Name, f.Usage) })
	unitchecker.Main(analyzer)
}
