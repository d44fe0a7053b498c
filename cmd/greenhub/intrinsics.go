package main

import (
	"slices"
	"strings"
)

// withoutIntrinsics makes the compiler call the functions of sync/atomic, which have points. It would
// otherwise put an instruction in place of each call, unless it is told -race.
const withoutIntrinsics = "-d=ssa/intrinsics/off"

// callAtomics returns the -gcflags that add withoutIntrinsics to the user's own, for every package
// outside the standard library, which cannot be built so. For each package go takes the last that matches.
func callAtomics(line commandLine, env goEnv) ([]string, error) {
	race := slices.Concat(goflagValues(env.GOFLAGS, "race"), line.race)
	if len(race) > 0 && slices.Contains([]string{"", "true"}, race[len(race)-1]) {
		return nil, nil
	}
	everywhere := []string{"-gcflags=all=" + withoutIntrinsics}
	standard := []string{"-gcflags=std="}
	for _, value := range slices.Concat(goflagValues(env.GOFLAGS, "gcflags"), line.gcflags) {
		everywhere = append(everywhere, strings.TrimSpace("-gcflags="+value)+" "+withoutIntrinsics)
		patterns, flags := line.packages, strings.TrimSpace(value)
		if flags != "" && !strings.HasPrefix(flags, "-") {
			var pattern string
			pattern, flags, _ = strings.Cut(flags, "=")
			patterns = []string{pattern}
		}
		matched, err := standardAmong(patterns, lister{env: env, flags: line.importFlags})
		if err != nil {
			return nil, err
		}
		for _, pattern := range matched {
			standard = append(standard, "-gcflags="+pattern+"="+flags)
		}
	}
	return append(everywhere, standard...), nil
}

// standardAmong returns patterns for those packages of the standard library that patterns match.
func standardAmong(patterns []string, query lister) (matched []string, err error) {
	if slices.Contains(patterns, "all") || slices.Contains(patterns, "std") {
		return []string{"std"}, nil
	}
	packages, err := query.list(patterns)
	for _, p := range packages {
		if p.Standard {
			matched = append(matched, p.ImportPath)
		}
	}
	return matched, err
}
