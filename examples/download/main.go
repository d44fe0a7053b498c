// Download fetches URLs a few at a time, each under a timeout, and prints their
// sizes as they finish. With no URLs it fetches from a server of its own, where
// one page is missing and one is too slow.
//
//	go run ./examples/download [-parallel 4] [-timeout 1s] [URL...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"slices"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/osshim"
)

type downloader struct {
	parallel int
	timeout  time.Duration // for each URL, from when its turn comes
	out      io.Writer
}

func main() {
	d := downloader{out: osshim.Stdout()}
	flag.IntVar(&d.parallel, "parallel", 4, "most downloads at once")
	flag.DurationVar(&d.timeout, "timeout", time.Second, "time limit for each download")
	flag.Parse()
	if d.parallel < 1 || d.timeout <= 0 {
		log.Fatal("-parallel and -timeout must be positive")
	}
	err := hub.Run(func() error {
		if flag.NArg() == 0 {
			return demo(d)
		}
		failed, err := d.fetchAll(flag.Args())
		if err == nil && failed > 0 {
			err = fmt.Errorf("%d of %d downloads failed", failed, flag.NArg())
		}
		return err
	}, hub.WithOffloadLimit(d.parallel+1)) // one more for printing to a file
	if err != nil {
		log.Fatal(err)
	}
}

// fetchAll prints a line for each URL. One failure does not stop the others.
func (d downloader) fetchAll(urls []string) (failed int, err error) {
	defer http.DefaultClient.CloseIdleConnections()
	pool := greenlet.NewPool(d.parallel)
	for line, failure := range greenlet.MapSeqUnordered(pool, slices.Values(urls), 0, d.fetch) {
		if failure != nil {
			failed++
			line = failure.Error()
		}
		if _, err := fmt.Fprintln(d.out, line); err != nil {
			return failed, err
		}
	}
	return failed, greenlet.Cancelled()
}

func (d downloader) fetch(url string) (line string, err error) {
	var size int64
	err = greenlet.Timeout(d.timeout, func() (err error) {
		// http.Client blocks in Go's own ways, so it runs off the hub. The
		// timeout reaches it through ctx.
		size, err = hub.Offload(func(ctx context.Context) (int64, error) { return get(ctx, url) })
		return err
	})
	switch {
	case errors.Is(err, greenlet.ErrTimeout):
		return "", fmt.Errorf("%s: timed out after %v", url, d.timeout)
	case err != nil:
		return "", fmt.Errorf("%s: %w", url, err)
	}
	return fmt.Sprintf("%s: %d bytes", url, size), nil
}

func get(ctx context.Context, url string) (size int64, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("status %d", response.StatusCode)
	}
	return io.Copy(io.Discard, response.Body)
}
