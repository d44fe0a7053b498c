package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// kvBatons gives the baton of each build of examples/kv.
var kvBatons = map[string]string{"kv-channel": "ChannelBaton", "kv-coroutine": "CoroutineBaton"}

var (
	batonOption   = regexp.MustCompile(`hub\.WithBaton\([\w.]+\)`)
	packageClause = regexp.MustCompile(`(?m)^package main$`)
)

// overlayKV returns a build flag that changes the example's baton and gives it
// -cpuprofile. So the example itself is measured, and needs no flags for our sake.
func overlayKV(dir, baton string) (string, error) {
	original, err := filepath.Abs("../examples/kv/main.go")
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	if !batonOption.Match(source) {
		return "", fmt.Errorf("%s has no %s to replace", original, batonOption)
	}
	source = batonOption.ReplaceAll(source, []byte("hub.WithBaton(hub."+baton+")"))
	source = packageClause.ReplaceAll(source, []byte(`$0; import _ "`+root+`/bench/contender/profile"`))
	changed, index := filepath.Join(dir, baton+".go"), filepath.Join(dir, baton+".json")
	if err := os.WriteFile(changed, source, 0o644); err != nil {
		return "", err
	}
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{original: changed}})
	if err != nil {
		return "", err
	}
	return "-overlay=" + index, os.WriteFile(index, overlay, 0o644)
}
