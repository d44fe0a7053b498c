package main

import (
	"fmt"
	"slices"
	"strings"
)

// commandLine is the go command's arguments, less the two that greenhub acts on.
type commandLine struct {
	dir, overlay string
	rest         []string
}

// valueFlags are the flags of go run, build, test and install that take the next
// argument as their value. Knowing them tells a flag from a value, and finds the
// package after which go run's arguments are the program's.
var valueFlags = strings.Fields(`C o p asmflags buildmode compiler gccgoflags gcflags installsuffix
	ldflags mod modfile overlay pgo pkgdir tags toolexec exec covermode coverpkg
	bench benchtime blockprofile blockprofilerate count coverprofile cpu cpuprofile fuzz fuzzminimizetime
	fuzztime list memprofile memprofilerate mutexprofile mutexprofilefraction outputdir parallel run
	shuffle skip timeout trace vet`)

func parseCommandLine(verb string, args []string) (line commandLine, err error) {
	for len(args) > 0 {
		name, value, inline := splitFlag(args[0])
		// Only go test takes flags after its packages.
		if args[0] == "--" || name == "args" || name == "" && verb != "test" {
			break
		}
		width := 1
		if !inline && slices.Contains(valueFlags, name) {
			if len(args) < 2 {
				return line, fmt.Errorf("flag %s needs a value", args[0])
			}
			value, width = args[1], 2
		}
		switch name {
		case "C":
			line.dir = value
		case "overlay":
			line.overlay = value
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

func overlayInGOFLAGS(goflags string) (path string) {
	for flag := range strings.FieldsSeq(goflags) {
		if name, value, _ := splitFlag(flag); name == "overlay" {
			path = value
		}
	}
	return path
}
