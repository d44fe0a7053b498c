package main

import (
	"strings"
	"testing"
)

func TestUsersCompilerFlagsAreKept(t *testing.T) {
	env, err := readGoEnv()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ goflags, args, want string }{
		{"", ".", "all=OFF; std="},
		{"-race", ".", ""},
		{"-race", "-race=false -gcflags -N .", "all=OFF; -N OFF; std="},
		{"-gcflags=all=-N", "-gcflags=-l . context", "all=OFF; all=-N OFF; -l OFF; std=; std=-N; context=-l"},
		{"", ". -gcflags=sync/...=-l", "all=OFF; sync/...=-l OFF; std=; sync=-l; sync/atomic=-l"},
	} {
		env.GOFLAGS = c.goflags
		line, _ := parseCommandLine("test", strings.Fields(c.args))
		flags, err := callAtomics(line, env)
		got := strings.NewReplacer("-gcflags=", "", withoutIntrinsics, "OFF").Replace(strings.Join(flags, "; "))
		if err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
