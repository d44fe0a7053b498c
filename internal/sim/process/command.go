package process

import (
	"flag"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
)

// RunPattern returns the -run pattern for one test.
func RunPattern(test string) string {
	levels := strings.Split(test, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

// PatchedCommand returns how a command line that builds this binary again begins. It names the
// release of Go, since the standard library is part of a run.
func PatchedCommand(verb string) string {
	release, _, _ := strings.Cut(runtime.Version(), " ")
	command := "GOTOOLCHAIN=" + release + " go tool greenhub " + verb
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-tags" || setting.Key == "-race" {
				command += " " + setting.Key + "=" + setting.Value
			}
		}
	}
	return command
}

// Package returns the path of the package that this binary tests.
func Package() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Path != "" {
		return strings.TrimSuffix(info.Path, ".test")
	}
	return "."
}

// Selection returns how a command line ends that runs the tests which match pattern as this binary does.
func Selection(pattern string) string {
	selection := "-run " + Quote(pattern) + " " + Package()
	if flags := BehaviourFlags(); len(flags) > 0 {
		selection += " -args"
		for _, f := range flags {
			selection += " " + Quote(f)
		}
	}
	return selection
}

// Quote makes a shell take word literally.
func Quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// BehaviourFlags returns those of this binary's flags that can change what a test does, and then its other
// arguments. They are as they were given, since not every flag can print its value.
func BehaviourFlags() (flags []string) {
	for args := startingArguments; len(args) > 0; args = args[1:] {
		argument := args[0]
		if argument == "--" || !strings.HasPrefix(argument, "-") {
			return append(flags, args...)
		}
		name, _, inline := strings.Cut(strings.TrimLeft(argument, "-"), "=")
		if !inline && takesValue(name) && len(args) > 1 {
			args = args[1:]
			argument += "=" + args[0]
		}
		if !strings.HasPrefix(name, "test.") || name == "test.short" || name == "test.skip" {
			flags = append(flags, argument)
		}
	}
	return flags
}

func takesValue(name string) bool {
	f := flag.Lookup(name)
	if f == nil {
		return false
	}
	boolean, ok := f.Value.(interface{ IsBoolFlag() bool })
	return !ok || !boolean.IsBoolFlag()
}
