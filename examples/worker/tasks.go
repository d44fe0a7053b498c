package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/timeshim"
)

// An action does a job's work and returns its result. ctx ends at the soft time
// limit. A job can run more than once, so an action must be safe to repeat.
type action func(ctx context.Context) (string, error)

// tasks check an argument and bind it to an action. Add your own here.
var tasks = map[string]func(arg string) (action, error){
	"fetch":    fetch,
	"primes":   primes,
	"sleep":    sleep,
	"stubborn": stubborn,
}

func taskNames() string { return strings.Join(slices.Sorted(maps.Keys(tasks)), ", ") }

func prepare(task, arg string) (action, error) {
	bind, ok := tasks[task]
	if !ok {
		return nil, fmt.Errorf("%w: unknown task %q; the tasks are %s", errInvalid, task, taskNames())
	}
	run, err := bind(arg)
	if err != nil {
		return nil, fmt.Errorf("%w: %s %q: %w", errInvalid, task, arg, err)
	}
	return run, nil
}

// web keeps more than the default of two idle connections to a host, since a
// whole pool may be fetching from one.
var web = &http.Client{Transport: &http.Transport{
	Proxy: http.ProxyFromEnvironment, MaxIdleConns: 1000, MaxIdleConnsPerHost: 1000, IdleConnTimeout: time.Minute,
}}

// fetch downloads a URL with plain net/http, which the patched build makes cooperate.
func fetch(arg string) (action, error) {
	if !isWebURL(arg) {
		return nil, errors.New("want an http or https URL")
	}
	return func(ctx context.Context) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, arg, nil)
		if err != nil {
			return "", err
		}
		response, err := web.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		if response.StatusCode >= http.StatusBadRequest {
			return "", fmt.Errorf("the server answered %s", response.Status)
		}
		size, err := io.Copy(io.Discard, response.Body)
		return fmt.Sprint(size, " bytes"), err
	}, nil
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return false
	}
	return u.Scheme == "http" || u.Scheme == "https"
}

// primes counts the primes below a number. On the hub, that would hold up every
// other job and the heartbeat.
func primes(arg string) (action, error) {
	limit, err := strconv.Atoi(arg)
	if err != nil || limit < 0 {
		return nil, errors.New("want a number such as 1000000")
	}
	return func(ctx context.Context) (string, error) {
		var count int
		err := greenlet.WithContext(ctx, func() (err error) {
			count, err = hub.Offload(func(ctx context.Context) (int, error) { return countPrimes(ctx, limit) })
			return err
		})
		return fmt.Sprint(count, " primes"), err
	}, nil
}

func countPrimes(ctx context.Context, limit int) (count int, err error) {
	for n := 2; n < limit; n++ {
		if n%1024 == 0 && ctx.Err() != nil { // nothing else can stop a computation
			return 0, context.Cause(ctx)
		}
		divisor := 2
		for divisor*divisor <= n && n%divisor != 0 {
			divisor++
		}
		if divisor*divisor > n {
			count++
		}
	}
	return count, nil
}

// sleep stands for any wait that heeds the soft limit.
func sleep(arg string) (action, error) {
	d, err := time.ParseDuration(arg)
	return func(ctx context.Context) (string, error) {
		return "slept", greenlet.WithContext(ctx, func() error { return timeshim.Sleep(d) })
	}, err
}

// stubborn stands for code that nothing interrupts, and so meets the hard limit.
func stubborn(arg string) (action, error) {
	d, err := time.ParseDuration(arg)
	return func(context.Context) (string, error) {
		time.Sleep(d)
		return "slept", nil
	}, err
}
