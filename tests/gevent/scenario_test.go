package gevent

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
)

// scenario is a file of testdata, whose README describes the language.
type scenario struct {
	Name    string
	About   string
	Objects map[string]object
	Main    []op
	Expect  []string // gevent's trace
}

type object struct {
	Type string
	N    int
}

type op struct {
	Op, ID, As, Obj, Msg, Value string

	IDs         []string
	Ms, N       int
	Block       bool
	Body, Defer []op
}

func load(t *testing.T, path string) (s scenario) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(read(t, path)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return s
}

// read returns a text file with Unix line ends, however it was checked out.
func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}
