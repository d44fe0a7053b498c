package sim

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/greenhub/greenhub/internal/base/native"
)

// runPattern returns the -run pattern for one test.
func runPattern(test string) string {
	levels := strings.Split(test, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

func replayCommand(test string, seed uint64) string {
	command, pkg := "go test", "."
	if native.Patch != nil { // the standard library is then part of the run
		release, _, _ := strings.Cut(runtime.Version(), " ")
		command = "GOTOOLCHAIN=" + release + " go tool greenhub test"
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Path != "" {
		pkg = strings.TrimSuffix(info.Path, ".test")
		for _, setting := range info.Settings {
			changesBuild := setting.Key == "-tags" || setting.Key == "-race"
			if native.Patch != nil && changesBuild {
				command += " " + setting.Key + "=" + setting.Value
			}
		}
	}
	command = fmt.Sprintf("%s=%d %s -run %s %s", seedVariable, seed, command, quote(runPattern(test)), pkg)
	if flags := behaviourFlags(); len(flags) > 0 {
		command += " -args"
		for _, f := range flags {
			command += " " + quote(f)
		}
	}
	return command
}

// quote makes a shell take word literally.
func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// behaviourFlags returns those of this binary's flags that can change what a test does.
func behaviourFlags() (flags []string) {
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || f.Name == "test.short" {
			flags = append(flags, "-"+f.Name+"="+f.Value.String())
		}
	})
	return flags
}
