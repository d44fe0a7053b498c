// Jobs is the service that docs/porting.md shows beside its gevent original.
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/syncshim"
)

var (
	jobs  = syncshim.NewQueue[string](100)
	taken = 0 // no lock
)

func answer(line string) (string, error) {
	if job, ok := strings.CutPrefix(line, "put "); ok {
		return "ok", jobs.Put(job)
	}
	if line != "take" {
		return "say put JOB or take", nil
	}
	job, err := jobs.Get()
	if err != nil {
		return "", err
	}
	taken++
	return fmt.Sprint(taken, " ", job), nil
}

func handle(conn net.Conn) error {
	lines := bufio.NewScanner(conn)
	for lines.Scan() {
		var reply string
		late, err := greenlet.MoveOnAfter(time.Second, func() (err error) {
			reply, err = answer(lines.Text())
			return err
		})
		if err != nil {
			return err
		}
		if late {
			reply = "timeout"
		}
		if _, err := fmt.Fprintln(conn, reply); err != nil {
			return err
		}
	}
	return lines.Err()
}

func serve() error {
	listener, err := netshim.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	srv := &server.Stream{Handler: handle, Limit: 1000}
	osshim.HandleSignal(func(os.Signal) error {
		return srv.Shutdown(5 * time.Second)
	}, syscall.SIGTERM)
	fmt.Println(listener.Addr())
	return srv.Serve(listener)
}

func main() {
	if err := hub.Run(serve); err != nil {
		log.Fatal(err)
	}
}
