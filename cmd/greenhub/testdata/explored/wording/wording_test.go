package wording

import (
	"fmt"
	"os"
	"testing"
)

func TestParallel(t *testing.T) {
	t.Parallel()
	select {}
}

func FuzzBlocks(f *testing.F) { select {} }

func Example_differs() {
	fmt.Println("this")
	// Output: that
}

func Example_exits() {
	os.Exit(1)
	// Output:
}
