// Package cluster runs one hub for each core, behind one port.
//
//	port, err := cluster.Listen("tcp", ":7")
//	if err != nil {
//		return err
//	}
//	defer port.Close()
//	c := cluster.New(cluster.Config{}, func(int) *shard { return newShard() })
//	return c.Run(ctx, func(n *cluster.Node[*shard]) error {
//		return n.Serve(port, &server.Stream{Handler: n.State.handle})
//	})
//
// Hubs run in parallel, so they share nothing. Each has a [Node] with state that only its own
// greenlets touch, and others reach that state by sending a function to run there: see
// [Cluster.Send], [Cluster.Broadcast], [Call] and [CallAll].
package cluster
