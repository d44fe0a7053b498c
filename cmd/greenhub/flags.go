package main

import (
	"cmp"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// commandLine is the go command's arguments, less the two that greenhub acts on.
type commandLine struct {
	verb    string
	dir     string
	overlay *string // nil if not given; empty overrides GOFLAGS too
	rest    []string

	packages      []string // or the files of one; they are also in rest
	importFlags   []string // the flags that decide what those import
	output        string   // the value of -o
	race, gcflags []string // each value that was given
	afterGcflags  int      // the place in rest that follows the last -gcflags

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

// booleanFlags are the rest of their flags. Under go test, any other flag is the test
// binary's, and no package can follow it.
var booleanFlags = strings.Fields(`a n v x asan buildvcs cover json linkshared modcacherw msan race trimpath work
	c artifacts benchmem failfast fullpath short`)

func isGoFlag(flag string) bool {
	return takesValue(flag) || slices.Contains(booleanFlags, strings.TrimPrefix(flag, "test."))
}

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

func parseCommandLine(verb string, args []string) (commandLine, error) {
	line := commandLine{verb: verb}
	packagesMayFollow := true
	for len(args) > 0 {
		name, value, inline := splitFlag(args[0])
		if args[0] == "--" && verb != "test" {
			line.notePackages(args[1:])
			break
		}
		if args[0] == "--" || name == "args" {
			break
		}
		if name == "" && packagesMayFollow {
			line.notePackages(args)
			packagesMayFollow = false
		}
		if name == "" && verb == "run" {
			break
		}
		if verb == "test" && !isGoFlag(name) {
			packagesMayFollow = false
		}
		width := 1
		if !inline && takesValue(name) {
			if len(args) < 2 {
				return line, fmt.Errorf("flag %s needs a value", args[0])
			}
			value = args[1]
			width = 2
		}
		line.noteArgument(name, value, args[:width])
		args = args[width:]
	}
	line.rest = append(line.rest, args...)
	return line, nil
}

// noteVariant keeps variant the same however its flags are spelt. A replay command has -race=true for -race.
func (line *commandLine) noteVariant(name, value string) {
	line.variant = slices.DeleteFunc(line.variant, func(earlier string) bool { return earlier == name })
	if on, _ := strconv.ParseBool(cmp.Or(value, "true")); on { // go reports a bad value
		line.variant = append(line.variant, name)
		slices.Sort(line.variant)
	}
}

// noteArgument takes in the words of one argument. name is empty if that is no flag.
func (line *commandLine) noteArgument(name, value string, words []string) {
	switch name {
	case "C":
		line.dir = value
		return
	case "overlay":
		line.overlay = &value
		return
	case "o":
		line.output = value
	case "trimpath":
		line.noteVariant(name, value)
	case "race", "msan", "asan": // each sets a build tag
		line.noteVariant(name, value)
		line.importFlags = append(line.importFlags, words...)
	case "modfile":
		line.ownToolchain = true
		line.importFlags = append(line.importFlags, words...)
	case "tags", "mod", "modcacherw", "compiler":
		line.importFlags = append(line.importFlags, words...)
	}
	line.rest = append(line.rest, words...)
	switch name {
	case "race":
		line.race = append(line.race, value)
	case "gcflags":
		line.gcflags = append(line.gcflags, value)
		line.afterGcflags = len(line.rest)
	}
}

// notePackages takes in the packages, or the files, that args begins with.
func (line *commandLine) notePackages(args []string) {
	count := 0
	for count < len(args) && !strings.HasPrefix(args[count], "-") {
		count++
	}
	if line.verb == "run" { // it takes some files or one package, and the rest is the program's
		files := 0
		for files < count && strings.HasSuffix(args[files], ".go") {
			files++
		}
		count = min(count, max(files, 1))
	}
	line.packages = args[:count]
	if line.version() != "" {
		line.ownToolchain = true
	}
}

// version returns the "@version" of the packages, or nothing. A path on disk may have an @ too.
func (line commandLine) version() string {
	if len(line.packages) == 0 {
		return ""
	}
	first := line.packages[0]
	isOnDisk := build.IsLocalImport(first) || filepath.IsAbs(first) || strings.HasSuffix(first, ".go")
	at := strings.Index(first, "@")
	if isOnDisk || at < 0 {
		return ""
	}
	return first[at:]
}

// withPackages returns a line of go build or go install with other packages. There they come last.
func (line commandLine) withPackages(packages []string) commandLine {
	flags := line.rest[:len(line.rest)-len(line.packages)]
	line.rest = slices.Concat(flags, packages)
	line.packages = packages
	return line
}

// writesEachProgram reports whether go keeps the binaries when line has several programs.
func (line commandLine) writesEachProgram(goflags string) bool {
	endsWithPackages := slices.Equal(line.rest[len(line.rest)-len(line.packages):], line.packages)
	if !endsWithPackages {
		return false // go refuses a flag that follows them
	}
	if line.verb != "build" {
		return line.verb == "install"
	}
	output := cmp.Or(line.output, goflagValue(goflags, "o"))
	info, err := os.Stat(output)
	isDir := err == nil && info.IsDir()
	return isDir || strings.HasSuffix(output, "/")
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

// goflagValue returns the value that GOFLAGS gives a flag, or nothing.
func goflagValue(goflags, flag string) string {
	values := goflagValues(goflags, flag)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

func goflagValues(goflags, flag string) (values []string) {
	for _, match := range goflag.FindAllStringSubmatch(goflags, -1) {
		if name, value, _ := splitFlag(cmp.Or(match[1:]...)); name == flag {
			values = append(values, value)
		}
	}
	return values
}

// userOverlay returns the overlay file that go would use, if any.
func (line commandLine) userOverlay(goflags string) string {
	if line.overlay != nil {
		return *line.overlay
	}
	return goflagValue(goflags, "overlay")
}
