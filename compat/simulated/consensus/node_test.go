//go:build patched

package consensus

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hashicorp/raft"

	"github.com/greenhub/greenhub/compat/simulated"
	"github.com/greenhub/greenhub/sim"
)

const (
	raftPort   = ":7000"
	clientPort = ":7001"
)

// node is one member of the cluster. Each boot replaces its raft and its state.
type node struct {
	host  *sim.Host
	raft  *raft.Raft
	state *list
}

// boot keeps raft's default timeouts, but takes snapshots so often that a node
// which falls behind may be sent one.
func (n *node) boot(members raft.Configuration) error {
	n.raft, n.state = nil, new(list)
	logs := simulated.Log.Writer()
	config := raft.DefaultConfig()
	config.LocalID, config.LogOutput, config.LogLevel = raft.ServerID(n.host.Name()), logs, "INFO"
	config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = 2*time.Second, 10, 5

	files, errFiles := raft.NewFileSnapshotStore("/", 2, logs)
	store, errStore := openStore("/journal")
	transport, errTransport := raft.NewTCPTransport(n.host.Addr().String()+raftPort, nil, 2, 2*time.Second, logs)
	if err := errors.Join(errFiles, errStore, errTransport, syncDirectory("/")); err != nil {
		return err
	}
	snapshots := snapshotStore{files}
	err := raft.BootstrapCluster(config, store, store, snapshots, transport, members)
	if err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	n.raft, err = raft.NewRaft(config, n.state, store, store, snapshots, transport)
	if err != nil {
		return err
	}
	return serveClients(n.raft)
}

// serveClients appends each line that it is sent, and repeats it once it is committed.
func serveClients(r *raft.Raft) error {
	listener, err := net.Listen("tcp", clientPort)
	if err != nil {
		return err
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			for lines := bufio.NewScanner(conn); lines.Scan() && r.Apply([]byte(lines.Text()), 0).Error() == nil; {
				_, _ = fmt.Fprintln(conn, lines.Text()) // the next Scan fails too
			}
		}()
	}
}

// list is the replicated state: every value written, in order.
type list struct{ values []string }

func (l *list) Apply(log *raft.Log) any {
	l.values = append(l.values, string(log.Data))
	return nil
}

func (l *list) Snapshot() (raft.FSMSnapshot, error) { return snapshot(l.values), nil }

func (l *list) Restore(from io.ReadCloser) error {
	l.values = nil
	return json.NewDecoder(from).Decode(&l.values)
}

type snapshot []string

func (s snapshot) Persist(sink raft.SnapshotSink) error { return json.NewEncoder(sink).Encode(s) }
func (snapshot) Release()                               {}
