//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	_ "github.com/greenhub/greenhub/monkey/required"
	"github.com/greenhub/greenhub/sim"
)

var bug = flag.Bool("bug", false, "leave out the sync of the directory")

var errLost = errors.New("an acknowledged write was lost")

// crashWhileCounting has a client count upwards in the store, whose host loses power twice.
func crashWhileCounting(forgetful bool) error {
	db := sim.NewHost("db", func() error { return serve(":80", &store{dir: "/", forgetful: forgetful}) })
	client := &http.Client{Timeout: time.Second}
	acknowledged := 0
	for range 2 {
		time.Sleep(time.Second) // for db to boot
		time.AfterFunc(time.Duration(sim.Rand().Int64N(int64(time.Second/2))), db.Crash)
		for db.Up() {
			if _, err := call(client, http.MethodPut, strconv.Itoa(acknowledged+1)); err == nil {
				acknowledged++
			}
		}
		db.Restart()
		time.Sleep(time.Second)
		stored, err := call(client, http.MethodGet, "")
		if count, _ := strconv.Atoi(stored); count < acknowledged {
			return errors.Join(fmt.Errorf("%w: the count is %d, after %d", errLost, count, acknowledged), err)
		}
	}
	return nil
}

func call(client *http.Client, method, body string) (string, error) {
	request, err := http.NewRequest(method, "http://db/count", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return string(answer), err
}

func TestNoAcknowledgedWriteIsLost(t *testing.T) {
	sim.Explore(t, func() error { return crashWhileCounting(*bug) }, sim.WithSeeds(1000))
}

func TestTheMissingSyncIsFoundAndReplays(t *testing.T) {
	forgetful := func() error { return crashWhileCounting(true) }
	failure, found := errors.AsType[*sim.Failure](sim.Search(forgetful))
	if !found || !errors.Is(failure, errLost) {
		t.Fatal("the search gave", failure)
	}
	if err := sim.Run(failure.Seed, forgetful); fmt.Sprint(err) != failure.Err.Error() {
		t.Errorf("seed %d gave %q, and then %q", failure.Seed, failure.Err, err)
	}
}
