//go:build patched

package all_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey/all"
)

func ExampleConfigure() {
	failures := make(chan error)
	err := all.Configure(
		hub.WithErrorHandler(func(err error) { failures <- err }),
		hub.WithStallThreshold(time.Second),
	)
	if err != nil {
		fmt.Println(err)
		return
	}
	greenlet.Spawn(func() error { return errors.New("out of paper") })
	fmt.Println(errors.Unwrap(<-failures))
	// Output: out of paper
}
