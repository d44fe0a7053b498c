package h1

import (
	"net/http"
	"strings"
	"testing"
)

func FuzzHeaderIsWrittenAsByNetHTTP(f *testing.F) {
	for b := range 256 {
		odd := string([]byte{byte(b)})
		for _, text := range []string{odd + "a", "a" + odd + "a", "a" + odd} {
			f.Add(text, "value")
			f.Add("Name", text)
		}
	}
	f.Add("", "")
	f.Fuzz(func(t *testing.T, name, value string) {
		h := http.Header{"A": {"1", "2"}, "Empty": nil, "Z": {""}, name: {"first", value}}
		var got output
		var want strings.Builder
		got.header(h, func(string, []string) bool { return true })
		if err := h.Write(&want); err != nil || string(got) != want.String() {
			t.Errorf("got %q, want %q (error: %v)", got, want.String(), err)
		}
	})
}
