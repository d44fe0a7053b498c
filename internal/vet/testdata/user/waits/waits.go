// Package waits has each native wait, and its harmless likenesses.
package waits

import (
	"bufio"
	"context"
	"crypto/tls"
	"database/sql"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os/exec"
	"sync"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

func channels(ctx context.Context, ch chan int) {
	hub.Run(func() error {
		ch <- 1        // want `a channel send stalls the hub; use hub.Send`
		<-ctx.Done()   // want `a channel receive stalls the hub; use hub.Recv`
		for range ch { // want `a range over a channel`
		}
		select { // want `a select without default`
		case ch <- 1:
		case _, _ = <-ch:
		}
		select {
		case (<-ch):
		case ch <- <-ch: // want `receive`
		default:
		}
		return nil
	})
}

func report(results chan<- int) { results <- 1 }

func buffers() {
	hub.Run(func() error {
		results := make(chan int, 1)
		report(results)

		permits := make(chan struct{}, 1)
		permits <- struct{}{}
		defer func() { <-permits }()

		closed := make(chan int)
		close(closed)
		for range closed {
		}

		for len(results) > 0 {
			<-results
		}

		later := make(chan int, 1)
		go func() { later <- 1 }()
		defer close(later)
		<-later // want `receive`

		unbuffered := make(chan int, 0)
		unbuffered <- 1 // want `send`
		return nil
	})
}

func fanIn(items []int, group *greenlet.Group) {
	unjoined := make(chan int, len(items))
	for _, item := range items {
		greenlet.Spawn(func() error { unjoined <- item; return nil })
	}
	for range items {
		<-unjoined // want `receive`
	}

	joined := make(chan int, len(items))
	for _, item := range items {
		group.Spawn(func() error { joined <- item; return nil })
	}
	group.Join()
	for range items {
		<-joined
	}
}

var slots = make(chan struct{}, 2)

func semaphores(items []int) {
	slots <- struct{}{} // want `a send on a channel that is a semaphore stalls the hub; use syncshim.Semaphore`
	defer func() { <-slots }()

	permits := make(chan bool, 2)
	for range items {
		permits <- true // want `semaphore`
		greenlet.Spawn(func() error { defer func() { <-permits }(); return greenlet.Yield() })
	}
}

type embedding struct{ sync.WaitGroup }

func calls(e *embedding, cond *sync.Cond, mu *sync.Mutex, db *sql.DB, client *http.Client, srv *http.Server) {
	hub.Run(func() error {
		e.Wait()                     // want `sync.WaitGroup.Wait stalls the hub; use greenlet.Group`
		cond.Wait()                  // want `use syncshim.Cond`
		exec.Command("true").Run()   // want `use osshim.Command`
		db.Ping()                    // want `sql.DB.Ping stalls the hub; run it under hub.Offload`
		http.Get("")                 // want `call monkey.PatchAll`
		client.Do(nil)               // want `give the client a monkey.Transport`
		srv.Shutdown(nil)            // want `http.Server.Shutdown`
		net.LookupHost("")           // want `use netshim.LookupHost`
		new(net.Dialer).Dial("", "") // want `use package netshim`

		mu.Lock()
		mu.Unlock()
		fmt.Println(net.JoinHostPort("", ""))
		log.Print(time.Now())
		slog.Info("")
		return nil
	})
}

func accept(l net.Listener) error {
	conn, _ := l.Accept()                  // want `Accept on a socket of package net`
	bufio.NewReader(conn).ReadString('\n') // want `ReadString on a socket of package net`
	io.Copy(io.Discard, conn)              // want `io.Copy on a socket of package net`
	tls.Server(conn, nil).Handshake()      // want `Handshake on a socket of package net`
	return conn.Close()
}

func sockets(tcp *net.TCPConn, udp *net.UDPConn, unknown net.Conn) {
	outside, _ := net.Listen("", "")
	hub.Run(func() error {
		tcp.Read(nil) // want `Read on a socket of package net`
		udp.Write(nil)
		unknown.Read(nil)

		conn, _ := net.Dial("", "") // want `net.Dial stalls the hub; use netshim.Dial`
		conn.Read(nil)              // one report is enough
		l, _ := net.Listen("", "")  // want `net.Listen makes a socket whose calls stall the hub`
		l.Accept()

		adopted, _ := net.Listen("", "")
		adopted, _ = netshim.AdoptListener(adopted)
		adopted.Accept()
		shared, _ := net.Listen("", "")
		go http.Serve(shared, nil)
		shared.Accept() // want `Accept on a socket`
		return accept(outside)
	})
}

// either also serves sockets that are out of sight.
func either(conn net.Conn) error { _, err := conn.Read(nil); return err }

func both() *server.Stream {
	conn, _ := net.Dial("", "")
	go either(conn)
	return &server.Stream{Handler: either}
}

func silenced(ch chan int) {
	hub.Run(func() error {
		<-ch //greenhub:ignore it is always ready
		<-ch // want `receive`
		//greenhub:ignore the hub has nothing else to do,
		// and the reason takes two lines.
		time.Sleep(1)
		time.Sleep(1) //greenhub:ignored // want `time.Sleep`
		return nil
	})
}
