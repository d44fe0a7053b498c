//go:build linux

package etcd

import (
	"net/url"
	"os"

	"go.etcd.io/etcd/server/v3/embed"
)

var members = []string{"e0", "e1", "e2"}

// runMember is one life of a member. Its snapshots are frequent, so that one that was down for a few
// seconds needs the leader's.
func runMember() error {
	name, err := os.Hostname()
	if err != nil {
		return err
	}
	c := embed.NewConfig()
	c.Name = name
	c.Dir = "/data"
	c.ListenPeerUrls = urls("0.0.0.0:2380")
	c.ListenClientUrls = urls("0.0.0.0:2379")
	c.AdvertisePeerUrls = urls(name + ":2380")
	c.AdvertiseClientUrls = urls(name + ":2379")
	c.InitialCluster = "e0=http://e0:2380,e1=http://e1:2380,e2=http://e2:2380"
	c.SnapshotCount = 50
	c.SnapshotCatchUpEntries = 10
	e, err := embed.StartEtcd(c)
	if err != nil {
		return err
	}
	return <-e.Err()
}

func urls(address string) []url.URL { return []url.URL{{Scheme: "http", Host: address}} }
