package monkey_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

func ExamplePatchAll() {
	defer monkey.PatchAll()()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()

	err := hub.Run(func() error {
		greenlet.Spawn(func() error {
			fmt.Println("this runs while Get waits")
			return nil
		})
		response, err := http.Get(server.URL)
		if err != nil {
			return err
		}
		fmt.Println(response.Status)
		return response.Body.Close()
	})
	fmt.Println(err)
	// Output:
	// this runs while Get waits
	// 404 Not Found
	// <nil>
}

func ExampleTransport() {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
	}))
	defer silent.Close()
	client := &http.Client{Transport: monkey.Transport(&http.Transport{MaxConnsPerHost: 4})}

	err := hub.Run(func() error {
		return greenlet.Timeout(20*time.Millisecond, func() error {
			response, err := client.Get(silent.URL)
			if err != nil {
				return err
			}
			return response.Body.Close()
		})
	})
	fmt.Println(errors.Is(err, hub.ErrTimeout))
	// Output: true
}

func ExampleGo() {
	err := hub.Run(func() error {
		inHub := make(chan bool)
		monkey.Go(func() { inHub <- hub.Current() != nil })
		answer, _, err := hub.Recv(inHub)
		fmt.Println("in a hub:", answer)
		return err
	})
	fmt.Println(err)
	// Output:
	// in a hub: false
	// <nil>
}
