package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// The go command builds a tool for the system that GOOS and GOARCH name, so
// "GOARCH=arm64 go tool greenhub" cannot even start. The -target flag sets them later.

// applyTarget acts on the -target flag, if there is one, and returns the other arguments.
func applyTarget(args []string) ([]string, error) {
	target, rest, err := cutTarget(args)
	if err != nil || target == "" {
		return rest, err
	}
	system, arch, _ := strings.Cut(target, "/")
	if system == "" || arch == "" {
		return nil, fmt.Errorf("-target %s: give a system and an architecture, such as linux/arm64", target)
	}
	err = errors.Join(os.Setenv("GOOS", system), os.Setenv("GOARCH", arch))
	if err != nil {
		return nil, err
	}
	// Only a build checks the pair, and this one has nothing to do.
	output, err := exec.Command("go", "build", "-n", "unsafe").CombinedOutput()
	if err != nil && strings.Contains(string(output), "unsupported GOOS/GOARCH") {
		return nil, fmt.Errorf("-target %s: Go has no such port; 'go tool dist list' names them all", target)
	}
	return rest, nil // any other failure will come again, from the real command
}

// cutTarget takes -target out of the flags before the first package. A later one
// belongs to the program or the test.
func cutTarget(args []string) (target string, rest []string, err error) {
	for len(args) > 0 {
		name, value, inline := splitFlag(args[0])
		if name == "" || name == "args" {
			break
		}
		width := 1
		valueFollows := !inline && (name == "target" || takesValue(name))
		if valueFollows && len(args) > 1 {
			value = args[1]
			width = 2
		}
		switch {
		case name != "target":
			rest = append(rest, args[:width]...)
		case value == "":
			return "", nil, errors.New("flag -target needs a value, such as linux/arm64")
		default:
			target = value
		}
		args = args[width:]
	}
	return target, slices.Concat(rest, args), nil
}
