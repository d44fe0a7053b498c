package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// commandLine is the go command's arguments, less the two that greenhub acts on.
type commandLine struct {
	dir     string
	overlay *string // nil if not given; empty overrides GOFLAGS too
	rest    []string

	variant      []string // the flags that make go compile the standard library afresh
	ownToolchain bool     // something other than the directory's go.mod may pick the toolchain
}

// valueFlags are the flags of go run, build, test and install that take the next
// argument as their value. Knowing them tells a flag from a value, and finds the
// package after which go run's arguments are the program's.
var valueFlags = strings.Fields(`C o p asmflags buildmode compiler gccgoflags gcflags installsuffix
	ldflags mod modfile overlay pgo pkgdir tags toolexec exec covermode coverpkg
	debug-actiongraph debug-runtime-trace debug-trace
	bench benchtime blockprofile blockprofilerate count coverprofile cpu cpuprofile fuzz fuzzminimizetime
	fuzztime list memprofile memprofilerate mutexprofile mutexprofilefraction outputdir parallel run
	shuffle skip timeout trace vet`)

func takesValue(flag string) bool {
	return slices.Contains(valueFlags, strings.TrimPrefix(flag, "test."))
}

// verbFirst moves a leading -C, which go also accepts, behind the verb.
func verbFirst(args []string) []string {
	if len(args) == 0 {
		return nil
	}
	name, _, inline := splitFlag(args[0])
	verb := 2
	if inline {
		verb = 1
	}
	if name != "C" || verb >= len(args) {
		return args
	}
	return slices.Concat(args[verb:verb+1], args[:verb], args[verb+1:])
}

func parseCommandLine(verb string, args []string) (line commandLine, err error) {
	for len(args) > 0 {
		name, value, inline := splitFlag(args[0])
		if name == "modfile" || name == "" && strings.Contains(args[0], "@") {
			line.ownToolchain = true
		}
		if args[0] == "--" || name == "args" || name == "" && verb == "run" {
			break
		}
		width := 1
		if !inline && takesValue(name) {
			if len(args) < 2 {
				return line, fmt.Errorf("flag %s needs a value", args[0])
			}
			value, width = args[1], 2
		}
		switch name {
		case "C":
			line.dir = value
		case "overlay":
			line.overlay = &value
		case "race", "msan", "asan", "trimpath":
			line.variant = append(line.variant, args[0])
			fallthrough
		default:
			line.rest = append(line.rest, args[:width]...)
		}
		args = args[width:]
	}
	line.rest = append(line.rest, args...)
	return line, nil
}

// splitFlag takes -name=value apart. name is empty if arg is no flag.
func splitFlag(arg string) (name, value string, inline bool) {
	if !strings.HasPrefix(arg, "-") {
		return "", "", false
	}
	return strings.Cut(strings.TrimLeft(arg, "-"), "=")
}

// goflag matches one entry of GOFLAGS, where quotes may enclose a whole entry.
var goflag = regexp.MustCompile(`'([^']*)'|"([^"]*)"|(\S+)`)

// userOverlay returns the overlay file that go would use, if any.
func (line commandLine) userOverlay(goflags string) (path string) {
	if line.overlay != nil {
		return *line.overlay
	}
	for _, match := range goflag.FindAllStringSubmatch(goflags, -1) {
		if name, value, _ := splitFlag(cmp.Or(match[1:]...)); name == "overlay" {
			path = value
		}
	}
	return path
}
