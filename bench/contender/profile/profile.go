// Package profile gives the server that imports it the flag -cpuprofile. The
// profile runs until SIGHUP, which ends the process.
package profile

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"

	"github.com/greenhub/greenhub/hub"
)

func init() {
	flag.Func("cpuprofile", "write a CPU profile to this `file`, until SIGHUP", func(path string) error {
		// In a ported program the profiler's goroutine would be a greenlet, and keep the baton.
		_, err := hub.Offload(func(context.Context) (struct{}, error) { return struct{}{}, start(path) })
		return err
	})
}

func start(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		file.Close()
		return err
	}
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, syscall.SIGHUP)
	go func() {
		<-hangUp
		pprof.StopCPUProfile()
		if err := file.Close(); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}()
	return nil
}
