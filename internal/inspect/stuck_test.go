package inspect

import (
	"testing"

	"github.com/greenhub/greenhub/internal/inspect/traceback"
)

func TestAWaitInsideADependencyIsPutDownToItsCaller(t *testing.T) {
	const (
		pool    = "example.com/pool.(*Pool).take(...)\n\t/mod/example.com/pool@v1.2.0/pool.go:9\n"
		client  = "example.com/client/v9.(*Client).Get(...)\n\t/mod/example.com/client/v9@v9.1.0/get.go:5\n"
		copied  = "example.com/old.Get(...)\n\t/src/shop/vendor/example.com/old/get.go:3\n"
		program = "shop/items.load(...)\n\t/src/shop/items/load.go:38 +0x1d\n"
	)
	for stack, want := range map[string]string{
		program:                 "select at /src/shop/items/load.go:38",
		pool + client + program: "select inside client.(*Client).Get at /src/shop/items/load.go:38",
		copied + program:        "select inside old.Get at /src/shop/items/load.go:38",
		pool + client:           "select at /mod/example.com/pool@v1.2.0/pool.go:9",
	} {
		wait, _ := findNativeWait(traceback.Goroutine{Status: "select", Stack: stack}, false)
		if got := wait.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
